package driver

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// gatherFacts reads the Service, its claim and their addresses from the reader, and the rest from the cache.
func (r *serviceReconciler) gatherFacts(ctx context.Context, reader client.Reader, key types.NamespacedName) (serviceFacts, error) {
	service, err := kube.Get[corev1.Service](ctx, reader, key)
	if err != nil {
		return serviceFacts{}, err
	}
	f := serviceFacts{key: key, service: service}
	if service != nil {
		f.pinWait, f.ingressWait = r.pinRewrites.Wait(service), r.ingressRewrites.Wait(service)
	}
	if f.claim, err = r.gatherClaimFacts(ctx, reader, claimNamedBy(service)); err != nil {
		return f, err
	}
	for _, address := range f.claim.addresses {
		if AssociatedService(address) == key && r.mayDetach(address, f.claim.class) {
			f.associated = append(f.associated, address)
		}
	}
	cached, err := listAddresses(ctx, r.client, byService, key.String())
	if err != nil {
		return f, err
	}
	for i := range cached {
		if slices.ContainsFunc(f.associated, func(known *v1alpha1.IPAddress) bool { return known.Name == cached[i].Name }) {
			continue
		}
		address, class, err := r.getOwnAddress(ctx, reader, cached[i].Name)
		if err != nil {
			return f, err
		}
		if AssociatedService(address) == key && r.mayDetach(address, class) {
			f.associated = append(f.associated, address)
		}
	}
	return f, nil
}

// mayDetach leaves out an association that is somebody else's, in a class that the driver only allocates for.
func (r *serviceReconciler) mayDetach(address *v1alpha1.IPAddress, class *v1alpha1.IPAddressClass) bool {
	return controllerutil.ContainsFinalizer(address, r.Finalizer()) || r.serves(class)
}

func (r *serviceReconciler) gatherClaimFacts(ctx context.Context, reader client.Reader, key types.NamespacedName) (claimFacts, error) {
	claim, err := kube.Get[v1alpha1.IPAddressClaim](ctx, reader, key)
	if claim == nil || claim.DeletionTimestamp != nil {
		return claimFacts{}, err
	}
	pointing, err := listAddresses(ctx, r.client, byClaim, key.String())
	if err != nil {
		return claimFacts{}, err
	}
	var names []string
	for _, entry := range claim.Status.Addresses {
		names = append(names, entry.Name)
	}
	f := claimFacts{claim: claim}
	for i := range pointing {
		switch address := &pointing[i]; {
		case slices.Contains(names, address.Name):
		case address.Status.AssociatedTo != nil:
			names = append(names, address.Name)
		case address.Spec.ClaimRef.UID == claim.UID && !meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionRefusedByClaim):
			f.arriving = append(f.arriving, address.Family())
		}
	}
	for _, name := range names {
		address, class, err := r.getOwnAddress(ctx, reader, name)
		if err != nil {
			return f, err
		}
		if address == nil || !isAttachable(address, claim) {
			continue
		}
		showing, err := listServices(ctx, r.client, byIP, address.IP().String())
		if err != nil {
			return f, err
		}
		if len(f.addresses) == 0 {
			f.class = class
		}
		f.addresses = append(f.addresses, address)
		f.showing = append(f.showing, showing...)
	}
	f.naming, err = listServices(ctx, r.client, byClaim, key.String())
	// The cache lists them in no order, and a message that names one must not change.
	slices.SortFunc(f.naming, func(a, b corev1.Service) int { return strings.Compare(a.Name, b.Name) })
	return f, err
}
