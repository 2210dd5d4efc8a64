package conformance

import (
	"context"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// attaches detaches by deleting the Service, which is the one way that the contract spells out.
func attaches(family v1alpha1.Family) checkFunc {
	return func(ctx context.Context, s *suite) error {
		b, service, err := s.attach(ctx, family)
		if err != nil {
			return err
		}
		if err := s.client.Delete(ctx, service); err != nil {
			return err
		}
		cleared := func() bool { return b.associatedWith(nil) }
		if err := s.await(ctx, "associatedTo to be cleared once the Service is deleted", cleared, b.objectsWith(service)...); err != nil {
			return err
		}
		return s.awaitPhase(ctx, b.addresses[0], v1alpha1.AddressBound)
	}
}

func servesOneService(ctx context.Context, s *suite) error {
	b, first, err := s.requireAttached(ctx, s.Family)
	if err != nil {
		return err
	}
	second, err := s.createServiceFor(ctx, b, s.namespace)
	if err != nil {
		return err
	}
	return runSteps(
		func() error {
			return s.never(ctx, "a second Service got the IP of a claim that was in use",
				func() bool { return b.countIngressIPs(second) > 0 || !b.associatedWith(first) }, b.objectsWith(second)...)
		},
		func() error { return s.client.Delete(ctx, first) },
		func() error { return s.awaitAttached(ctx, b, second) })
}

func keepsToNamespace(ctx context.Context, s *suite) error {
	b, err := s.requireBound(ctx, s.Family)
	if err != nil {
		return err
	}
	stranger, err := s.createServiceFor(ctx, b, s.otherNamespace)
	if err != nil {
		return err
	}
	return s.never(ctx, "a Service got the IP of a claim in another namespace",
		func() bool { return b.countIngressIPs(stranger) > 0 || !b.associatedWith(nil) }, b.objectsWith(stranger)...)
}
