package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"sdn.cozystack.io/address-controller/internal/ledger"
)

const (
	// burstSize is how many queued objects make a namespace's work a burst, which yields to other namespaces'.
	burstSize     = 16
	burstPriority = -1
)

// queue is the work of one controller.
type queue struct {
	items priorityqueue.PriorityQueue[reconcile.Request]

	mu sync.Mutex
	// urgent has the names that wait for an urgent pass, by namespace.
	urgent map[string]sets.Set[string]
}

// addController adds a controller that has no watches of its own, and returns
// its waker. Only the ledger queues work, so no pass runs before the ledger has
// the change that it is about.
func addController(mgr manager.Manager, name string, workers int, run pass) (func(ledger.Key, ledger.Urgency), error) {
	q := &queue{
		items:  priorityqueue.New(name, func(options *priorityqueue.Opts[reconcile.Request]) { options.RateLimiter = newBackoff() }),
		urgent: map[string]sets.Set[string]{},
	}
	_, err := controller.New(name, mgr, controller.Options{
		Reconciler: pass(func(ctx context.Context, key ledger.Key) (time.Time, error) {
			q.started(key)
			return run(ctx, key)
		}).reconciler(),
		MaxConcurrentReconciles: workers,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return q.items
		},
	})
	return q.wake, err
}

func (q *queue) wake(key ledger.Key, urgency ledger.Urgency) {
	priority := handler.LowPriority
	if urgency == ledger.Urgent {
		priority = q.priorityOf(key)
	}
	q.items.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: key})
}

func (q *queue) priorityOf(key ledger.Key) int {
	if key.Namespace == "" {
		return 0
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.urgent[key.Namespace] == nil {
		q.urgent[key.Namespace] = sets.New[string]()
	}
	if q.urgent[key.Namespace].Insert(key.Name).Len() > burstSize {
		return burstPriority
	}
	return 0
}

func (q *queue) started(key ledger.Key) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.urgent[key.Namespace].Delete(key.Name).Len() == 0 {
		delete(q.urgent, key.Namespace)
	}
}
