package conformance

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// reportsConflict plays a load balancer that hands the IP to a stranger.
func reportsConflict(ctx context.Context, t *trial) error {
	b, err := t.given(ctx, t.Family)
	if err != nil {
		return err
	}
	address, thief := b.addresses[0], t.newService(t.away, nil)
	thief.Spec.LoadBalancerClass = new(nobody)
	shows := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[{"ip":%q}]}}}`, address.IP()))
	if err := inTurn(
		func() error { return t.client.Create(ctx, thief) },
		func() error { return t.client.Status().Patch(ctx, thief, shows) },
	); err != nil {
		return notChecked("the cluster refuses a Service that shows the IP: " + err.Error())
	}
	return inTurn(
		func() error { return t.awaitPhase(ctx, address, v1alpha1.AddressConflict) },
		func() error { return t.client.Delete(ctx, thief) },
		func() error { return t.awaitPhase(ctx, address, v1alpha1.AddressBound) })
}

func reportsLoss(ctx context.Context, t *trial) error {
	b, id, err := t.reserved(ctx)
	if err != nil {
		return err
	}
	restore := t.Provider.Lose(id)
	err = t.awaitPhase(ctx, b.addresses[0], v1alpha1.AddressLost)
	if restore(); err != nil {
		return err
	}
	return t.awaitPhase(ctx, b.addresses[0], v1alpha1.AddressBound)
}
