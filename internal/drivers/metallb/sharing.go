package metallb

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// SharingKey implements driver.Pinner.
func (*LoadBalancer) SharingKey(service *corev1.Service) string {
	_, key := annotated(service, sharingKey)
	return key
}

// whyCannotShare says why MetalLB would not give two Services with the same sharing key one IP. It returns "" if it would.
func whyCannotShare(service, other *corev1.Service) string {
	for _, port := range service.Spec.Ports {
		for _, taken := range other.Spec.Ports {
			if port.Port == taken.Port && port.Protocol == taken.Protocol {
				return fmt.Sprintf("Service %s has port %d/%s on the shared IP already: use another port.", other.Name, port.Port, port.Protocol)
			}
		}
	}
	if localBackends(service) != localBackends(other) {
		return fmt.Sprintf("To share an IP with Service %s, both need externalTrafficPolicy Cluster, or both Local with the same selector.", other.Name)
	}
	return ""
}

// localBackends describes the pods on whose nodes alone a Service can be announced. It is "" if any node will do.
func localBackends(service *corev1.Service) string {
	if service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
		return ""
	}
	return labels.Set(service.Spec.Selector).String()
}
