package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// NewManager returns a manager that runs the driver, for a test or a main of your own. It sets the
// scheme, the cache's transforms and the client of the options.
func (d Driver) NewManager(ctx context.Context, config *rest.Config, options manager.Options, settings Settings) (manager.Manager, error) {
	if err := d.validate(settings); err != nil {
		return nil, err
	}
	settings.Workers = cmp.Or(settings.Workers, defaultWorkers)
	settings.ListInterval = cmp.Or(settings.ListInterval, defaultListInterval)
	settings.CapacityInterval = cmp.Or(settings.CapacityInterval, defaultCapacityInterval)

	options.Scheme = runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(options.Scheme), corev1.AddToScheme(options.Scheme)); err != nil {
		return nil, err
	}
	options.Client.FieldOwner = d.programName()
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Service{}: {Transform: d.trimService}, &corev1.Node{}: {Transform: trimNode}}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	// The other three informers start with their indexes, on standbys too.
	if _, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.IPAddressClass{}); err != nil {
		return nil, err
	}
	if err := d.addIndexes(ctx, mgr.GetCache()); err != nil {
		return nil, err
	}

	s := newShared(d, settings, mgr)
	h := &Handle{
		Manager: mgr, claims: newClaimReconciler(s), addresses: newAddressReconciler(s),
		classes: newClassReconciler(s), services: newServiceReconciler(s),
	}
	if d.Setup != nil {
		if err := d.Setup(ctx, h); err != nil {
			return nil, err
		}
	}
	return mgr, errors.Join(
		h.claims.SetupWithManager(mgr),
		h.addresses.SetupWithManager(mgr),
		h.classes.SetupWithManager(mgr),
		h.services.SetupWithManager(mgr),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return s.lead(ctx, h, options.LeaderElection) })),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", cachesSynced(mgr.GetCache())),
	)
}

func cachesSynced(informers cache.Informers) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), cacheRetry)
		defer cancel()
		if !informers.WaitForCacheSync(ctx) {
			return errors.New("the caches are not synced yet")
		}
		return nil
	}
}

// lead runs while this instance is the leader. The controllers wait until it has caught up.
func (s *shared) lead(ctx context.Context, h *Handle, elected bool) error {
	logger := h.Manager.GetLogger()
	s.leaderSince = time.Now()
	if elected {
		s.drains.startAll()
	}
	stopping := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := s.catchUp(ctx)
		if err != nil {
			logger.Error(err, "Could not catch up with the API server yet")
		}
		return err == nil, nil
	}) != nil
	if stopping {
		return nil
	}
	for _, collector := range append([]prometheus.Collector{s.calls.durations, s.inventory.orphans}, s.Metrics...) {
		if err := metrics.Registry.Register(collector); err != nil {
			return fmt.Errorf("registering the metrics: %w", err)
		}
		defer metrics.Registry.Unregister(collector)
	}
	close(s.ready)
	logger.Info("Caught up with the API server, and serving claims")
	var background sync.WaitGroup
	defer background.Wait()
	if s.CapacityCounter != nil {
		background.Go(func() { s.publishCapacities(ctx, logger) })
	}
	if s.Lister != nil {
		wait.UntilWithContext(ctx, func(ctx context.Context) { s.takeInventory(ctx, logger, h.addresses.queue) }, s.ListInterval)
	}
	<-ctx.Done()
	return nil
}
