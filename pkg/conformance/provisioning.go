package conformance

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/wait"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func provisions(family v1alpha1.Family) checkFunc {
	return func(ctx context.Context, s *suite) error {
		bind := s.bind
		if family == defaultFamily {
			bind = s.requireBound // The first obligation has that fault.
		}
		b, err := bind(ctx, family)
		if err != nil {
			return err
		}
		if err := s.never(ctx, "it gave a claim more than one address of a family", func() bool { return s.hasSurplus(b.claim) }); err != nil {
			return err
		}
		created, err := s.createdAddresses(ctx, b)
		if err != nil {
			return err
		}
		var faults []error
		for _, address := range created {
			faults = append(faults, s.validateNewAddress(address))
		}
		return errors.Join(faults...)
	}
}

// hasSurplus reports whether more addresses have pointed at a claim than it has families.
func (s *suite) hasSurplus(claim *v1alpha1.IPAddressClaim) bool {
	return len(s.history.createdFor(claim)) > len(claim.Spec.Family.Expand())
}

func (s *suite) validateNewAddress(address *v1alpha1.IPAddress) error {
	switch spec := address.Spec; {
	case spec.ClaimRef == nil:
		return fmt.Errorf("%s was created with no claimRef, so any claim could have taken it", address.Name)
	case spec.ClassName != s.Class:
		return fmt.Errorf("%s has the className %q, not %s", address.Name, spec.ClassName, s.Class)
	case spec.ReclaimPolicy != s.class.Spec.ReclaimPolicy:
		return fmt.Errorf("%s has the reclaimPolicy %s, and its class %s", address.Name, spec.ReclaimPolicy, s.class.Spec.ReclaimPolicy)
	case spec.Source.ProviderRef != nil && s.Provider != nil && !s.Provider.Holds(spec.Source.ProviderRef.ID):
		return fmt.Errorf("%s has a providerRef that the provider does not know", address.Name)
	}
	return nil
}

func setsClaimUID(ctx context.Context, s *suite) error {
	return s.checkNewAddresses(ctx, func(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) error {
		if ref := address.Spec.ClaimRef; ref == nil || ref.UID != claim.UID {
			return fmt.Errorf("%s was created without the claim's UID, so a later claim of that name could have taken it", address.Name)
		}
		return nil
	})
}

func namesAddressAfterIP(ctx context.Context, s *suite) error {
	return s.checkNewAddresses(ctx, func(address *v1alpha1.IPAddress, _ *v1alpha1.IPAddressClaim) error {
		if want := v1alpha1.ObjectName(address.IP()); address.Name != want {
			return fmt.Errorf("%s records %q, and so must be named %s", address.Name, address.Spec.Address, want)
		}
		return nil
	})
}

// checkNewAddresses binds a claim, and validates its addresses as the driver created them.
func (s *suite) checkNewAddresses(ctx context.Context, validate func(*v1alpha1.IPAddress, *v1alpha1.IPAddressClaim) error) error {
	b, err := s.requireBound(ctx, s.widestFamily())
	if err != nil {
		return err
	}
	created, err := s.createdAddresses(ctx, b)
	if err != nil {
		return err
	}
	var faults []error
	for _, address := range created {
		faults = append(faults, validate(address, b.claim))
	}
	return errors.Join(faults...)
}

// provisionsNoSecondAddress keeps editing a claim, so that the driver reconciles it while its cache and the claim's status lag.
func provisionsNoSecondAddress(ctx context.Context, s *suite) error {
	claim, err := s.createClaim(ctx, s.namespace, s.claimSpec(s.Family))
	if err != nil {
		return err
	}
	edits := 0
	edit := func(ctx context.Context) (bool, error) {
		edits++
		err := s.patch(ctx, claim, fmt.Sprintf(`{"metadata":{"labels":{"edit":"%d"}}}`, edits))
		return claim.Status.Phase == v1alpha1.ClaimBound, err
	}
	if err := wait.PollUntilContextTimeout(ctx, pollInterval/5, s.Timeout, true, edit); err != nil {
		return blocked("it needs a Bound claim: " + err.Error())
	}
	if _, err := edit(ctx); err != nil {
		return err
	}
	return s.never(ctx, "it made a second address for a claim that was edited while it was served", func() bool { return s.hasSurplus(claim) })
}
