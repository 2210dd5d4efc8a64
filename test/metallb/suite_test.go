// These specs run the range driver with the core and MetalLB's real controller,
// each under its own account, and with all admission policies on.
package metallb_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/invariants"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

const (
	ip1, ip2, ip3 = "203.0.113.1", "203.0.113.2", "203.0.113.3"
	ipv6          = "2001:db8::1"
	usual         = `{addresses: [203.0.113.0/24, "2001:db8::/64"], metallb: {advertise: L2}}`
	onlyIPv4      = `{addresses: [203.0.113.0/24], metallb: {}}`

	sharingKey, poolKey = "metallb.io/allow-shared-ip", "metallb.io/address-pool"
)

var (
	k        *Cluster
	core     *Manager
	history  *invariants.History
	balancer *controlplane.Process
	account  *rest.Config

	ns     string
	tenant *Cluster
	// rangeDriver is this spec's. It runs in this process, behind a tap.
	rangeDriver *instance
)

func TestMetalLB(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "MetalLB")
}

var _ = BeforeSuite(func(ctx context.Context) {
	k = Start(controlplane.Options{Audit: true})
	var err error
	history, err = invariants.Follow(k.ControlPlane)
	k.Must(err)
	DeferCleanup(history.Close)
	k.Must(k.InstallMetalLB(ctx))
	k.Shell("apply", "-f", "dist/range-driver.yaml", "-f", "dist/policies.yaml")
	account, err = k.ServiceAccount(ctx, controlplane.ManagerNamespace, controlplane.DriverName)
	k.Must(err)
	balancer, err = k.RunMetalLB(ctx)
	k.Must(err)
	core = k.NewManager()
	core.Start()
	DeferCleanup(core.Stop)
	forbidSharedIPs()
})

var _ = BeforeEach(func() {
	ns = k.Namespace()
	tenant = k.Tenant(ns)
	rangeDriver = startDriver(false)
	DeferCleanup(func() {
		defer func() { rangeDriver.stop() }()
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Print(k.Shell("get", "ipam,svc,ipaddresspools,events", "-A", "-o", "wide"))
		}
		// Nothing is forced, so this shows that every finalizer comes off and every pool goes.
		Eventually(func() []client.Object {
			for _, object := range k.Objects() {
				_ = k.Client.Delete(context.Background(), object) // Refused while it is Bound.
			}
			return k.Objects()
		}).Should(BeEmpty())
		Eventually(configuration).Should(BeEmpty())
		Expect(history.Violations(context.Background())).To(BeEmpty())
		Expect(sharedIPs.Swap(nil)).To(BeNil(), "two Services showed one IP")
	})
})

type instance struct {
	tap      *wiretap.Tap
	stop     func()
	settings driver.Settings
}

func startDriver(elect bool) *instance {
	GinkgoHelper()
	i := &instance{tap: wiretap.New()}
	i.start(elect)
	return i
}

func (i *instance) start(elect bool) {
	GinkgoHelper()
	d := ranges.NewDriver(&metallb.LoadBalancer{Namespace: controlplane.MetalLBNamespace})
	i.stop = k.RunDriver(d, i.tap.Wrap(account), i.settings, elect)
}

// sharedIPs has the first IP that two of MetalLB's Services showed at once, with no right to share it.
var sharedIPs atomic.Pointer[string]

func forbidSharedIPs() {
	watcher, err := k.Client.Watch(context.Background(), &corev1.ServiceList{})
	k.Must(err)
	DeferCleanup(watcher.Stop)
	go func() {
		latest := map[types.UID]*corev1.Service{}
		for event := range watcher.ResultChan() {
			service, ok := event.Object.(*corev1.Service)
			if !ok || service.Spec.LoadBalancerClass != nil {
				continue
			}
			had := driver.IngressIPs(latest[service.UID])
			delete(latest, service.UID)
			if event.Type == watch.Deleted {
				continue
			}
			for _, ip := range driver.IngressIPs(service) {
				for _, other := range latest {
					if !slices.Contains(had, ip) && slices.Contains(driver.IngressIPs(other), ip) && !mayShare(service, other) {
						sharedIPs.CompareAndSwap(nil, new(ip.String()))
					}
				}
			}
			latest[service.UID] = service
		}
	}()
}

// mayShare leaves it to MetalLB what Services without a claim share.
func mayShare(a, b *corev1.Service) bool {
	sameKey := a.Annotations[sharingKey] != "" && a.Annotations[sharingKey] == b.Annotations[sharingKey]
	return sameKey && (a.Namespace == b.Namespace || a.Labels[metallb.GateLabel] == "" && b.Labels[metallb.GateLabel] == "")
}

// configuration has a line for each pool and advertisement.
func configuration() string {
	return k.Shell("get", "ipaddresspools,l2advertisements,bgpadvertisements", "-n", controlplane.MetalLBNamespace,
		`-o=jsonpath={range .items[*]}{.kind} {.metadata.name} {.spec.addresses[*]}{.spec.ipAddressPools[*]}{"\n"}{end}`)
}

func accepted(builder ClassBuilder) *v1alpha1.IPAddressClass {
	GinkgoHelper()
	k.Create(builder.Obj)
	k.Await(builder.Obj, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
	return builder.Obj
}

// reconfigure waits for the verdict on the new parameters.
func reconfigure(class *v1alpha1.IPAddressClass, parameters, reason string, fragments ...string) {
	GinkgoHelper()
	k.Edit(class, func() { ClassBuilder{Obj: class}.Ranged(parameters) })
	k.Await(class, Says(v1alpha1.ConditionAccepted, reason, fragments...),
		HaveField("Status.Conditions", ContainElement(HaveField("ObservedGeneration", class.Generation))))
}

func claimed(builder ClaimBuilder, ips ...string) *v1alpha1.IPAddressClaim {
	GinkgoHelper()
	tenant.Create(builder.Obj)
	k.Await(builder.Obj, BoundWith(ips...))
	return builder.Obj
}

func attached(builder ServiceBuilder, ips ...string) *corev1.Service {
	GinkgoHelper()
	tenant.Create(builder.Obj)
	k.Await(builder.Obj, Shows(ips...))
	for _, ip := range ips {
		k.Check(Address(ip).Obj, AttachedTo(builder.Obj))
	}
	return builder.Obj
}

// stranger shows an IP on a Service of another namespace and load balancer.
func stranger(ip string) *corev1.Service {
	GinkgoHelper()
	service := Service(k.Namespace(), "stranger").Obj
	service.Spec.LoadBalancerClass = new("example.com/other")
	k.Create(service)
	k.Show(service, ip)
	return service
}

// foreignPool makes a pool that is not the driver's, until the end of the spec.
func foreignPool(addresses string) {
	GinkgoHelper()
	metalLBObject("IPAddressPool", "old", `{autoAssign: false, addresses: [`+addresses+`]}`)
}
