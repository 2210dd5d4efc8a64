package controller

import (
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"sdn.cozystack.io/address-controller/internal/ledger"
)

// addController adds a controller that has no watches of its own, and returns
// its waker. Only the ledger queues work, so no pass runs before the ledger has
// the change that it is about.
func addController(mgr manager.Manager, name string, workers int, run pass) (func(ledger.Key, ledger.Urgency), error) {
	queue := priorityqueue.New(name, func(options *priorityqueue.Opts[reconcile.Request]) {
		options.RateLimiter = newBackoff()
	})
	_, err := controller.New(name, mgr, controller.Options{
		Reconciler:              run.reconciler(),
		MaxConcurrentReconciles: workers,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return queue
		},
	})
	return func(key ledger.Key, urgency ledger.Urgency) {
		priority := handler.LowPriority
		if urgency == ledger.Urgent {
			priority = 0
		}
		queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: key})
	}, err
}
