package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/daemon"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
)

// RunDriver runs a driver in this process. If it is to elect, it takes the lease first, and gives it up when it stops.
func (c *Cluster) RunDriver(d driver.Driver, account *rest.Config, settings driver.Settings, elect bool) (stop func()) {
	ginkgo.GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	mgr, err := d.NewManager(ctx, account, manager.Options{
		Logger: ginkgo.GinkgoLogr, Cache: cache.Options{NewInformer: daemon.NewPagingInformer},
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
		LeaderElection: elect, LeaderElectionID: d.LeaseName(), LeaderElectionNamespace: controlplane.ManagerNamespace,
		LeaderElectionReleaseOnCancel: true, RetryPeriod: new(100 * time.Millisecond),
	}, settings)
	c.Must(err)
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	return sync.OnceFunc(func() {
		cancel()
		c.Must(<-stopped)
	})
}

// DriverState has a line for each Service, claim, address and class, with all that a driver has a hand in and no UID or time.
func (c *Cluster) DriverState() string {
	ginkgo.GinkgoHelper()
	var text strings.Builder
	for _, object := range c.Objects() {
		var fields []any
		switch o := object.(type) {
		case *corev1.Service:
			fields = []any{"Service", o.Labels, o.Annotations, driver.IngressIPs(o)}
		case *v1alpha1.IPAddressClaim:
			fields = []any{"claim", o.Status.Phase, IPsOf(o)}
		case *v1alpha1.IPAddress:
			fields = []any{"address", o.Status.Phase, driver.AssociatedService(o).Name, slices.Sorted(slices.Values(o.Finalizers)), len(o.Status.Conditions)}
		case *v1alpha1.IPAddressClass:
			fields = []any{"class", driver.Accepted(o), o.Status.LoadBalancerClass}
		}
		fmt.Fprintln(&text, object.GetName(), fields)
	}
	return text.String()
}

// WipeUntilEmpty is Wipe for a cluster in which a driver runs, or policies refuse to delete a Bound address.
func (c *Cluster) WipeUntilEmpty() {
	ginkgo.GinkgoHelper()
	strip := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	c.Eventually(func() []client.Object {
		left := c.Objects()
		for _, object := range left {
			if c.Client.Delete(context.Background(), object) == nil && len(object.GetFinalizers()) > 0 {
				_ = c.Client.Patch(context.Background(), object, strip) // The next round sees what is left.
			}
		}
		return left
	}).Should(gomega.BeEmpty())
}
