package controller

import (
	"context"
	"fmt"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"sdn.cozystack.io/address-controller/internal/kube"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// changeSource queues the objects for which the ledger reports one kind of change. It takes the
// place of For and Watches, with which a reconcile could run before the ledger has the change (SAFE-3).
type changeSource struct {
	ledger     *ledger.Ledger
	change     ledger.Change
	subscribed chan struct{}
}

// ledgerSource returns a source for a controller that works from a kube.Queue. Call it before the manager starts.
func (c *core) ledgerSource(change ledger.Change) source.Source {
	s := &changeSource{ledger: c.ledger, change: change, subscribed: make(chan struct{})}
	c.sources = append(c.sources, s)
	return s
}

// Start implements source.Source.
func (s *changeSource) Start(_ context.Context, controllerQueue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	queue, ok := controllerQueue.(*kube.Queue)
	if !ok {
		return fmt.Errorf("the ledger needs a kube.Queue, and the controller has a %T", controllerQueue)
	}
	s.ledger.Subscribe(s.change, func(key ledger.Key, priority ledger.Priority) {
		if priority == ledger.LowPriority {
			queue.EnqueueLowPriority(key)
		} else {
			queue.Enqueue(key) // CLAIM-13: here a namespace's burst yields to others.
		}
	})
	close(s.subscribed)
	return nil
}

func (s *changeSource) String() string { return "ledger: " + string(s.change) }

// startLedger has the ledger report changes, once every source has subscribed.
// The manager starts the controllers at the same time as its caller.
func (c *core) startLedger(ctx context.Context) error {
	for _, s := range c.sources {
		select {
		case <-s.subscribed:
		case <-ctx.Done():
			return nil
		}
	}
	return c.ledger.Start()
}
