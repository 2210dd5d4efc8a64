package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	// Name is the manager's name in events and in managedFields.
	Name = kube.CoreName
	// DefaultWorkers is how many objects of each kind are reconciled at once.
	DefaultWorkers = 16
	// DefaultRestoreGrace is the usual Settings.RestoreGrace.
	DefaultRestoreGrace = binding.DefaultRestoreGrace
)

// Settings are the manager's own options.
type Settings struct {
	Workers int
	// ExtraSourceKeys are further Service annotations that rule out auto-claim.
	ExtraSourceKeys []string
	// RestoreGrace is how long a restored claim and its addresses wait for each other.
	RestoreGrace time.Duration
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
			return keys.Trim(service), nil
		}
		return cached, nil
	}}}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}

	c := newCore(mgr.GetClient(), mgr.GetAPIReader(), settings.RestoreGrace)
	synced, err := c.addEventHandlers(ctx, mgr.GetCache())
	if err != nil {
		return nil, fmt.Errorf("starting the informers: %w", err)
	}
	sink := mgr.GetEventRecorder(Name)
	recorder := func(action string) *kube.Recorder { return &kube.Recorder{Sink: sink, Action: action} }
	claims := &IPAddressClaimReconciler{core: c, recorder: recorder("Bind"), workers: settings.Workers}
	addresses := &IPAddressReconciler{core: c, recorder: recorder("Track"), workers: settings.Workers, ipLocks: keymutex.NewHashed(lockStripes)}
	classes := &IPAddressClassReconciler{core: c, recorder: recorder("Protect")}
	services := &ServiceReconciler{cached: mgr.GetClient(), live: c.live, keys: keys, recorder: recorder("AutoClaim"), workers: settings.Workers}

	return mgr, errors.Join(
		claims.SetupWithManager(mgr),
		addresses.SetupWithManager(mgr),
		classes.SetupWithManager(mgr),
		services.SetupWithManager(ctx, mgr),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return c.runAsLeader(ctx, mgr.GetCache(), synced) })),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", readiness(synced)),
	)
}

// addEventHandlers starts every informer, on standbys too, and returns their sync checks.
func (c *core) addEventHandlers(ctx context.Context, informers cache.Informers) ([]toolscache.InformerSynced, error) {
	addresses, addressErr := c.addresses.addEventHandler(ctx, informers)
	claims, claimErr := c.claims.addEventHandler(ctx, informers)
	classes, classErr := c.classes.addEventHandler(ctx, informers)
	namespaces, namespaceErr := c.namespaces.addEventHandler(ctx, informers)
	services, serviceErr := informers.GetInformer(ctx, &corev1.Service{})
	if err := errors.Join(addressErr, claimErr, classErr, namespaceErr, serviceErr); err != nil {
		return nil, err
	}
	return []toolscache.InformerSynced{addresses.HasSynced, claims.HasSynced, classes.HasSynced, namespaces.HasSynced, services.HasSynced}, nil
}

// readiness waits for the caches, on a standby too (RUN-2).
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
