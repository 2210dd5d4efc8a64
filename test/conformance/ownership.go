package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func leavesReleased(ctx context.Context, t *trial) error {
	b, err := t.given(ctx, t.Family)
	if err != nil {
		return err
	}
	address := b.addresses[0]
	changed := func() bool {
		return address.UID == "" || address.DeletionTimestamp != nil || address.Spec.ClaimRef == nil
	}
	return inTurn(
		func() error { return t.patch(ctx, address, `{"spec":{"reclaimPolicy":"Retain"}}`) },
		func() error { return t.client.Delete(ctx, b.claim) },
		func() error {
			return t.await(ctx, "the address to be Released", func() bool { return address.Status.Phase == v1alpha1.AddressReleased || changed() }, address)
		},
		func() error {
			return t.never(ctx, "it deleted a Released address, or cleared its claimRef", changed, address)
		})
}

// leavesCoreState goes through all that was written during the run.
func leavesCoreState(_ context.Context, t *trial) error {
	h := t.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.broken || t.core == "" {
		return notChecked("a watch ended early, or the API server keeps no managedFields")
	}
	protected := sets.New[types.UID]()
	for _, claim := range h.claims {
		if slices.Contains(claim.Finalizers, v1alpha1.ClaimFinalizer) {
			protected.Insert(claim.UID)
		} else if protected.Has(claim.UID) && claim.DeletionTimestamp == nil {
			return errors.New("something removed the core's finalizer from a live claim")
		}
		for _, entry := range claim.ManagedFields {
			if entry.Subresource == "status" && entry.Manager != t.core {
				return fmt.Errorf("%s wrote a claim's status", entry.Manager)
			}
		}
		if writer := writerOf(claim, "f:metadata", "f:annotations", "f:"+v1alpha1.ProvisionerAnnotation); writer != "" && writer != t.core {
			return fmt.Errorf("%s wrote a claim's provisioner annotation", writer)
		}
	}
	for _, versions := range h.addresses {
		for i := 1; i < len(versions) && slices.ContainsFunc(versions, h.pointsAtUs); i++ {
			if what := t.trespass(versions[i-1], versions[i]); what != "" {
				return fmt.Errorf("on %s, %s", versions[i].Name, what)
			}
		}
	}
	return nil
}

// trespass describes a step that only the core may take, and somebody else took.
func (t *trial) trespass(before, after *v1alpha1.IPAddress) string {
	drivers := []v1alpha1.AddressPhase{v1alpha1.AddressConflict, v1alpha1.AddressLost}
	protected := func(a *v1alpha1.IPAddress) bool { return slices.Contains(a.Finalizers, v1alpha1.AddressFinalizer) }
	phaseWriter := writerOf(after, "f:status", "f:phase")
	switch was, is := before.Spec.ClaimRef, after.Spec.ClaimRef; {
	case before.Status.Phase != after.Status.Phase && phaseWriter != t.core &&
		!slices.Contains(drivers, before.Status.Phase) && !slices.Contains(drivers, after.Status.Phase):
		return fmt.Sprintf("%s changed the phase from %q to %q", cmp.Or(phaseWriter, "something"), before.Status.Phase, after.Status.Phase)
	case !ptr.Equal(was, is) && writerOf(after, "f:spec", "f:claimRef", "f:uid") != t.core:
		return "something other than the core changed the claimRef"
	case protected(before) && !protected(after) && after.DeletionTimestamp == nil:
		return "something removed the core's finalizer"
	}
	return ""
}
