package rangedriver

import (
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// DefaultWorkers is how many claims, and how many addresses, are reconciled at once.
const DefaultWorkers = 16

// Settings are the driver's own options.
type Settings struct {
	Workers          int
	MetalLBNamespace string
}

// driver is what the four reconcilers share.
type driver struct {
	// client reads from the cache.
	client    client.Client
	live      client.Reader
	allocator *allocator
	drains    *drains
	backend   *metallb.Backend
	// elects is set if this instance may take over from another at any moment.
	elects bool

	claims, addresses, classes, services queue
}

// Setup returns a manager that runs the driver. It sets the scheme, the cache and the client of the options.
func Setup(ctx context.Context, config *rest.Config, options manager.Options, settings Settings) (manager.Manager, error) {
	options.Scheme = runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(options.Scheme), corev1.AddToScheme(options.Scheme)); err != nil {
		return nil, err
	}
	options.Client.FieldOwner = Name
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	options.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Service{}: {Transform: trimService}}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	watcher, err := dynamic.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// The other three informers start with their indexes, on standbys too.
	if _, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.IPAddressClass{}); err != nil {
		return nil, err
	}

	d := &driver{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), drains: newDrains(), elects: options.LeaderElection,
		claims: newQueue("provision"), addresses: newQueue("conflict"), classes: newQueue("pool"), services: newQueue("attach"),
	}
	d.allocator = newAllocator(d.claims.add)
	d.backend = metallb.NewBackend(ctx, d.client, watcher, settings.MetalLBNamespace, func(class string) { d.configurationChanged(ctx, class) })
	sink, ready := mgr.GetEventRecorder(Name), make(chan struct{})
	claims := &provisioner{driver: d, events: herald{sink: sink, action: "Provision"}}
	addresses := &addressReconciler{driver: d, events: herald{sink: sink, action: "Watch"}}
	classes := &classReconciler{driver: d, events: herald{sink: sink, action: "Accept"}}
	services := &attacher{driver: d, events: herald{sink: sink, action: "Attach"}}
	return mgr, errors.Join(
		addIndexes(ctx, mgr.GetCache()),
		d.claims.serve(mgr, ready, settings.Workers, claims.reconcile),
		d.addresses.serve(mgr, ready, settings.Workers, addresses.reconcile),
		d.classes.serve(mgr, ready, 1, classes.reconcile),
		d.services.serve(mgr, ready, 1, services.reconcile),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return d.lead(ctx, mgr, claims, ready) })),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", func(request *http.Request) error {
			ctx, cancel := context.WithTimeout(request.Context(), soon)
			defer cancel()
			if !mgr.GetCache().WaitForCacheSync(ctx) {
				return errors.New("the caches are not synced yet")
			}
			return nil
		}),
	)
}

// lead runs while this instance is the leader, and closes ready once the allocator knows every IP in use.
func (d *driver) lead(ctx context.Context, mgr manager.Manager, claims *provisioner, ready chan<- struct{}) error {
	if d.elects {
		d.drains.startAll()
	}
	err := d.watch(ctx, mgr.GetCache())
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			failure := errors.Join(claims.catchUp(ctx), ignoreUnusable(d.backend.Connect(ctx)))
			if failure != nil {
				mgr.GetLogger().Error(failure, "Could not catch up with the API server yet")
			}
			return failure == nil, nil
		})
	}
	select {
	case <-ctx.Done():
		return nil
	default:
	}
	if err := errors.Join(err, metrics.Registry.Register(d.allocator)); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(d.allocator)
	close(ready)
	mgr.GetLogger().Info("Caught up with the API server, and serving claims")
	<-ctx.Done()
	return nil
}
