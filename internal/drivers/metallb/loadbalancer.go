// Package metallb is all that the project knows about MetalLB: the range driver's ranges.LoadBalancer for it.
//
// Each class has one pool, which assigns nothing by itself and serves only
// Services with the gate label. A pin picks the IP. Taking the pin away leaves
// the IP on the Service, so it is the label's removal that detaches.
package metallb

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// recheckTime is how often a class tries again for what no watch reports, such as MetalLB's being installed.
const recheckTime = 10 * time.Second

// LoadBalancer keeps MetalLB's pools and writes its pins. It works without MetalLB's CRDs, for classes that only allocate.
type LoadBalancer struct {
	// Namespace is the one in which MetalLB reads its pools.
	Namespace string

	// client reads our kinds and Services from the cache, and MetalLB's kinds live.
	client    client.Client
	live      client.Reader
	informers dynamicinformer.DynamicSharedInformerFactory
	done      <-chan struct{}
	resync    func(class string)

	watching    sync.Once
	poolsSynced toolscache.InformerSynced

	mu sync.Mutex
	// known are the pools as last watched, by name.
	known map[string]pool
	// written has the classes whose last ConfigureClass left a pool, which the watch may not show yet.
	written map[string]bool
}

var _ ranges.LoadBalancer = &LoadBalancer{}

// Setup implements ranges.LoadBalancer.
func (lb *LoadBalancer) Setup(ctx context.Context, handle *driver.Handle) error {
	if len(validation.IsDNS1123Label(lb.Namespace)) > 0 {
		return fmt.Errorf("--metallb-namespace is %q, which is no namespace's name", lb.Namespace)
	}
	mgr := handle.Manager
	watcher, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	lb.client, lb.live, lb.done = mgr.GetClient(), mgr.GetAPIReader(), ctx.Done()
	lb.informers = dynamicinformer.NewFilteredDynamicSharedInformerFactory(watcher, 0, lb.Namespace, nil)
	lb.resync = func(class string) { handle.Resync(ctx, class) }
	lb.known, lb.written = map[string]pool{}, map[string]bool{}
	return nil
}

// CatchUp waits for the pools. If MetalLB is missing or closed to us, that shows on the classes that need it.
func (lb *LoadBalancer) CatchUp(ctx context.Context) error {
	if err := lb.connect(ctx); !errors.Is(err, errUnusable) {
		return err
	}
	return nil
}

// Serves reports whether a class has a pool.
func (lb *LoadBalancer) Serves(class *v1alpha1.IPAddressClass) bool {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	return lb.written[class.Name] || lb.known[poolName(class.Name)].isFor(class.Name)
}

// ConfigureClass brings a class's pool and advertisement up to date.
func (lb *LoadBalancer) ConfigureClass(ctx context.Context, class string, parameters *ranges.Parameters) (driver.ClassStatus, error) {
	f := poolFacts{parameters: parameters}
	var status driver.ClassStatus
	if parameters != nil && parameters.Settings != nil {
		var err error
		if f.settings, err = parseSettings(parameters.Settings); err != nil {
			return status, err
		}
		status.LoadBalancerClass = f.settings.LoadBalancerClass
	}
	plan, err := lb.configure(ctx, class, f)
	switch {
	case errors.Is(err, errUnusable) && f.settings == nil:
		return status, plan.problem // The class does not need MetalLB.
	case errors.Is(err, errUnusable):
		return driver.ClassStatus{RecheckAfter: recheckTime}, driver.Problemf(ranges.ReasonBackendUnusable, "%v.", err)
	case err != nil:
		return status, err
	}
	if plan.recheck {
		status.RecheckAfter = recheckTime
	}
	return status, plan.problem
}

func (lb *LoadBalancer) configure(ctx context.Context, class string, f poolFacts) (poolPlan, error) {
	all, err := lb.listPools(ctx)
	if err != nil {
		return poolPlan{}, err
	}
	f.current, f.others = all.of(class), all.besides(class)
	plan, err := lb.planPool(ctx, lb.client, class, f)
	if err == nil && f.current != nil && !covers(plan.ips, f.current.ips) {
		// An address that the cache lacks would lose its entry, and its Service the IP.
		plan, err = lb.planPool(ctx, lb.live, class, f)
	}
	if err != nil {
		return poolPlan{}, err
	}
	// The advertisement goes first: only a pool that is left brings a deleted class back here.
	if plan.inForce {
		if err := lb.advertise(ctx, class, f.settings); err != nil {
			return plan, err
		}
	}
	if err := lb.setPool(ctx, class, plan.ips); err != nil {
		return plan, err
	}
	lb.mu.Lock()
	defer lb.mu.Unlock()
	delete(lb.written, class)
	if len(plan.ips.Ranges()) > 0 {
		lb.written[class] = true
	}
	return plan, nil
}

// planPool reads the class's addresses from the reader, and their Services from the cache.
func (lb *LoadBalancer) planPool(ctx context.Context, reader client.Reader, class string, f poolFacts) (poolPlan, error) {
	var addresses v1alpha1.IPAddressList
	if err := reader.List(ctx, &addresses, client.MatchingFields{v1alpha1.AddressClassField: class}, client.UnsafeDisableDeepCopy); err != nil {
		return poolPlan{}, err
	}
	f.addresses = addresses.Items
	plan := f.plan()
	if f.current == nil || hasBothFamilies(f.current.ips) || !hasBothFamilies(plan.ips) {
		return plan, nil
	}
	// The pool is about to get its second family.
	for i := range f.addresses {
		var service corev1.Service
		if err := lb.client.Get(ctx, driver.AssociatedService(&f.addresses[i]), &service); client.IgnoreNotFound(err) != nil {
			return poolPlan{}, err
		}
		if isGreedy(&service) {
			f.greedy = &service
			return f.plan(), nil
		}
	}
	return plan, nil
}
