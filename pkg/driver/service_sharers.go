package driver

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// What the controllers read about the Services that share an address.

// findSuccessor returns a Service that still has the IP which another has let go, or nil. The caller has the claim's lock.
// The cache knows every Service that may be one, but perhaps not of a pin that was written just now.
func (s *shared) findSuccessor(ctx context.Context, address *v1alpha1.IPAddress, leaving types.NamespacedName) (*corev1.Service, error) {
	if s.Pinner == nil {
		return nil, nil
	}
	pinned, pinnedErr := listServices(ctx, s.client, byPinnedIP, address.IP().String())
	showing, showingErr := listServices(ctx, s.client, byIP, address.IP().String())
	naming, namingErr := listServices(ctx, s.client, byClaim, claimOf(address).String())
	if err := errors.Join(pinnedErr, showingErr, namingErr); err != nil {
		return nil, err
	}
	candidates := sets.New[string]()
	for _, service := range slices.Concat(pinned, showing, naming) {
		if service.Namespace == leaving.Namespace && service.Name != leaving.Name && s.sharingKey(&service) != "" {
			candidates.Insert(service.Name)
		}
	}
	for _, name := range sets.List(candidates) {
		service, err := kube.Get[corev1.Service](ctx, s.live, types.NamespacedName{Namespace: leaving.Namespace, Name: name})
		if err != nil {
			return nil, err
		}
		if service != nil && (slices.Contains(s.pinnedIPs(service), address.IP()) || showsIP(service, address)) {
			return service, nil
		}
	}
	return nil, nil
}

// withoutSharers drops the Services that may show an address's IP beside the one that it is associated with.
func (s *shared) withoutSharers(ctx context.Context, address *v1alpha1.IPAddress, showing []corev1.Service) ([]corev1.Service, error) {
	holder, err := kube.Get[corev1.Service](ctx, s.client, AssociatedService(address))
	return slices.DeleteFunc(showing, func(service corev1.Service) bool { return s.mayShowAsSharer(&service, holder, address) }), err
}
