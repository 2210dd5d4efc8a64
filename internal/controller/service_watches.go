package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// Indexes of the Service cache.
const (
	servicesByClaim = "claim"
	// servicesThatQualify has the one value "true".
	servicesThatQualify = "qualifies"
)

func (r *serviceReconciler) watch(ctx context.Context, mgr manager.Manager, workers int) error {
	indexes := map[string]client.IndexerFunc{
		servicesByClaim: func(service client.Object) []string {
			return []string{binding.ClaimNameOf(service.(*corev1.Service))}
		},
		servicesThatQualify: func(service client.Object) []string {
			if r.keys.Qualifies(service.(*corev1.Service)) {
				return []string{"true"}
			}
			return nil
		},
	}
	for name, index := range indexes {
		if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Service{}, name, index); err != nil {
			return err
		}
	}
	ofClaim := func(ctx context.Context, claim client.Object) []reconcile.Request {
		return r.find(ctx, client.InNamespace(claim.GetNamespace()), client.MatchingFields{servicesByClaim: claim.GetName()})
	}
	thatQualify := func(ctx context.Context, _ client.Object) []reconcile.Request {
		return r.find(ctx, client.MatchingFields{servicesThatQualify: "true"})
	}
	marked := func(class client.Object) bool {
		return binding.Marked(class.(*v1alpha1.IPAddressClass), v1alpha1.AutoClaimClassAnnotation)
	}
	markMoved := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return marked(e.ObjectOld) != marked(e.ObjectNew) }}

	return builder.ControllerManagedBy(mgr).
		For(&corev1.Service{}).
		Watches(&v1alpha1.IPAddressClaim{}, handler.EnqueueRequestsFromMapFunc(ofClaim)).
		Watches(&v1alpha1.IPAddressClass{}, handler.EnqueueRequestsFromMapFunc(thatQualify), builder.WithPredicates(markMoved)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: newBackoff()}).
		Complete(pass(r.reconcile).reconciler())
}

func (r *serviceReconciler) find(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	var services corev1.ServiceList
	if err := r.cached.List(ctx, &services, append(options, client.UnsafeDisableDeepCopy)...); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not look up Services in the cache")
	}
	requests := make([]reconcile.Request, len(services.Items))
	for i := range services.Items {
		requests[i].NamespacedName = ledger.KeyOf(&services.Items[i])
	}
	return requests
}
