package conformance

import (
	"context"
	"errors"
	"slices"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// reclaim has the core delete a claim's first address, and waits until that is gone.
func (t *trial) reclaim(ctx context.Context, b binding) error {
	address := b.addresses[0]
	return inTurn(
		func() error { return t.patch(ctx, address, `{"spec":{"reclaimPolicy":"Delete"}}`) },
		func() error { return t.client.Delete(ctx, b.claim) },
		func() error {
			return t.await(ctx, "the driver to take its finalizer off a deleted address", func() bool { return address.UID == "" }, address)
		})
}

func letsGo(ctx context.Context, t *trial) error {
	b, err := t.given(ctx, t.Family)
	if err != nil {
		return err
	}
	guarded := slices.ContainsFunc(b.addresses[0].Finalizers, func(finalizer string) bool { return finalizer != v1alpha1.AddressFinalizer })
	if err = t.reclaim(ctx, b); err == nil && b.addresses[0].Spec.Source.ProviderRef != nil && !guarded {
		return notChecked("the address had a providerRef and no finalizer of the driver's, which is right only for a reservation that it adopted")
	}
	return err
}

// reserved returns a binding and its reservation at the provider.
func (t *trial) reserved(ctx context.Context) (binding, string, error) {
	if t.Provider == nil {
		return binding{}, "", notChecked("the API does not show a provider's reservations")
	}
	b, err := t.given(ctx, t.Family)
	if err != nil {
		return b, "", err
	}
	if ref := b.addresses[0].Spec.Source.ProviderRef; ref != nil {
		return b, ref.ID, nil
	}
	return b, "", notChecked("the address has no providerRef")
}

func releasesAtProvider(ctx context.Context, t *trial) error {
	b, id, err := t.reserved(ctx)
	if err != nil {
		return err
	}
	if err = t.reclaim(ctx, b); err == nil && t.Provider.Holds(id) {
		return errors.New("the address is gone, and the provider still has its reservation")
	}
	return err
}

func detachesOnDeletion(ctx context.Context, t *trial) error {
	b, service, err := t.attached(ctx, t.Family)
	if err != nil {
		return notChecked("it needs an attached Service: " + err.Error())
	}
	if err = errors.Join(t.reclaim(ctx, b), t.load(ctx, service)); err == nil && b.shownBy(service) > 0 {
		return errors.New("the address is gone, and its Service still shows the IP")
	}
	return err
}
