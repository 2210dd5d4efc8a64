package conformance_test

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func namesClaimOf(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	ref := address.Spec.ClaimRef
	return ref != nil && address.DeletionTimestamp == nil && address.Status.Phase != v1alpha1.AddressReleased &&
		service.Namespace == ref.Namespace && service.Annotations[v1alpha1.ServiceClaimAnnotation] == ref.Name
}

func isAssociated(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	to := address.Status.AssociatedTo
	return to != nil && to.Namespace == service.Namespace && to.Name == service.Name
}

func hasIngress(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	return slices.ContainsFunc(service.Status.LoadBalancer.Ingress, func(in corev1.LoadBalancerIngress) bool { return in.IP == address.Spec.Address })
}

// reconcileService makes a Service show the IPs that are associated with it and still its due.
func (d *flawedDriver) reconcileService(ctx context.Context, service *corev1.Service) {
	var ingress []corev1.LoadBalancerIngress
	for i := range d.addresses.Items {
		address := &d.addresses.Items[i]
		if namesClaimOf(service, address) && (isAssociated(service, address) || d.flaw == sharesAnIP) {
			ingress = append(ingress, corev1.LoadBalancerIngress{IP: address.Spec.Address, IPMode: new(corev1.LoadBalancerIPModeVIP)})
		}
	}
	switch {
	case service.Spec.LoadBalancerClass != nil:
		return
	case d.hostname:
		ingress = []corev1.LoadBalancerIngress{{Hostname: service.Name + ".example.com"}}
	case d.flaw == leavesIPOnService && len(ingress) == 0:
		return
	case d.flaw == attachesOneFamily && len(ingress) > 1:
		ingress = ingress[:1]
	}
	if !equality.Semantic.DeepEqual(ingress, service.Status.LoadBalancer.Ingress) {
		updated := service.DeepCopy()
		updated.Status.LoadBalancer.Ingress = ingress
		_ = d.Status().Update(ctx, updated)
	}
}

// nextAssociation returns what associatedTo should be.
func (d *flawedDriver) nextAssociation(address *v1alpha1.IPAddress) *v1alpha1.AssociationReference {
	current := address.Status.AssociatedTo
	if current != nil {
		d.lastAttached[address.Name] = attachment{namespace: current.Namespace, at: time.Now()}
	}
	if d.flaw == detachesOnRestart && d.justRestarted() {
		return nil
	}
	var next *v1alpha1.AssociationReference
	serviceExists := false
	for i := range d.services.Items {
		service := &d.services.Items[i]
		if isAssociated(service, address) {
			serviceExists = true
			if namesClaimOf(service, address) || hasIngress(service, address) && d.flaw != leavesIPOnService {
				return current
			}
		}
		if next == nil && namesClaimOf(service, address) && d.hasDrained(address, service.Namespace) {
			next = &v1alpha1.AssociationReference{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
		}
	}
	if d.flaw == remembersDeletedServices && next == nil && !serviceExists && address.DeletionTimestamp == nil &&
		address.Status.Phase == v1alpha1.AddressBound {
		return current
	}
	return next
}

func (d *flawedDriver) hasDrained(address *v1alpha1.IPAddress, namespace string) bool {
	last := d.lastAttached[address.Name]
	return d.flaw == skipsDrain || last.namespace == namespace || time.Since(last.at) >= drainTime
}

// isStolen reports whether a Service of another load balancer shows the IP.
func (d *flawedDriver) isStolen(address *v1alpha1.IPAddress) bool {
	return slices.ContainsFunc(d.services.Items, func(service corev1.Service) bool {
		return service.Spec.LoadBalancerClass != nil && hasIngress(&service, address)
	})
}
