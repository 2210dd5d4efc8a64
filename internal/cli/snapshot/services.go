package snapshot

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// IngressIPs returns the IPs in the status of Services, each once.
func IngressIPs(services ...*corev1.Service) []netip.Addr {
	var ips []netip.Addr
	for _, service := range services {
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			if ip, err := v1alpha1.ParseIP(ingress.IP); err == nil && !slices.Contains(ips, ip) {
				ips = append(ips, ip)
			}
		}
	}
	return ips
}

// ClaimNamedBy returns the key of the claim in a Service's annotation.
func ClaimNamedBy(service *corev1.Service) (ledger.Key, bool) {
	name, set := service.Annotations[v1alpha1.ServiceClaimAnnotation]
	return ledger.Key{Namespace: service.Namespace, Name: name}, set
}

// Service returns a Service, or nil.
func (s *Snapshot) Service(key client.ObjectKey) *corev1.Service {
	return s.servicesByKey[key]
}

// ServiceOutside returns a Service of any other namespace whose ingress has an address's IP, or nil.
func (s *Snapshot) ServiceOutside(address *v1alpha1.IPAddress, namespace string) *corev1.Service {
	for _, service := range s.ServicesByIP[address.IP()] {
		if service.Namespace != namespace && !s.IsPlaceholder(service, address) {
			return service
		}
	}
	return nil
}

// IsPlaceholder reports a Service with which an address's own driver keeps its IP from others, as Cozystack's driver for MetalLB does.
// It has the label DRIVER/placeholder, and no pods. If a tenant forges the label, the driver still reports a Conflict.
func (s *Snapshot) IsPlaceholder(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	class := s.Class(address.Spec.ClassName)
	return class != nil && service.Labels[class.Spec.Provisioner+"/placeholder"] == "true" && len(service.Spec.Selector) == 0
}

// CheckNoServiceOutside takes the namespace of the next holder, or "" if that could be any.
func (s *Snapshot) CheckNoServiceOutside(address *v1alpha1.IPAddress, namespace string) error {
	if service := s.ServiceOutside(address, namespace); service != nil {
		return fmt.Errorf("%s still shows %s, and would get the next holder's traffic: detach or delete it first", kinds.NameOf(service), address.IP())
	}
	return nil
}
