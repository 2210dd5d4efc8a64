package metallb

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// MetalLB sets some IP of the second family aside for a greedy Service, even though the admission policy refuses
// that status. The IP may be an idle claim's. If a Service asks for it meanwhile, MetalLB turns that Service down,
// and does not come back to it when the IP is free again. Any write to the Service makes it try again.

// retryAnnotation has the time of the last such write.
const retryAnnotation = "range.drivers.local.sdn.cozystack.io/retried-at"

func (lb *LoadBalancer) setupRetries(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("retry").
		Watches(&corev1.Service{}, handler.Funcs{UpdateFunc: lb.enqueueWaiting}).
		WithOptions(controller.Options{ReconciliationTimeout: time.Minute}).
		Complete(reconcile.Func(lb.retry))
}

// enqueueWaiting adds the Services that wait in a pool, when another there stops being greedy.
func (lb *LoadBalancer) enqueueWaiting(ctx context.Context, e event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	before, after := e.ObjectOld.(*corev1.Service), e.ObjectNew.(*corev1.Service)
	if !lb.isPinnedAndGreedy(before) || lb.isPinnedAndGreedy(after) {
		return
	}
	var services corev1.ServiceList
	// The cache has synced, so this cannot fail.
	_ = lb.client.List(ctx, &services, client.MatchingLabels{GateLabel: before.Labels[GateLabel]}, client.UnsafeDisableDeepCopy)
	for i := range services.Items {
		if service := &services.Items[i]; lb.isWaiting(service) {
			queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(service)})
		}
	}
}

func (lb *LoadBalancer) retry(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	service := &corev1.Service{}
	if err := lb.client.Get(ctx, request.NamespacedName, service); err != nil || !lb.isWaiting(service) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	patch := client.MergeFromWithOptions(service.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, retryAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	err := lb.client.Patch(ctx, service, patch)
	if apierrors.IsConflict(err) {
		return ctrl.Result{}, nil // The other write does as well as this one.
	}
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

func (lb *LoadBalancer) isPinnedAndGreedy(service *corev1.Service) bool {
	ips := lb.PinnedIPs(service)
	if len(ips) == 0 {
		return false
	}
	p := lb.knownPools().covering(ips[0])
	return p != nil && isGreedy(service, len(ips), p)
}

func (lb *LoadBalancer) isWaiting(service *corev1.Service) bool {
	return lb.IsPinned(service) && len(service.Status.LoadBalancer.Ingress) == 0
}
