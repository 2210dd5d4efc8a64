package driver

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// The Service controller's writes for a Pinner.

func (r *serviceReconciler) writeService(ctx context.Context, p plan) error {
	if p.pin {
		if err := r.pin(ctx, p); err != nil {
			return err
		}
	}
	if p.writeIngress {
		return r.writeIngress(ctx, p)
	}
	return nil
}

func (r *serviceReconciler) pin(ctx context.Context, p plan) error {
	if err := kube.Patch(ctx, r.client, p.service, func() { r.Pinner.Pin(p.service, p.pinTo) }); err != nil {
		return err
	}
	if len(p.pinTo) > 0 {
		r.recordAttached(ctx, p)
	}
	if p.pinWasReset && r.pinRewrites.Note(p.service) {
		r.recorder.Record(p.service, events.Warning(v1alpha1.ReasonMetadataReset,
			kube.DescribeReset(p.service, "the labels or annotations that the driver writes")))
	}
	return nil
}

// writeIngress comes after associatedTo and the pin, under the resourceVersion that has the pin.
func (r *serviceReconciler) writeIngress(ctx context.Context, p plan) error {
	err := kube.PatchStatus(ctx, r.client, p.service, func() {
		status := &p.service.Status.LoadBalancer
		for _, address := range p.attachment.Addresses {
			status.Ingress = append(status.Ingress, corev1.LoadBalancerIngress{IP: address.IP().String()})
		}
	})
	// The load balancer may take it off once or twice while it catches up. Its own events tell of a lasting cause.
	if err == nil {
		r.ingressRewrites.Note(p.service)
	}
	return err
}
