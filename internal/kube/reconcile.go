package kube

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// ReconcileTimeout is shorter than the 30 seconds that a stopping manager waits for its workers.
	ReconcileTimeout = 20 * time.Second
	// MinBackoff is the time before the second try of something that fails.
	MinBackoff = 5 * time.Millisecond
	// MaxBackoff is the most that this time grows to.
	MaxBackoff = 30 * time.Second
)

// NewRateLimiter returns the backoff of every controller.
func NewRateLimiter() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](MinBackoff, MaxBackoff)
}

// Adapt wraps a reconciler in what all of ours need. A reconcile has a time limit, and may finish
// during a shutdown. An error that IsStale is retried with a backoff, and is not logged as an error.
func Adapt(reconciler reconcile.Reconciler, timeout time.Duration) reconcile.Reconciler {
	staleBackoff := NewRateLimiter()
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if ctx.Err() != nil {
			return reconcile.Result{}, nil
		}
		// A write that is cut off at shutdown could land under the next leader.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()

		result, err := reconciler.Reconcile(ctx, request)
		if IsStale(err) {
			log.FromContext(ctx).V(1).Info("Will decide again from fresh state", "cause", err)
			return reconcile.Result{RequeueAfter: staleBackoff.When(request)}, nil
		}
		staleBackoff.Forget(request)
		if err != nil {
			return reconcile.Result{}, err
		}
		return result, nil
	})
}

// RequeueAt asks for another reconcile at a deadline. The zero time asks for none.
func RequeueAt(deadline time.Time) reconcile.Result {
	if deadline.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(time.Until(deadline), time.Millisecond)}
}
