package controller

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"sdn.cozystack.io/address-controller/internal/ledger"
)

const (
	// passTimeout is shorter than the time that a stopping manager waits for its workers.
	passTimeout = 20 * time.Second
	firstRetry  = 5 * time.Millisecond
	lastRetry   = 30 * time.Second
)

// pass reconciles one object. It returns a deadline at which to look again, if any.
type pass func(context.Context, ledger.Key) (time.Time, error)

func newBackoff() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry)
}

// reconciler adapts a pass to controller-runtime. A lost race is retried without an error in the log.
func (run pass) reconciler() reconcile.Reconciler {
	races := newBackoff()
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if ctx.Err() != nil {
			return reconcile.Result{}, nil
		}
		// A write that is cut off at shutdown could land under the next leader.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), passTimeout)
		defer cancel()

		wakeAt, err := run(ctx, request.NamespacedName)
		if outraced(err) {
			log.FromContext(ctx).V(1).Info("Will decide again from fresh state", "cause", err)
			return reconcile.Result{RequeueAfter: races.When(request)}, nil
		}
		races.Forget(request)
		if err != nil || wakeAt.IsZero() {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: max(time.Until(wakeAt), time.Millisecond)}, nil
	})
}
