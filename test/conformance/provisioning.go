package conformance

import (
	"context"
	"errors"
	"fmt"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func servesStamped(ctx context.Context, t *trial) error {
	_, err := t.bind(ctx, t.Family)
	return err
}

func ignoresOthers(ctx context.Context, t *trial) error {
	return t.leavesUnserved(ctx, v1alpha1.IPAddressClaimSpec{ClassName: t.home, Family: t.Family},
		"it provisioned for a claim that is stamped for another driver")
}

func respectsAddressName(ctx context.Context, t *trial) error {
	return t.leavesUnserved(ctx, v1alpha1.IPAddressClaimSpec{ClassName: t.Class, Family: t.Family, AddressName: t.home},
		"it provisioned for a claim whose spec.addressName asks for another address")
}

func (t *trial) stamped(ctx context.Context, spec v1alpha1.IPAddressClaimSpec) (*v1alpha1.IPAddressClaim, error) {
	claim, err := t.claim(ctx, spec)
	if err != nil {
		return nil, err
	}
	return claim, t.await(ctx, "the core to stamp a claim", func() bool { return claim.Annotations[v1alpha1.ProvisionerAnnotation] != "" }, claim)
}

func (t *trial) leavesUnserved(ctx context.Context, spec v1alpha1.IPAddressClaimSpec, complaint string) error {
	claim, err := t.stamped(ctx, spec)
	if err != nil {
		return err
	}
	// Once a later claim is served, the driver has seen this one.
	if _, err := t.given(ctx, t.Family); err != nil {
		return err
	}
	return t.never(ctx, complaint, func() bool { return len(t.history.madeFor(claim)) > 0 })
}

// readsStatusClass makes a claim whose class is in its status alone, as with a default class.
func readsStatusClass(ctx context.Context, t *trial) error {
	claim, err := t.stamped(ctx, v1alpha1.IPAddressClaimSpec{ClassName: t.Class, Family: t.Family, AddressName: t.home})
	if err != nil {
		return err
	}
	if err := t.patch(ctx, claim, `{"spec":{"className":null,"addressName":null}}`); err != nil {
		return err
	}
	b, err := t.awaitBound(ctx, claim)
	if err == nil && b.addresses[0].Spec.ClassName != t.Class {
		return fmt.Errorf("status.className is %s, and the address is of class %s", t.Class, b.addresses[0].Spec.ClassName)
	}
	return err
}

func provisions(family v1alpha1.Family) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		bind := t.bind
		if family == usual {
			bind = t.given // The first obligation has that fault.
		}
		b, err := bind(ctx, family)
		if err != nil {
			return err
		}
		made := func() int { return len(t.history.madeFor(b.claim)) }
		return inTurn(
			func() error {
				return t.await(ctx, "the watch on addresses", func() bool { return made() >= len(b.addresses) })
			},
			func() error { return t.patch(ctx, b.claim, `{"metadata":{"labels":{"look":"again"}}}`) },
			func() error {
				return t.never(ctx, "it gave a claim more than one address of a family", func() bool { return made() > len(family.Expand()) })
			},
			func() error {
				var faults []error
				for _, created := range t.history.madeFor(b.claim) {
					faults = append(faults, t.judgeNew(created))
				}
				return errors.Join(faults...)
			})
	}
}

func (t *trial) judgeNew(address *v1alpha1.IPAddress) error {
	switch spec := address.Spec; {
	case spec.ClaimRef == nil:
		return fmt.Errorf("%s was created with no claimRef, so any claim could have taken it", address.Name)
	case spec.ClassName != t.Class:
		return fmt.Errorf("%s has the className %q, not %s", address.Name, spec.ClassName, t.Class)
	case spec.ReclaimPolicy != t.class.Spec.ReclaimPolicy:
		return fmt.Errorf("%s has the reclaimPolicy %s, and its class %s", address.Name, spec.ReclaimPolicy, t.class.Spec.ReclaimPolicy)
	case address.Name != v1alpha1.ObjectName(address.IP()):
		return fmt.Errorf("%s records %q, and so must be named %s", address.Name, spec.Address, v1alpha1.ObjectName(address.IP()))
	case spec.Source.ProviderRef != nil && t.Provider != nil && !t.Provider.Holds(spec.Source.ProviderRef.ID):
		return fmt.Errorf("%s has a providerRef that the provider does not know", address.Name)
	}
	return nil
}
