package rangedriver

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// soon is when to look again at something that the cache is yet to learn.
	soon = 250 * time.Millisecond
	// A pass outlives a shutdown by up to passTimeout, as a write that is cut off could land under the next leader.
	passTimeout = 20 * time.Second
)

// pass reconciles one object, and returns how soon to look again, if at all.
type pass func(context.Context, types.NamespacedName) (time.Duration, error)

// queue is the work of one reconciler. The allocator and MetalLB's watches add to it too, so it exists before its controller.
type queue struct {
	name  string
	items workqueue.TypedRateLimitingInterface[reconcile.Request]
}

func newQueue(name string) queue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, 30*time.Second)
	return queue{name, workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name})}
}

// add ignores the zero key.
func (q queue) add(key types.NamespacedName) {
	if key.Name != "" {
		q.items.Add(reconcile.Request{NamespacedName: key})
	}
}

// serve runs passes once ready is closed.
func (q queue) serve(mgr manager.Manager, ready <-chan struct{}, workers int, run pass) error {
	_, err := controller.New(q.name, mgr, controller.Options{
		MaxConcurrentReconciles: workers,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return q.items
		},
		Reconciler: reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			select {
			case <-ready:
			case <-ctx.Done():
			}
			if ctx.Err() != nil {
				return reconcile.Result{}, nil
			}
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), passTimeout)
			defer cancel()
			switch again, err := run(ctx, request.NamespacedName); {
			case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
				return reconcile.Result{RequeueAfter: soon}, nil // Somebody else wrote first.
			case err != nil:
				return reconcile.Result{}, err
			default:
				return reconcile.Result{RequeueAfter: again}, nil
			}
		}),
	})
	return err
}
