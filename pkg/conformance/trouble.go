package conformance

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// reportsConflict plays a load balancer that hands the IP to a stranger.
func reportsConflict(ctx context.Context, s *suite) error {
	b, err := s.requireBound(ctx, s.Family)
	if err != nil {
		return err
	}
	address, intruder := b.addresses[0], s.newService(s.otherNamespace, nil)
	intruder.Spec.LoadBalancerClass = new(unservedName)
	shows := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[{"ip":%q}]}}}`, address.IP()))
	if err := runSteps(
		func() error { return s.client.Create(ctx, intruder) },
		func() error { return s.client.Status().Patch(ctx, intruder, shows) },
	); err != nil {
		return blocked("the cluster refuses a Service that shows the IP: " + err.Error())
	}
	return runSteps(
		func() error { return s.awaitPhase(ctx, address, v1alpha1.AddressConflict) },
		func() error { return s.client.Delete(ctx, intruder) },
		func() error { return s.awaitPhase(ctx, address, v1alpha1.AddressBound) })
}

func reportsLoss(ctx context.Context, s *suite) error {
	b, id, err := s.requireReservation(ctx)
	if err != nil {
		return err
	}
	restore := s.Provider.Lose(id)
	err = s.awaitPhase(ctx, b.addresses[0], v1alpha1.AddressLost)
	restore()
	if err != nil {
		return fmt.Errorf("%w (a driver that polls its provider must do so well within the timeout)", err)
	}
	return s.awaitPhase(ctx, b.addresses[0], v1alpha1.AddressBound)
}
