package driver

import (
	"context"
	"net/netip"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"sdn.cozystack.io/address-controller/internal/kube"
)

// Handle is a backend's way to the cluster and to the library's controllers. It is safe for concurrent use.
type Handle struct {
	// Manager has the clients. Its cache has every class, claim and address, with addresses indexed by
	// v1alpha1.AddressClassField. It has every Service too, but trimmed: never send one back with Update.
	// If a backend reads Nodes from it, they have only their labels and addresses.
	Manager manager.Manager

	claims    *claimReconciler
	addresses *addressReconciler
	classes   *classReconciler
	services  *serviceReconciler
}

// WakeClaim has a claim looked at again.
func (h *Handle) WakeClaim(claim types.NamespacedName) { h.claims.queue.Enqueue(claim) }

// WakeAddress has the addresses that record an IP reviewed again.
func (h *Handle) WakeAddress(ctx context.Context, ip netip.Addr) {
	addresses, _ := listAddresses(ctx, h.addresses.client, byIP, ip.String())
	for _, request := range requestsFor(addresses) {
		h.addresses.queue.Add(request)
	}
}

// WakeClass has a class validated and configured again.
func (h *Handle) WakeClass(name string) { h.classes.queue.Enqueue(clusterScoped(name)) }

// Resync does what a change to a class does, for a change to the backend's own configuration. It wakes
// the driver's classes, the addresses of the named one, if any, and the Services that name a claim.
func (h *Handle) Resync(ctx context.Context, class string) {
	for _, request := range h.classes.forClass(ctx, class) {
		h.classes.queue.Add(request)
	}
	for _, request := range h.addresses.forClass(ctx, class) {
		h.addresses.queue.Add(request)
	}
	if !h.services.attaches() {
		return
	}
	for _, request := range h.services.forClass(ctx, class) {
		h.services.queue.Add(request)
	}
}

// OnChange adapts a function to an informer's AddEventHandler. Before an object's creation and after its removal, it gets nil.
func OnChange[P client.Object](changed func(before, after P)) toolscache.ResourceEventHandler {
	return kube.OnChange(changed)
}
