package conformance

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// history has every version of the claims and Services in the suite's first namespace,
// and of the addresses that were created during the run.
type history struct {
	namespaces []string
	older      sets.Set[types.UID]
	stop       context.CancelFunc

	mu        sync.Mutex
	addresses map[types.UID][]*v1alpha1.IPAddress
	claims    []*v1alpha1.IPAddressClaim
	services  []*corev1.Service
	// broken is set if a watch has ended early.
	broken bool
}

func recordHistory(ctx context.Context, api client.WithWatch, namespaces ...string) (*history, error) {
	var addresses v1alpha1.IPAddressList
	var claims v1alpha1.IPAddressClaimList
	var services corev1.ServiceList
	lists := map[client.ObjectList]string{&addresses: metav1.NamespaceAll, &claims: namespaces[0], &services: namespaces[0]}
	for list, namespace := range lists {
		if err := api.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
	}
	h := &history{namespaces: namespaces, older: sets.New[types.UID](), addresses: map[types.UID][]*v1alpha1.IPAddress{}}
	for _, address := range addresses.Items {
		h.older.Insert(address.UID)
	}
	// The clean-up needs it even after an interrupt.
	ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	for list, namespace := range lists {
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &toolscache.ListWatch{
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return api.Watch(ctx, list, &client.ListOptions{Namespace: namespace, Raw: &options})
			},
		})
		if err != nil {
			h.stop()
			return nil, err
		}
		go h.follow(watcher)
	}
	return h, nil
}

func (h *history) follow(watcher watch.Interface) {
	for event := range watcher.ResultChan() {
		h.mu.Lock()
		switch object := event.Object.(type) {
		case *v1alpha1.IPAddress:
			if !h.older.Has(object.UID) {
				h.addresses[object.UID] = append(h.addresses[object.UID], object)
			}
		case *v1alpha1.IPAddressClaim:
			h.claims = append(h.claims, object)
		case *corev1.Service:
			h.services = append(h.services, object)
		}
		h.mu.Unlock()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.broken = true
}

func (h *history) pointsAtSuite(address *v1alpha1.IPAddress) bool {
	return address.Spec.ClaimRef != nil && slices.Contains(h.namespaces, address.Spec.ClaimRef.Namespace)
}

// createdForSuite reports an address that is new, and that no claim but the suite's has had.
func (h *history) createdForSuite(address *v1alpha1.IPAddress) bool {
	versions := append(h.versionsOf(address), address)
	return !h.older.Has(address.UID) && slices.ContainsFunc(versions, h.pointsAtSuite) &&
		!slices.ContainsFunc(versions, func(a *v1alpha1.IPAddress) bool { return a.Spec.ClaimRef != nil && !h.pointsAtSuite(a) })
}

func (h *history) versionsOf(address *v1alpha1.IPAddress) []*v1alpha1.IPAddress {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.addresses[address.UID])
}

func (h *history) versionsOfService(service *corev1.Service) []*corev1.Service {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.services), func(version *corev1.Service) bool { return version.UID != service.UID })
}

// createdFor returns, as they were created, the addresses that have ever pointed at a claim.
func (h *history) createdFor(claim *v1alpha1.IPAddressClaim) []*v1alpha1.IPAddress {
	h.mu.Lock()
	defer h.mu.Unlock()
	var firsts []*v1alpha1.IPAddress
	for _, versions := range h.addresses {
		if slices.ContainsFunc(versions, func(a *v1alpha1.IPAddress) bool { return h.pointsAtSuite(a) && a.Spec.ClaimRef.Name == claim.Name }) {
			firsts = append(firsts, versions[0])
		}
	}
	return firsts
}

// fieldOwner returns who owns a field, going by managedFields, or "".
func fieldOwner(object metav1.Object, path ...string) string {
	for _, entry := range object.GetManagedFields() {
		var fields map[string]any
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if _, owns, _ := unstructured.NestedFieldNoCopy(fields, path...); owns {
			return entry.Manager
		}
	}
	return ""
}
