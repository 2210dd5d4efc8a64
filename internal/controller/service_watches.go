package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// Indexes of the Service cache.
const (
	servicesByClaim = "claim"
	// servicesThatFollowClasses has the one value "true".
	servicesThatFollowClasses = "follows"
)

func (r *ServiceReconciler) addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	err := kube.Index(ctx, indexer, servicesByClaim, func(service *corev1.Service) []string {
		return []string{binding.ClaimNameOf(service)}
	})
	if err != nil {
		return err
	}
	if err := kube.Index(ctx, indexer, addressesByAwaitedAutoClaim, awaitedAutoClaim); err != nil {
		return err
	}
	return kube.Index(ctx, indexer, servicesThatFollowClasses, func(service *corev1.Service) []string {
		if r.keys.Qualifies(service) || binding.MayFollowClass(service) {
			return []string{"true"}
		}
		return nil
	})
}

// servicesOfClaim finds the Services that name a claim (AUTO-8), or would get one of its name (AUTO-5).
func (r *ServiceReconciler) servicesOfClaim(ctx context.Context, claim client.Object) []ctrl.Request {
	r.noteCollected(ctx, claim.(*v1alpha1.IPAddressClaim))
	return r.findServices(ctx, client.InNamespace(claim.GetNamespace()), client.MatchingFields{servicesByClaim: claim.GetName()})
}

// servicesOfClass finds the Services that may be waiting for a class (AUTO-3), or for a family of it (AUTO-11, AUTO-12).
func (r *ServiceReconciler) servicesOfClass(ctx context.Context, _ client.Object) []ctrl.Request {
	return r.findServices(ctx, client.MatchingFields{servicesThatFollowClasses: "true"})
}

// offerChanged drops the updates of a class that change nothing for auto-claims.
func offerChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*v1alpha1.IPAddressClass), e.ObjectNew.(*v1alpha1.IPAddressClass)
		return binding.Marked(before, v1alpha1.AutoClaimClassAnnotation) != binding.Marked(after, v1alpha1.AutoClaimClassAnnotation) ||
			before.Status.LoadBalancerClass != after.Status.LoadBalancerClass || !before.OffersSame(after)
	}}
}

func (r *ServiceReconciler) findServices(ctx context.Context, options ...client.ListOption) []ctrl.Request {
	var services corev1.ServiceList
	if err := r.cached.List(ctx, &services, append(options, client.UnsafeDisableDeepCopy)...); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not look up Services in the cache")
	}
	requests := make([]ctrl.Request, len(services.Items))
	for i := range services.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&services.Items[i])
	}
	return requests
}
