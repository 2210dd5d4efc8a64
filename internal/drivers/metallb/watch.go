package metallb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/pkg/driver"
)

const connectTimeout = 30 * time.Second

var errNotInstalled = fmt.Errorf("%w: its CRDs are missing; install MetalLB, or remove parameters.metallb", errUnusable)

// listPools reads the pools from the API server, and starts to watch once MetalLB's CRDs are there.
func (lb *LoadBalancer) listPools(ctx context.Context) (pools, error) {
	list := newList(poolKind)
	switch err := lb.client.List(ctx, list, client.InNamespace(lb.Namespace)); {
	case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
		return nil, errNotInstalled
	case driver.IsRefused(err):
		return nil, fmt.Errorf("%w: %w", errUnusable, err)
	case err != nil:
		return nil, err
	}
	lb.watching.Do(lb.watch)
	return readPools(list), nil
}

// connect returns once knownPools has every pool.
func (lb *LoadBalancer) connect(ctx context.Context) error {
	if _, err := lb.listPools(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if !toolscache.WaitForCacheSync(ctx.Done(), lb.poolsSynced) {
		return fmt.Errorf("%w: its pools cannot be watched", errUnusable)
	}
	return nil
}

// knownPools returns the pools as last watched.
func (lb *LoadBalancer) knownPools() pools {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	return lb.known
}

func (lb *LoadBalancer) watch() {
	for _, resource := range []string{"ipaddresspools", "l2advertisements", "bgpadvertisements"} {
		handler, err := lb.informers.ForResource(version.WithResource(resource)).Informer().AddEventHandler(driver.OnChange(lb.observe))
		utilruntime.Must(err) // It fails only on an informer that has stopped, and this one has not started.
		if resource == "ipaddresspools" {
			lb.poolsSynced = handler.HasSynced
		}
	}
	lb.informers.Start(lb.done)
}

func (lb *LoadBalancer) observe(before, after *unstructured.Unstructured) {
	// MetalLB writes a pool's status at every assignment.
	if before != nil && after != nil && before.GetGeneration() == after.GetGeneration() && before.GetUID() == after.GetUID() &&
		maps.Equal(before.GetLabels(), after.GetLabels()) && maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		return
	}
	object := cmp.Or(after, before)
	if object.GetKind() == poolKind {
		lb.mu.Lock()
		known := slices.DeleteFunc(slices.Clone(lb.known), func(p pool) bool { return p.name == object.GetName() })
		if after != nil {
			known = append(known, readPool(object))
			slices.SortFunc(known, func(a, b pool) int { return strings.Compare(a.name, b.name) })
		}
		lb.known = known
		lb.mu.Unlock()
		lb.guard.wake()
	}
	lb.resync(object.GetAnnotations()[classAnnotation])
}
