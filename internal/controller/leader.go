package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// runAsLeader runs while this manager is the leader.
func (c *core) runAsLeader(ctx context.Context, informers cache.Informers, synced []toolscache.InformerSynced) error {
	// SAFE-5: nothing is queued until the ledger has caught up.
	if !toolscache.WaitForCacheSync(ctx.Done(), synced...) {
		return nil
	}
	if err := c.catchUp(ctx); err != nil {
		return unlessStopping(ctx, err)
	}

	// RUN-4: standbys report none of these, or a sum over replicas would count everything twice.
	if err := c.activity.timeBinds(ctx, informers); err != nil {
		return unlessStopping(ctx, err)
	}
	for _, collector := range []prometheus.Collector{inventory{ledger: c.ledger}, c.activity.bindTimes, c.activity.reclaims} {
		if err := metrics.Registry.Register(collector); err != nil {
			return fmt.Errorf("registering the metrics: %w", err)
		}
		defer metrics.Registry.Unregister(collector)
	}

	if err := c.startLedger(ctx); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Caught up with the API server, and serving claims")
	<-ctx.Done()
	return nil
}

func (c *core) catchUp(ctx context.Context) error {
	return errors.Join(c.addresses.catchUp(ctx), c.claims.catchUp(ctx), c.classes.catchUp(ctx), c.namespaces.catchUp(ctx))
}

func unlessStopping(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}
