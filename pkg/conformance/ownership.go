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

func keepsReleasedClaimRef(ctx context.Context, s *suite) error {
	return s.neverOnceReleased(ctx, "it took a Released address and cleared its claimRef",
		func(address *v1alpha1.IPAddress) bool { return address.Spec.ClaimRef == nil })
}

func keepsReleasedAddress(ctx context.Context, s *suite) error {
	return s.neverOnceReleased(ctx, "it deleted a Released address", isDeleted)
}

func isDeleted(address *v1alpha1.IPAddress) bool {
	return address.UID == "" || address.DeletionTimestamp != nil
}

// neverOnceReleased has the core release an address, and fails if the condition then comes to hold.
func (s *suite) neverOnceReleased(ctx context.Context, complaint string, condition func(*v1alpha1.IPAddress) bool) error {
	b, err := s.requireBound(ctx, s.Family)
	if err != nil {
		return err
	}
	address := b.addresses[0]
	// A driver that meddles can end the phase before the suite sees it.
	released := func() bool {
		return address.Status.Phase == v1alpha1.AddressReleased || address.Spec.ClaimRef == nil || isDeleted(address)
	}
	return runSteps(
		func() error { return s.deleteClaim(ctx, b, v1alpha1.ReclaimRetain) },
		func() error { return s.await(ctx, "the address to be Released", released, address) },
		func() error { return s.never(ctx, complaint, func() bool { return condition(address) }, address) })
}

// leavesCoreState goes through all that was written during the run.
func leavesCoreState(_ context.Context, s *suite) error {
	h := s.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.broken || s.coreManager == "" {
		return blocked("a watch ended early, or the API server keeps no managedFields")
	}
	protected := sets.New[types.UID]()
	for _, claim := range h.claims {
		if slices.Contains(claim.Finalizers, v1alpha1.ClaimFinalizer) {
			protected.Insert(claim.UID)
		} else if protected.Has(claim.UID) && claim.DeletionTimestamp == nil {
			return errors.New("something removed the core's finalizer from a live claim")
		}
		for _, entry := range claim.ManagedFields {
			if entry.Subresource == "status" && entry.Manager != s.coreManager {
				return fmt.Errorf("%s wrote a claim's status", entry.Manager)
			}
		}
		if writer := fieldOwner(claim, "f:metadata", "f:annotations", "f:"+v1alpha1.ProvisionerAnnotation); writer != "" && writer != s.coreManager {
			return fmt.Errorf("%s wrote a claim's provisioner annotation", writer)
		}
	}
	for _, versions := range h.addresses {
		for i := 1; i < len(versions) && slices.ContainsFunc(versions, h.pointsAtSuite); i++ {
			if what := s.coreOnlyChange(versions[i-1], versions[i]); what != "" {
				return fmt.Errorf("on %s, %s", versions[i].Name, what)
			}
		}
	}
	return nil
}

// coreOnlyChange describes a step that only the core may take, and somebody else took.
func (s *suite) coreOnlyChange(before, after *v1alpha1.IPAddress) string {
	drivers := []v1alpha1.AddressPhase{v1alpha1.AddressConflict, v1alpha1.AddressLost}
	protected := func(a *v1alpha1.IPAddress) bool { return slices.Contains(a.Finalizers, v1alpha1.AddressFinalizer) }
	phaseWriter := fieldOwner(after, "f:status", "f:phase")
	claimRefWriter := fieldOwner(after, "f:spec", "f:claimRef", "f:uid")
	switch {
	case before.Status.Phase != after.Status.Phase && phaseWriter != s.coreManager &&
		!slices.Contains(drivers, before.Status.Phase) && !slices.Contains(drivers, after.Status.Phase):
		return fmt.Sprintf("%s changed the phase from %q to %q", cmp.Or(phaseWriter, "something"), before.Status.Phase, after.Status.Phase)
	case !ptr.Equal(before.Spec.ClaimRef, after.Spec.ClaimRef) && claimRefWriter != s.coreManager && claimRefWriter != fieldManager:
		return "something other than the core changed the claimRef"
	case protected(before) && !protected(after) && after.DeletionTimestamp == nil:
		return "something removed the core's finalizer"
	}
	return ""
}
