package driver

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// forRival returns the Services that may be waiting for this one: they name its claim, or a claim whose IP it shows.
func (r *serviceReconciler) forRival(ctx context.Context, object client.Object) []ctrl.Request {
	service := object.(*corev1.Service)
	requests := r.naming(ctx, claimNamedBy(service))
	for _, address := range r.addressesShownBy(ctx, service) {
		requests = append(requests, r.naming(ctx, claimOf(&address))...)
	}
	return requests
}

func (r *serviceReconciler) forClaim(ctx context.Context, claim client.Object) []ctrl.Request {
	return r.naming(ctx, client.ObjectKeyFromObject(claim))
}

func (r *serviceReconciler) forAddress(ctx context.Context, object client.Object) []ctrl.Request {
	address := object.(*v1alpha1.IPAddress)
	return append(requestFor(AssociatedService(address)), r.naming(ctx, claimOf(address))...)
}

// forClass is generous, since a change to a class is rare and can concern the Services of others.
func (r *serviceReconciler) forClass(ctx context.Context, class string) []ctrl.Request {
	var services corev1.ServiceList
	_ = r.client.List(ctx, &services, client.UnsafeDisableDeepCopy)
	requests := requestsFor(slices.DeleteFunc(services.Items, func(service corev1.Service) bool {
		pinned := r.Pinner != nil && r.Pinner.IsPinned(&service)
		return !pinned && claimNamedBy(&service).Name == ""
	}))
	addresses, _ := listAddresses(ctx, r.client, byClass, class)
	for i := range addresses {
		requests = append(requests, requestFor(AssociatedService(&addresses[i]))...)
	}
	return requests
}

func (r *serviceReconciler) naming(ctx context.Context, claim types.NamespacedName) []ctrl.Request {
	services, _ := listServices(ctx, r.client, byClaim, claim.String())
	return requestsFor(services)
}
