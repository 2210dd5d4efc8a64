package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	// Name is the manager's name in events and in managedFields.
	Name = "address-controller"
	// DefaultWorkers is how many objects of each kind are reconciled at once.
	DefaultWorkers = 16
)

// Settings are the manager's own options.
type Settings struct {
	Workers int
	// ExtraSourceKeys are further Service annotations that rule out auto-claim.
	ExtraSourceKeys []string
}

// Setup returns a manager with the four reconcilers and the health checks. It
// sets the scheme, the cache and the client of the options.
func Setup(ctx context.Context, config *rest.Config, options manager.Options, settings Settings) (manager.Manager, error) {
	keys := binding.KnownSourceKeys(settings.ExtraSourceKeys...)
	options.Scheme = runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(options.Scheme), v1alpha1.AddToScheme(options.Scheme)); err != nil {
		return nil, err
	}
	options.Client.FieldOwner = Name
	// Typed objects have no misspelt fields, and looking for them costs the API server time.
	options.Client.FieldValidation = metav1.FieldValidationIgnore
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Service{}: {Transform: func(cached any) (any, error) {
		if service, ok := cached.(*corev1.Service); ok {
			return keys.Essentials(service), nil
		}
		return cached, nil
	}}}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}

	c := newCore(mgr.GetClient(), mgr.GetAPIReader())
	synced, err := c.feed(ctx, mgr.GetCache())
	if err != nil {
		return nil, fmt.Errorf("starting the informers: %w", err)
	}
	sink := mgr.GetEventRecorder(Name)
	claims := newClaimReconciler(c, newRecorder(sink, "Bind"))
	addresses := &addressReconciler{core: c, events: newRecorder(sink, "Track"), ipLocks: keymutex.NewHashed(lockStripes)}
	classes := &classReconciler{core: c, events: newRecorder(sink, "Protect")}
	services := &serviceReconciler{cached: mgr.GetClient(), live: c.live, keys: keys, events: newRecorder(sink, "AutoClaim")}

	var wakers ledger.Wakers
	var claimErr, addressErr, classErr error
	wakers.Claim, claimErr = addController(mgr, "ipaddressclaim", settings.Workers, claims.reconcile)
	wakers.Address, addressErr = addController(mgr, "ipaddress", settings.Workers, addresses.reconcile)
	wakers.Class, classErr = addController(mgr, "ipaddressclass", 1, classes.reconcile)
	return mgr, errors.Join(claimErr, addressErr, classErr,
		services.watch(ctx, mgr, settings.Workers),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return c.lead(ctx, mgr.GetCache(), wakers, synced) })),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", readiness(synced)),
	)
}

// feed starts every informer, on standbys too, and returns their sync checks.
func (c *core) feed(ctx context.Context, informers cache.Informers) ([]toolscache.InformerSynced, error) {
	addresses, addressErr := c.addresses.feed(ctx, informers)
	claims, claimErr := c.claims.feed(ctx, informers)
	classes, classErr := c.classes.feed(ctx, informers)
	namespaces, namespaceErr := c.namespaces.feed(ctx, informers)
	services, serviceErr := informers.GetInformer(ctx, &corev1.Service{})
	if err := errors.Join(addressErr, claimErr, classErr, namespaceErr, serviceErr); err != nil {
		return nil, err
	}
	return []toolscache.InformerSynced{addresses.HasSynced, claims.HasSynced, classes.HasSynced, namespaces.HasSynced, services.HasSynced}, nil
}

// lead runs while this manager is the leader.
func (c *core) lead(ctx context.Context, informers cache.Informers, wakers ledger.Wakers, synced []toolscache.InformerSynced) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), synced...) ||
		errors.Join(c.addresses.catchUp(ctx), c.claims.catchUp(ctx), c.classes.catchUp(ctx), c.namespaces.catchUp(ctx)) != nil ||
		c.activity.timeBinds(ctx, informers) != nil {
		return nil // These fail only when the manager is stopping.
	}
	// Standbys report no inventory, or a sum over replicas would count everything twice.
	for _, collector := range []prometheus.Collector{inventory{ledger: c.ledger}, c.activity.bindTimes, c.activity.reclaims} {
		if err := metrics.Registry.Register(collector); err != nil {
			return fmt.Errorf("registering the metrics: %w", err)
		}
		defer metrics.Registry.Unregister(collector)
	}

	c.ledger.Start(wakers)
	log.FromContext(ctx).Info("Caught up with the API server, and serving claims")
	<-ctx.Done()
	return nil
}

func readiness(synced []toolscache.InformerSynced) healthz.Checker {
	return func(*http.Request) error {
		for _, hasSynced := range synced {
			if !hasSynced() {
				return errors.New("the caches are not synced yet")
			}
		}
		return nil
	}
}
