// Package metallb is all that the project knows about MetalLB: the range driver's ranges.LoadBalancer
// for it, and what the plugin needs to take over a pool.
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

	"go4.org/netipx"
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

	// client reads our kinds, Services and Nodes from the cache, and MetalLB's kinds live.
	client    client.Client
	live      client.Reader
	informers dynamicinformer.DynamicSharedInformerFactory
	done      <-chan struct{}
	resync    func(class string)
	guard     *guard

	watching    sync.Once
	poolsSynced toolscache.InformerSynced

	mu sync.Mutex
	// known are the pools as last watched, in the order of their names. The slice is replaced, never changed.
	known pools
	// written has the classes whose last ConfigureClass left a pool, which the watch may not show yet.
	written map[string]bool
	// namedPools has the admin's pool of each class that names one.
	namedPools map[string]string
	// promised has the IPs for which a class has had another's pool give way, so that the other does not take them back.
	promised map[string]*netipx.IPSet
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
	lb.written, lb.namedPools, lb.promised = map[string]bool{}, map[string]string{}, map[string]*netipx.IPSet{}
	lb.guard = newGuard(mgr, watcher, lb.listPools)
	return errors.Join(mgr.Add(lb.guard), lb.setupRetries(mgr))
}

// CatchUp waits for the pools. If MetalLB is missing or closed to us, that shows on the classes that need it.
func (lb *LoadBalancer) CatchUp(ctx context.Context) error {
	var classes v1alpha1.IPAddressClassList
	if err := lb.client.List(ctx, &classes); err != nil {
		return err
	}
	for i := range classes.Items {
		lb.noteNamedPool(classes.Items[i].Name, settingsIn(&classes.Items[i]).Pool)
	}
	if err := lb.connect(ctx); !errors.Is(err, errUnusable) {
		return err
	}
	return nil
}

// Serves reports whether a class has a pool.
func (lb *LoadBalancer) Serves(class *v1alpha1.IPAddressClass) bool {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	gate := gateOf(class.Name)
	return lb.written[class.Name] || lb.namedPools[class.Name] != "" || lb.known.find(func(p pool) bool { return p.gate == gate }) != nil
}
