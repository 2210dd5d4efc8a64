package manage

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// Assign gives one address, or one of each family, to a claim. With create, it makes the claim if that is missing.
func Assign(ctx context.Context, e *editor.Editor, arguments []string, key client.ObjectKey, create bool) error {
	s, err := snapshot.Take(ctx, e.Client, kinds.Address, kinds.Claim, kinds.Class, kinds.Service, kinds.Namespace)
	if err != nil {
		return err
	}
	given, err := findAddresses(s, arguments)
	if err != nil {
		return err
	}
	claim := s.Claims.Get(key)
	switch {
	case claim == nil && !create:
		return fmt.Errorf("there is no claim %s in namespace %s: add --create to make it", key.Name, key.Namespace)
	case claim == nil:
		claim = newClaim(key, given)
	case claim.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted", kinds.NameOf(claim))
	}
	unfinished := create && isUnfinished(claim, given)
	if unfinished {
		assumeFinished(s, claim, given)
	}
	for _, address := range given {
		if err := checkAssignable(s, address, claim); err != nil {
			return err
		}
	}
	// The claim comes first: the safety net would reclaim an address that points at none.
	if claim.UID == "" {
		if err := e.Create(ctx, claim); err != nil {
			return err
		}
	}
	for _, address := range given {
		if err := editor.Patch(ctx, e, address, "assigned to "+kinds.NameOf(claim), func(a *v1alpha1.IPAddress) {
			pointAt(a, claim)
			delete(a.Annotations, v1alpha1.HeldAnnotation)
		}); err != nil {
			return err
		}
		if metav1.GetControllerOf(claim) != nil && !s.OutlivesOwnedClaim(address) {
			e.Note("%s will be deleted with the owner of %s. To prevent that, %s.", kinds.NameOf(address), kinds.NameOf(claim), howToKeep(claim))
		}
	}
	if !unfinished {
		return nil
	}
	return noteIfNotBound(e, finishClaim(ctx, e, claim, given))
}

func findAddresses(s *snapshot.Snapshot, arguments []string) ([]*v1alpha1.IPAddress, error) {
	var given []*v1alpha1.IPAddress
	for _, argument := range arguments {
		address, err := s.FindAddress(argument)
		if err != nil {
			return nil, err
		}
		given = append(given, address)
	}
	if len(given) == 2 && given[0].Family() == given[1].Family() {
		return nil, fmt.Errorf("%s and %s are of one family, and a claim holds one address of each", kinds.NameOf(given[0]), kinds.NameOf(given[1]))
	}
	return given, nil
}

func checkAssignable(s *snapshot.Snapshot, address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) error {
	if !binding.PointsAt(address, claim) {
		if err := checkReassignable(s, address, ledger.KeyOf(claim)); err != nil {
			return err
		}
		if err := s.CheckNoServiceOutside(address, claim.Namespace); err != nil {
			return err
		}
	} else if _, refused := s.Refusal(address.Name); !refused {
		return nil
	}
	return checkAccepted(s, address, claim)
}

// checkAccepted asks the core's rules whether a claim would accept an address.
func checkAccepted(s *snapshot.Snapshot, address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) error {
	// By name alone, it has to pass the checks of class and family too.
	s.AssumeClaimRef(address, v1alpha1.ClaimReference{Namespace: claim.Namespace, Name: claim.Name})
	why, refused := s.Refusal(address.Name)
	switch {
	case !refused:
		return nil
	case claim.IsRestored() && !slices.Contains(claim.AwaitedIPs(), address.IP()):
		return fmt.Errorf("%s waits for a restore, and takes no new address. To give up its old IP for this one, "+
			"first set its spec.addressName to %s, and run: %s", kinds.NameOf(claim), address.Name, snapshot.StopWaitingCommand(claim))
	}
	return fmt.Errorf("%s would not accept %s: %s", kinds.NameOf(claim), kinds.NameOf(address), why)
}

// checkReassignable refuses an address whose claimRef is not an admin's to change. An empty target is the pool.
func checkReassignable(s *snapshot.Snapshot, address *v1alpha1.IPAddress, target ledger.Key) error {
	claim, phase := s.ClaimOf(address), address.Status.Phase
	named, _ := binding.ClaimKey(address)
	switch {
	case address.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted", kinds.NameOf(address))
	case claim != nil && claim.DeletionTimestamp == nil && !isRefused(s, address):
		return fmt.Errorf("%s is held by the live %s: delete that claim first", kinds.NameOf(address), kinds.NameOf(claim))
	case binding.IsKeptForClaim(address) && named != target:
		return fmt.Errorf("%s came from a backup, and is kept for claim %q: wait until it is Released, or delete it", kinds.NameOf(address), named)
	case phase == v1alpha1.AddressConflict || phase == v1alpha1.AddressLost:
		return fmt.Errorf("its driver reports %s as %s: see kubectl describe %[1]s", kinds.NameOf(address), phase)
	case address.Spec.ClaimRef != nil && phase != v1alpha1.AddressReleased && phase != v1alpha1.AddressPending:
		return fmt.Errorf("%s has not been released yet: wait for the manager, or after a restore run kubectl ipaddr relink", kinds.NameOf(address))
	}
	return nil
}

func isRefused(s *snapshot.Snapshot, address *v1alpha1.IPAddress) bool {
	_, refused := s.Refusal(address.Name)
	return refused
}
