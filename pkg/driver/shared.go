package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	toolsevents "k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

const (
	// cacheRetry is when to look again at something that the cache is about to learn.
	cacheRetry = 250 * time.Millisecond
	// backendRetry is when to ask again for something that the backend is still doing.
	backendRetry = time.Second
)

// shared is what the four controllers have in common.
type shared struct {
	Driver
	Settings
	// client reads from the cache, and live from the API server.
	client client.Client
	live   client.Reader
	sink   toolsevents.EventRecorder

	calls       *calls
	allocations *allocations
	releases    *releases
	inventory   *inventory
	drains      *drains

	// ready is closed once a new leader has caught up. The fields after it are set by then.
	ready       chan struct{}
	leaderSince time.Time
	cluster     string
}

func newShared(d Driver, settings Settings, mgr ctrl.Manager) *shared {
	return &shared{
		Driver: d, Settings: settings, client: mgr.GetClient(), live: mgr.GetAPIReader(), sink: mgr.GetEventRecorder(d.programName()),
		calls: newCalls(), allocations: newAllocations(), releases: newReleases(d.ConsistencyDelay), inventory: newInventory(),
		drains: newDrains(), ready: make(chan struct{}),
	}
}

func (s *shared) newRecorder(action string) *kube.Recorder {
	return &kube.Recorder{Sink: s.sink, Action: action, SeparateNotes: true}
}

func (s *shared) timeout() time.Duration { return cmp.Or(s.Timeout, kube.ReconcileTimeout) }

// adapt makes a reconciler wait until the leader has caught up, and for as long as a provider that throttles asks.
func (s *shared) adapt(reconciler reconcile.Reconciler) reconcile.Reconciler {
	adapted := kube.Adapt(reconciler, s.timeout())
	return reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		select {
		case <-s.ready:
		case <-ctx.Done():
		}
		result, err := adapted.Reconcile(ctx, request)
		if throttled, ok := errors.AsType[throttledError](err); ok {
			// With jitter, or all that waited would come back at once.
			return ctrl.Result{RequeueAfter: wait.Jitter(max(throttled.retryAfter, cacheRetry), 0.5)}, nil
		}
		return result, err
	})
}

// isOurs takes nil.
func (d Driver) isOurs(class *v1alpha1.IPAddressClass) bool {
	return class != nil && class.Spec.Provisioner == d.Name
}

// attaches reports whether the driver puts IPs on Services at all.
func (d Driver) attaches() bool { return d.Attacher != nil || d.Pinner != nil }

// serves reports whether a class's IPs reach Services through this driver. It takes nil.
func (d Driver) serves(class *v1alpha1.IPAddressClass) bool {
	if class != nil && d.Pinner != nil {
		return d.Pinner.Serves(class)
	}
	return class != nil && d.Attacher != nil
}

// getOwnAddress returns an address and its class, or nil unless the address is this driver's. The class may be gone.
func (s *shared) getOwnAddress(ctx context.Context, reader client.Reader, name string) (*v1alpha1.IPAddress, *v1alpha1.IPAddressClass, error) {
	address, err := kube.Get[v1alpha1.IPAddress](ctx, reader, clusterScoped(name))
	if address == nil {
		return nil, nil, err
	}
	class, err := kube.Get[v1alpha1.IPAddressClass](ctx, s.client, clusterScoped(address.Spec.ClassName))
	if err == nil && class == nil && reader == s.live {
		class, err = kube.Get[v1alpha1.IPAddressClass](ctx, reader, clusterScoped(address.Spec.ClassName))
	}
	if err != nil {
		return nil, nil, err
	}
	if !s.isOurs(class) && !controllerutil.ContainsFinalizer(address, s.Finalizer()) {
		return nil, nil, nil
	}
	return address, class, nil
}

// addressesWithID leaves out those of other drivers, whose providers may use the same IDs.
func (s *shared) addressesWithID(ctx context.Context, id string) ([]v1alpha1.IPAddress, error) {
	addresses, err := listAddresses(ctx, s.client, byProviderID, id)
	return slices.DeleteFunc(addresses, func(address v1alpha1.IPAddress) bool { return !slices.Contains(address.Finalizers, s.Finalizer()) }), err
}
