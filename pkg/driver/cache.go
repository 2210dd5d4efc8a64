package driver

import (
	"context"
	"errors"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// The cache's indexes. byClass is a field selector of the API server too.
const (
	byClass      = v1alpha1.AddressClassField
	byClaim      = "claim"
	byIP         = "ip"
	byService    = "service"
	byProviderID = "providerID"
	// byPinnedIP has the Services, under each IP that the driver has pinned on them.
	byPinnedIP = "pinned"
	// byAwaitedIP has the restored claims, under each IP that they wait for.
	byAwaitedIP = "awaited"
	// byFreePool has the addresses that the core can bind, under their freePool.
	byFreePool = "free"
)

func freePool(class string, family v1alpha1.Family) string { return class + "/" + string(family) }

func (d Driver) addIndexes(ctx context.Context, cache client.FieldIndexer) error {
	return errors.Join(
		kube.Index(ctx, cache, byClass, func(a *v1alpha1.IPAddress) []string { return []string{a.Spec.ClassName} }),
		kube.Index(ctx, cache, byClaim, func(a *v1alpha1.IPAddress) []string { return indexValue(claimOf(a)) }),
		kube.Index(ctx, cache, byService, func(a *v1alpha1.IPAddress) []string { return indexValue(AssociatedService(a)) }),
		kube.Index(ctx, cache, byIP, func(a *v1alpha1.IPAddress) []string { return []string{a.IP().String()} }),
		kube.Index(ctx, cache, byProviderID, func(a *v1alpha1.IPAddress) []string { return []string{providerID(a)} }),
		kube.Index(ctx, cache, byFreePool, func(a *v1alpha1.IPAddress) []string {
			if !IsFree(a) {
				return nil
			}
			return []string{freePool(a.Spec.ClassName, a.Family())}
		}),
		kube.Index(ctx, cache, byClass, func(c *v1alpha1.IPAddressClaim) []string { return []string{c.Status.ClassName} }),
		kube.Index(ctx, cache, byAwaitedIP, func(c *v1alpha1.IPAddressClaim) []string { return texts(c.AwaitedIPs()) }),
		kube.Index(ctx, cache, byClaim, func(s *corev1.Service) []string { return indexValue(claimNamedBy(s)) }),
		kube.Index(ctx, cache, byIP, func(s *corev1.Service) []string { return texts(IngressIPs(s)) }),
		kube.Index(ctx, cache, byPinnedIP, func(s *corev1.Service) []string { return texts(d.pinnedIPs(s)) }),
	)
}

func texts(ips []netip.Addr) []string {
	var all []string
	for _, ip := range ips {
		all = append(all, ip.String())
	}
	return all
}

func indexValue(key types.NamespacedName) []string {
	if key.Name == "" {
		return nil
	}
	return []string{key.String()}
}

// listAddresses and listServices return the cache's own objects, which must not be changed.
func listAddresses(ctx context.Context, cache client.Reader, index, value string) ([]v1alpha1.IPAddress, error) {
	var list v1alpha1.IPAddressList
	err := cache.List(ctx, &list, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func listServices(ctx context.Context, cache client.Reader, index, value string) ([]corev1.Service, error) {
	var list corev1.ServiceList
	err := cache.List(ctx, &list, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// isAwaited reports an IP that a restored claim waits for, and that the core gives to no other (RESTORE-10).
func isAwaited(ctx context.Context, cache client.Reader, ip netip.Addr) (bool, error) {
	var list v1alpha1.IPAddressClaimList
	err := cache.List(ctx, &list, client.MatchingFields{byAwaitedIP: ip.String()}, client.UnsafeDisableDeepCopy)
	return len(list.Items) > 0, err
}

// hasFreeAddress reports whether the core can bind an address of that class and family to any claim.
func hasFreeAddress(ctx context.Context, cache client.Reader, class string, family v1alpha1.Family) (bool, error) {
	free, err := listAddresses(ctx, cache, byFreePool, freePool(class, family))
	if err != nil {
		return false, err
	}
	for i := range free {
		if awaited, err := isAwaited(ctx, cache, free[i].IP()); err != nil || !awaited {
			return err == nil, err
		}
	}
	return false, nil
}

// trimService keeps what the driver reads, since the cache has every Service of the cluster.
func (d Driver) trimService(cached any) (any, error) {
	service, ok := cached.(*corev1.Service)
	if !ok {
		return cached, nil
	}
	// An Attacher's Check may read any field.
	if d.Attacher != nil && claimNamedBy(service).Name != "" {
		service.ManagedFields = nil
		return service, nil
	}
	kept := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace, Name: service.Name, UID: service.UID, ResourceVersion: service.ResourceVersion,
			CreationTimestamp: service.CreationTimestamp, DeletionTimestamp: service.DeletionTimestamp,
		},
		Spec: corev1.ServiceSpec{
			Type: service.Spec.Type, IPFamilies: service.Spec.IPFamilies, IPFamilyPolicy: service.Spec.IPFamilyPolicy,
			LoadBalancerClass: service.Spec.LoadBalancerClass, LoadBalancerIP: service.Spec.LoadBalancerIP, ExternalIPs: service.Spec.ExternalIPs,
		},
		Status: corev1.ServiceStatus{LoadBalancer: service.Status.LoadBalancer},
	}
	// These decide whether two Services can share an IP.
	if d.sharingKey(service) != "" {
		kept.Spec.Ports, kept.Spec.Selector = service.Spec.Ports, service.Spec.Selector
		kept.Spec.ExternalTrafficPolicy = service.Spec.ExternalTrafficPolicy
	}
	for key, value := range service.Labels {
		if d.Pinner != nil && d.Pinner.Reads(key) {
			metav1.SetMetaDataLabel(&kept.ObjectMeta, key, value)
		}
	}
	for key, value := range service.Annotations {
		if key == v1alpha1.ServiceClaimAnnotation || d.Pinner != nil && d.Pinner.Reads(key) {
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, key, value)
		}
	}
	return kept, nil
}

// trimNode is for a backend that watches Nodes for their addresses. The library itself reads none.
func trimNode(cached any) (any, error) {
	node, ok := cached.(*corev1.Node)
	if !ok {
		return cached, nil
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, Labels: node.Labels},
		Status:     corev1.NodeStatus{Addresses: node.Status.Addresses},
	}, nil
}
