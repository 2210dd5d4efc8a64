package metallb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go4.org/netipx"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// ErrUnusable marks an error that lasts until an admin acts.
var ErrUnusable = errors.New("MetalLB cannot be configured")

const connectTimeout = 30 * time.Second

var advertisementKinds = map[string]string{"L2": "L2Advertisement", "BGP": "BGPAdvertisement"}

// Backend keeps MetalLB's configuration. It works without MetalLB's CRDs, and starts to watch once they are there.
type Backend struct {
	// client reads unstructured objects live.
	client    client.Client
	namespace string
	informers dynamicinformer.DynamicSharedInformerFactory
	done      <-chan struct{}
	changed   func(class string)

	watching    sync.Once
	poolsSynced toolscache.InformerSynced
	mu          sync.Mutex
	known       map[string]Pool
}

// NewBackend watches until the context ends. It calls changed for each pool and
// advertisement that does, with its class or "".
func NewBackend(ctx context.Context, writer client.Client, watcher dynamic.Interface, namespace string, changed func(class string)) *Backend {
	return &Backend{
		client: writer, namespace: namespace, done: ctx.Done(), changed: changed, known: map[string]Pool{},
		informers: dynamicinformer.NewFilteredDynamicSharedInformerFactory(watcher, 0, namespace, nil),
	}
}

// Pools reads the pools from the API server.
func (b *Backend) Pools(ctx context.Context) (Pools, error) {
	list := PoolList()
	switch err := b.client.List(ctx, list, client.InNamespace(b.namespace)); {
	case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%w: its CRDs are missing; install MetalLB, or remove parameters.metallb", ErrUnusable)
	case err != nil:
		return nil, classify(err)
	}
	b.watching.Do(b.watch)
	return ReadPools(list), nil
}

// Connect returns once KnownPools has every pool.
func (b *Backend) Connect(ctx context.Context) error {
	if _, err := b.Pools(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if !toolscache.WaitForCacheSync(ctx.Done(), b.poolsSynced) {
		return fmt.Errorf("%w: its pools cannot be watched", ErrUnusable)
	}
	return nil
}

// KnownPools returns the pools as last watched.
func (b *Backend) KnownPools() Pools {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.known), func(a, b Pool) int { return strings.Compare(a.Name, b.Name) })
}

func (b *Backend) watch() {
	for _, resource := range []string{"ipaddresspools", "l2advertisements", "bgpadvertisements"} {
		handler, err := b.informers.ForResource(version.WithResource(resource)).Informer().AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(added any) { b.observe(added, true) },
			DeleteFunc: func(deleted any) { b.observe(deleted, false) },
			UpdateFunc: func(before, after any) {
				// MetalLB writes a pool's status at every assignment.
				was, is := before.(*unstructured.Unstructured), after.(*unstructured.Unstructured)
				if was.GetGeneration() != is.GetGeneration() || was.GetUID() != is.GetUID() ||
					!maps.Equal(was.GetLabels(), is.GetLabels()) || !maps.Equal(was.GetAnnotations(), is.GetAnnotations()) {
					b.observe(after, true)
				}
			},
		})
		utilruntime.Must(err) // It fails only on an informer that has stopped, and this one has not started.
		if resource == "ipaddresspools" {
			b.poolsSynced = handler.HasSynced
		}
	}
	b.informers.Start(b.done)
}

func (b *Backend) observe(seen any, exists bool) {
	if tombstone, missed := seen.(toolscache.DeletedFinalStateUnknown); missed {
		seen = tombstone.Obj
	}
	object := seen.(*unstructured.Unstructured)
	if object.GetKind() == "IPAddressPool" {
		b.mu.Lock()
		delete(b.known, object.GetName())
		if exists {
			b.known[object.GetName()] = readPool(object)
		}
		b.mu.Unlock()
	}
	b.changed(object.GetAnnotations()[classAnnotation])
}

// SetPool makes a class's pool cover just these IPs. With none it removes the pool, since an empty one would freeze MetalLB.
func (b *Backend) SetPool(ctx context.Context, class string, ips *netipx.IPSet) error {
	var entries []any
	for _, subnet := range ips.Prefixes() {
		entries = append(entries, subnet.String()) // The admission policy reads only CIDRs.
	}
	if len(entries) == 0 {
		return b.remove(ctx, "IPAddressPool", class)
	}
	return b.put(ctx, "IPAddressPool", class, map[string]any{
		"addresses": entries, "autoAssign": false, "avoidBuggyIPs": false,
		"serviceAllocation": map[string]any{"serviceSelectors": []any{map[string]any{"matchLabels": map[string]any{GateLabel: gateOf(class)}}}},
	})
}

// Advertise leaves a class with the one advertisement that its settings ask for, if any.
func (b *Backend) Advertise(ctx context.Context, class string, settings *Settings) error {
	var wanted string
	if settings != nil {
		wanted = advertisementKinds[settings.Advertise]
	}
	// The new one comes first, so that the IPs stay reachable.
	if wanted != "" {
		if err := b.put(ctx, wanted, class, map[string]any{"ipAddressPools": []any{poolName(class)}}); err != nil {
			return err
		}
	}
	for _, kind := range advertisementKinds {
		if kind != wanted {
			if err := b.remove(ctx, kind, class); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Backend) object(kind, class string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(version.WithKind(kind))
	object.SetNamespace(b.namespace)
	object.SetName(poolName(class))
	return object
}

// put sets the given fields of the spec, and keeps those that an admin has added.
func (b *Backend) put(ctx context.Context, kind, class string, spec map[string]any) error {
	object := b.object(kind, class)
	_, err := controllerutil.CreateOrUpdate(ctx, b.client, object, func() error {
		if object.GetUID() != "" && object.GetAnnotations()[classAnnotation] != class {
			return fmt.Errorf("%w: %s %s exists and is not this driver's; rename or delete it", ErrUnusable, kind, object.GetName())
		}
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{classAnnotation: class}))
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{poolLabel: gateOf(class)}))
		for field, value := range spec {
			if err := unstructured.SetNestedField(object.Object, value, "spec", field); err != nil {
				return err
			}
		}
		return nil
	})
	if apierrors.IsNotFound(err) && object.GetUID() == "" {
		return fmt.Errorf("%w: %w; is --metallb-namespace right?", ErrUnusable, err)
	}
	return classify(err)
}

func (b *Backend) remove(ctx context.Context, kind, class string) error {
	object := b.object(kind, class)
	err := b.client.Get(ctx, client.ObjectKeyFromObject(object), object)
	if err == nil && object.GetAnnotations()[classAnnotation] == class {
		err = b.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
	}
	return classify(client.IgnoreNotFound(err))
}

func classify(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return err
}
