package conformance

import (
	"context"
	"errors"
	"slices"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// reclaim has the core delete a claim's addresses, and waits until they are gone.
func (s *suite) reclaim(ctx context.Context, b binding) error {
	if err := s.deleteClaim(ctx, b, v1alpha1.ReclaimDelete); err != nil {
		return err
	}
	return s.awaitAddressesGone(ctx, b)
}

func (s *suite) awaitAddressesGone(ctx context.Context, b binding) error {
	for _, address := range b.addresses {
		if err := s.await(ctx, "the driver to take its finalizer off a deleted address", func() bool { return address.UID == "" }, address); err != nil {
			return err
		}
	}
	return nil
}

func removesFinalizer(ctx context.Context, s *suite) error {
	b, err := s.requireBound(ctx, s.Family)
	if err != nil {
		return err
	}
	guarded := slices.ContainsFunc(b.addresses[0].Finalizers, func(finalizer string) bool { return finalizer != v1alpha1.AddressFinalizer })
	if err = s.reclaim(ctx, b); err == nil && b.addresses[0].Spec.Source.ProviderRef != nil && !guarded {
		return notApplicable("the address had a providerRef and no finalizer of the driver's, which is right only for a reservation that it adopted")
	}
	return err
}

// requireReservation returns a binding and its reservation at the provider.
func (s *suite) requireReservation(ctx context.Context) (binding, string, error) {
	if s.Provider == nil {
		return binding{}, "", notApplicable("the API does not show a provider's reservations")
	}
	b, err := s.requireBound(ctx, s.Family)
	if err != nil {
		return b, "", err
	}
	if ref := b.addresses[0].Spec.Source.ProviderRef; ref != nil {
		return b, ref.ID, nil
	}
	return b, "", notApplicable("the address has no providerRef")
}

func releasesAtProvider(ctx context.Context, s *suite) error {
	b, id, err := s.requireReservation(ctx)
	if err != nil {
		return err
	}
	if err = s.reclaim(ctx, b); err == nil && s.Provider.Holds(id) {
		return errors.New("the address is gone, and the provider still has its reservation")
	}
	return err
}
