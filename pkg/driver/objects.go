package driver

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// AssociatedService returns the Service in an address's status.associatedTo. It takes nil, and returns the zero key for none.
func AssociatedService(address *v1alpha1.IPAddress) types.NamespacedName {
	if address == nil || address.Status.AssociatedTo == nil || address.Status.AssociatedTo.Kind != "Service" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: address.Status.AssociatedTo.Namespace, Name: address.Status.AssociatedTo.Name}
}

// IngressIPs returns the IPs that a Service shows in its status. It takes nil.
func IngressIPs(service *corev1.Service) []netip.Addr {
	if service == nil {
		return nil
	}
	var ips []netip.Addr
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if ip, err := netip.ParseAddr(ingress.IP); err == nil && !slices.Contains(ips, ip.Unmap()) {
			ips = append(ips, ip.Unmap())
		}
	}
	return ips
}

// ExternalIPs returns a Service's spec.externalIPs. It takes nil.
func ExternalIPs(service *corev1.Service) []netip.Addr { return kube.ExternalIPs(service) }

// NodeIPs returns the IPs in a Node's status. It takes nil.
func NodeIPs(node *corev1.Node) []netip.Addr { return kube.NodeIPs(node) }

// IPs returns the IP of each address.
func IPs(addresses []*v1alpha1.IPAddress) []netip.Addr {
	var ips []netip.Addr
	for _, address := range addresses {
		ips = append(ips, address.IP())
	}
	return ips
}

// Accepted returns the status of a class's condition Accepted, or Unknown if that is about an earlier spec.
func Accepted(class *v1alpha1.IPAddressClass) metav1.ConditionStatus {
	accepted := meta.FindStatusCondition(class.Status.Conditions, v1alpha1.ConditionAccepted)
	if accepted == nil || accepted.ObservedGeneration != class.Generation {
		return metav1.ConditionUnknown
	}
	return accepted.Status
}

// IsFree reports whether the core would bind an address to any claim of its class and family.
func IsFree(address *v1alpha1.IPAddress) bool {
	return address.Status.Phase == v1alpha1.AddressAvailable && address.Spec.ClaimRef == nil && address.Status.AssociatedTo == nil &&
		address.DeletionTimestamp == nil && !meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionWithheld)
}

// IsOlder orders objects by age, and those of the same second by name.
func IsOlder(a, b metav1.Object) bool {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName())) < 0
}

// claimOf returns the claim in an address's claimRef, or the zero key.
func claimOf(address *v1alpha1.IPAddress) types.NamespacedName {
	if address.Spec.ClaimRef == nil {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: address.Spec.ClaimRef.Namespace, Name: address.Spec.ClaimRef.Name}
}

// claimNamedBy takes nil, and returns the zero key for a Service that names no claim.
func claimNamedBy(service *corev1.Service) types.NamespacedName {
	if service == nil || service.Annotations[v1alpha1.ServiceClaimAnnotation] == "" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: service.Namespace, Name: service.Annotations[v1alpha1.ServiceClaimAnnotation]}
}

func showsIP(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	return slices.Contains(IngressIPs(service), address.IP())
}

// isGoingAway reports a deleted address that the core no longer keeps for a live claim.
func isGoingAway(address *v1alpha1.IPAddress) bool {
	return address.DeletionTimestamp != nil && !slices.Contains(address.Finalizers, v1alpha1.AddressFinalizer)
}

// providerID returns "" for an address that is its IP's only record.
func providerID(address *v1alpha1.IPAddress) string {
	if address.Spec.Source.ProviderRef == nil {
		return ""
	}
	return address.Spec.Source.ProviderRef.ID
}

// clusterScoped returns the key of an address or a class.
func clusterScoped(name string) types.NamespacedName { return types.NamespacedName{Name: name} }
