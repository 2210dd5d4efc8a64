package kube

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// burstSize is how many queued objects make a namespace's work a burst, which yields to other namespaces'.
	burstSize     = 16
	burstPriority = -1
)

// Queue is a controller's work queue. It exists before the controller starts, so that
// something other than a watch can add to it.
type Queue struct {
	priorityqueue.PriorityQueue[reconcile.Request]

	mu sync.Mutex
	// queued has the names that Enqueue added and no worker has taken yet, by namespace.
	queued map[string]sets.Set[string]
}

// NewQueue takes the name of the controller.
func NewQueue(name string) *Queue {
	return &Queue{
		PriorityQueue: priorityqueue.New(name, func(options *priorityqueue.Opts[reconcile.Request]) { options.RateLimiter = NewRateLimiter() }),
		queued:        map[string]sets.Set[string]{},
	}
}

// ControllerOptions makes a controller work from this queue.
func (q *Queue) ControllerOptions(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return q
		},
	}
}

// Enqueue adds an object that probably has something to do.
func (q *Queue) Enqueue(key types.NamespacedName) {
	q.AddWithOpts(priorityqueue.AddOpts{Priority: new(q.priorityOf(key))}, reconcile.Request{NamespacedName: key})
}

// EnqueueLowPriority adds an object that looks settled. It waits behind all others.
func (q *Queue) EnqueueLowPriority(key types.NamespacedName) {
	q.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, reconcile.Request{NamespacedName: key})
}

// GetWithPriority is how a worker takes an object.
func (q *Queue) GetWithPriority() (reconcile.Request, int, bool) {
	request, priority, shutdown := q.PriorityQueue.GetWithPriority()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.queued[request.Namespace].Delete(request.Name)
	if q.queued[request.Namespace].Len() == 0 {
		delete(q.queued, request.Namespace)
	}
	return request, priority, shutdown
}

func (q *Queue) priorityOf(key types.NamespacedName) int {
	if key.Namespace == "" {
		return 0
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queued[key.Namespace] == nil {
		q.queued[key.Namespace] = sets.New[string]()
	}
	q.queued[key.Namespace].Insert(key.Name)
	if q.queued[key.Namespace].Len() > burstSize {
		return burstPriority
	}
	return 0
}
