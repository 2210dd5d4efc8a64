package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// adopt and assign create a claim for given addresses, and it must get no others. So it starts out asking
// for the first of them alone, by name, which leaves the core and the drivers nothing to supply. The core
// accepts the second address as well, since that comes with the claim's UID (CLAIM-4). Once the claim lists
// them all, it gets its final spec. That has no addressName, which a tenant may not write.

// bindPatience is how long a command waits for the manager.
const bindPatience = 30 * time.Second

// newClaim returns a claim with the spec to start from.
func newClaim(key ledger.Key, addresses []*v1alpha1.IPAddress) *v1alpha1.IPAddressClaim {
	return &v1alpha1.IPAddressClaim{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: startingSpec(addresses)}
}

func startingSpec(addresses []*v1alpha1.IPAddress) v1alpha1.IPAddressClaimSpec {
	first := addresses[0]
	return v1alpha1.IPAddressClaimSpec{ClassName: first.Spec.ClassName, Family: first.Family(), AddressName: first.Name}
}

func finalSpec(addresses []*v1alpha1.IPAddress) v1alpha1.IPAddressClaimSpec {
	spec := v1alpha1.IPAddressClaimSpec{ClassName: addresses[0].Spec.ClassName, Family: addresses[0].Family()}
	if len(addresses) == 2 {
		spec.Family = v1alpha1.FamilyDual
	}
	return spec
}

// isUnfinished reports a claim that still names the first of its addresses, and differs in nothing else from what it is to be.
func isUnfinished(claim *v1alpha1.IPAddressClaim, addresses []*v1alpha1.IPAddress) bool {
	named := finalSpec(addresses)
	named.AddressName = addresses[0].Name
	return claim.Spec == startingSpec(addresses) || claim.Spec == named
}

// assumeFinished changes the snapshot alone, so that the rules judge addresses by the claim's final spec.
func assumeFinished(s *snapshot.Snapshot, claim *v1alpha1.IPAddressClaim, addresses []*v1alpha1.IPAddress) {
	finished := claim.DeepCopy()
	finished.UID, finished.Spec = cmp.Or(claim.UID, uuid.NewUUID()), finalSpec(addresses)
	s.Claims.Forget(ledger.KeyOf(claim))
	s.Claims.Observe(finished)
}

// finishClaim gives a claim its final spec. It waits for the claim's status first, as the caches
// of the manager and the drivers may show the new spec before they show the addresses.
func finishClaim(ctx context.Context, e *editor.Editor, claim *v1alpha1.IPAddressClaim, addresses []*v1alpha1.IPAddress) error {
	finish := func(claim *v1alpha1.IPAddressClaim) error {
		return editor.Patch(ctx, e, claim, "configured", func(c *v1alpha1.IPAddressClaim) { c.Spec = finalSpec(addresses) })
	}
	if e.DryRun != editor.DryRunNone {
		return finish(claim)
	}
	err := editor.RetryOnConflict(func() error {
		bound, err := awaitListing(ctx, e, claim, addresses)
		if err != nil {
			return err
		}
		return finish(bound)
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fmt.Errorf("%w %s within %s", errNotBound, kinds.NameOf(claim), bindPatience)
	}
	return err
}

var errNotBound = errors.New("the manager has not bound")

// noteIfNotBound is for a command that has done its part once the claim and its addresses exist.
func noteIfNotBound(e *editor.Editor, err error) error {
	if errors.Is(err, errNotBound) {
		e.Note("%v. Once it has, run this again to finish the claim's spec.", err)
		return nil
	}
	return err
}

// awaitListing returns the claim once it lists all the addresses.
func awaitListing(ctx context.Context, e *editor.Editor, claim *v1alpha1.IPAddressClaim, addresses []*v1alpha1.IPAddress,
) (*v1alpha1.IPAddressClaim, error) {
	var current *v1alpha1.IPAddressClaim
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, bindPatience, true, func(ctx context.Context) (bool, error) {
		current = &v1alpha1.IPAddressClaim{}
		if err := e.Client.Get(ctx, ledger.KeyOf(claim), current); err != nil {
			return false, err
		}
		if current.UID != claim.UID || current.Spec != claim.Spec {
			return false, fmt.Errorf("somebody else has changed %s meanwhile: check its spec", kinds.NameOf(claim))
		}
		return !slices.ContainsFunc(addresses, func(a *v1alpha1.IPAddress) bool { return !binding.Lists(current.Status.Addresses, a) }), nil
	})
	return current, err
}

// pointAt binds an address to a claim. A restore record can hold a refusal that would outlast this, so it
// goes too, unless the claim has the address already.
func pointAt(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) {
	if !binding.PointsAt(address, claim) || !binding.Lists(claim.Status.Addresses, address) {
		delete(address.Annotations, v1alpha1.RestoreRecordAnnotation)
	}
	address.Spec.ClaimRef = new(binding.RefTo(claim))
}
