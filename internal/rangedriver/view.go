package rangedriver

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// The cache's indexes. byClass is a field selector of the API server too.
const (
	byClass   = v1alpha1.AddressClassField
	byClaim   = "claim"
	byIP      = "ip"
	byService = "service"
	// bySpare has the addresses that the core can bind, by class and family.
	bySpare = "spare"
)

func addIndexes(ctx context.Context, cache client.FieldIndexer) error {
	return errors.Join(
		index(ctx, cache, byClass, func(a *v1alpha1.IPAddress) []string { return []string{a.Spec.ClassName} }),
		index(ctx, cache, byClaim, func(a *v1alpha1.IPAddress) []string { return keyText(claimOf(a)) }),
		index(ctx, cache, byService, func(a *v1alpha1.IPAddress) []string { return keyText(serviceOf(a)) }),
		index(ctx, cache, byIP, func(a *v1alpha1.IPAddress) []string { return ipTexts(recorded(a)) }),
		index(ctx, cache, bySpare, func(a *v1alpha1.IPAddress) []string {
			if a.Status.Phase != v1alpha1.AddressAvailable || a.Spec.ClaimRef != nil || a.Status.AssociatedTo != nil || a.DeletionTimestamp != nil {
				return nil
			}
			return []string{a.Spec.ClassName + "/" + string(a.Family())}
		}),
		index(ctx, cache, byClass, func(c *v1alpha1.IPAddressClaim) []string { return []string{c.Status.ClassName} }),
		index(ctx, cache, byClaim, func(s *corev1.Service) []string { return keyText(claimNamedBy(s)) }),
		index(ctx, cache, byIP, func(s *corev1.Service) []string { return ipTexts(shown(s)) }),
	)
}

// pointer is a pointer to a kind.
type pointer[T any] interface {
	*T
	client.Object
}

func index[T any, P pointer[T]](ctx context.Context, cache client.FieldIndexer, name string, values func(P) []string) error {
	return cache.IndexField(ctx, P(new(T)), name, func(object client.Object) []string { return values(object.(P)) })
}

func keyText(key types.NamespacedName) []string {
	if key.Name == "" {
		return nil
	}
	return []string{key.String()}
}

func ipTexts(ips []netip.Addr) []string {
	var texts []string
	for _, ip := range ips {
		texts = append(texts, ip.String())
	}
	return texts
}

// claimOf, serviceOf and claimNamedBy take nil, and return the zero key for none.
func claimOf(address *v1alpha1.IPAddress) types.NamespacedName {
	if address == nil || address.Spec.ClaimRef == nil {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: address.Spec.ClaimRef.Namespace, Name: address.Spec.ClaimRef.Name}
}

func serviceOf(address *v1alpha1.IPAddress) types.NamespacedName {
	if address == nil || address.Status.AssociatedTo == nil || address.Status.AssociatedTo.Kind != "Service" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: address.Status.AssociatedTo.Namespace, Name: address.Status.AssociatedTo.Name}
}

func claimNamedBy(service *corev1.Service) types.NamespacedName {
	if service == nil || service.Annotations[v1alpha1.ServiceClaimAnnotation] == "" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: service.Namespace, Name: service.Annotations[v1alpha1.ServiceClaimAnnotation]}
}

func recorded(address *v1alpha1.IPAddress) []netip.Addr {
	if address == nil || !address.IP().IsValid() {
		return nil
	}
	return []netip.Addr{address.IP()}
}

func shown(service *corev1.Service) []netip.Addr {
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

// trimService keeps what the driver reads, since the cache has every Service of the cluster.
func trimService(cached any) (any, error) {
	service, ok := cached.(*corev1.Service)
	if !ok {
		return cached, nil
	}
	kept := &corev1.Service{Status: corev1.ServiceStatus{LoadBalancer: service.Status.LoadBalancer}}
	kept.Namespace, kept.Name, kept.UID, kept.ResourceVersion = service.Namespace, service.Name, service.UID, service.ResourceVersion
	kept.CreationTimestamp, kept.DeletionTimestamp = service.CreationTimestamp, service.DeletionTimestamp
	kept.Spec.Type, kept.Spec.IPFamilies, kept.Spec.IPFamilyPolicy = service.Spec.Type, service.Spec.IPFamilies, service.Spec.IPFamilyPolicy
	kept.Spec.LoadBalancerClass, kept.Spec.LoadBalancerIP = service.Spec.LoadBalancerClass, service.Spec.LoadBalancerIP
	if metallb.Gated(service) {
		kept.Labels = map[string]string{metallb.GateLabel: service.Labels[metallb.GateLabel]}
	}
	for key, value := range service.Annotations {
		if key == v1alpha1.ServiceClaimAnnotation || metallb.Reads(key) {
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, key, value)
		}
	}
	return kept, nil
}

// get returns nil for an object that does not exist.
func get[T any, P pointer[T]](ctx context.Context, reader client.Reader, key types.NamespacedName) (P, error) {
	if key.Name == "" || len(content.IsPathSegmentName(key.Name)) > 0 {
		return nil, nil // Nothing can have such a name, and the client would refuse to ask.
	}
	object := P(new(T))
	switch err := reader.Get(ctx, key, object); {
	case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return object, nil
}

func named(name string) types.NamespacedName { return types.NamespacedName{Name: name} }

// addressesWith and servicesWith return the cache's own objects, which must not be changed.
func addressesWith(ctx context.Context, reader client.Reader, index, value string, options ...client.ListOption) ([]v1alpha1.IPAddress, error) {
	var list v1alpha1.IPAddressList
	err := reader.List(ctx, &list, append(options, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

func servicesWith(ctx context.Context, cache client.Reader, index, value string) ([]corev1.Service, error) {
	var list corev1.ServiceList
	err := cache.List(ctx, &list, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// patch saves a change, if it is one, as a compare-and-swap. The object is then as the API server has it.
func patch(ctx context.Context, writer client.Client, object client.Object, change func()) error {
	return sendChange(object, change, func(p client.Patch) error { return writer.Patch(ctx, object, p) })
}

func patchStatus(ctx context.Context, writer client.Client, object client.Object, change func()) error {
	return sendChange(object, change, func(p client.Patch) error { return writer.Status().Patch(ctx, object, p) })
}

func sendChange(object client.Object, change func(), send func(client.Patch) error) error {
	before := object.DeepCopyObject().(client.Object)
	change()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return send(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// refused reports a write that authorization, admission or validation turned down.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
