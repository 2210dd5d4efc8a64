package metallb_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/health"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("A class", func() {
	It("gets one gated pool and its advertisement, which follow its parameters", func() {
		class := accepted(Class(Public).Ranged(
			`{addresses: ["203.0.113.4 - 203.0.113.8", "2001:DB8::/64"], exclude: [203.0.113.8], metallb: {advertise: L2}}`))
		Expect(configuration()).To(Equal("IPAddressPool range-public 203.0.113.4/30 2001:db8::/64\nL2Advertisement range-public range-public\n"))
		reconfigure(class, `{addresses: [192.0.2.7], metallb: {advertise: BGP, loadBalancerClass: example.com/lb}}`, driver.ReasonAccepted)
		Expect(configuration()).To(Equal("IPAddressPool range-public 192.0.2.7/32\nBGPAdvertisement range-public range-public\n"))
		Expect(class.Status.LoadBalancerClass).To(Equal("example.com/lb"))
		reconfigure(class, `{addresses: [192.0.2.7], metallb: {advertise: None}}`, driver.ReasonAccepted)
		k.Shell("delete", "ipaddresspool", "range-public", "-n", controlplane.MetalLBNamespace, "--wait=false")
		Eventually(configuration).Should(Equal("IPAddressPool range-public 192.0.2.7/32\n"))
	})

	It("is healthy to tools that wait only while it is accepted, and shows that in kubectl get", func() {
		class := accepted(Class(Public).Ranged(usual))
		Expect(health.Of(k.Client, class)).To(Equal("Current, Healthy"))
		rangeDriver.stop()
		k.Edit(class, func() { ClassBuilder{Obj: class}.Ranged(`addresses: [typo]`) })
		Expect(health.Of(k.Client, class)).To(Equal("InProgress, Progressing"))
		rangeDriver.start(false)
		k.Await(class, Says(v1alpha1.ConditionReady, driver.ReasonInvalidParameters, "typo"))
		Expect(health.Of(k.Client, class)).To(Equal("InProgress, Degraded"))
		Expect(k.Shell("get", "ipclass", Public)).To(MatchRegexp(`ACCEPTED.*\npublic .* False `))
	})

	It("from the sample keeps a Service's IP through an uninstall and an install", func() {
		k.Shell("apply", "-f", "config/samples/metallb/class_retained.yaml")
		chart := func() ServiceBuilder { return Service(ns, "web").Annotated(v1alpha1.ServiceClassAnnotation, "stable") }
		tenant.Delete(attached(chart(), "203.0.113.17"))
		k.AwaitGone(Claim(ns, "web").Obj)
		attached(Service(ns, "other").Annotated(v1alpha1.ServiceClassAnnotation, "stable"), "203.0.113.18")
		attached(chart(), "203.0.113.17")
	})

	It("may have a name that is too long for a label", func() {
		name := strings.Repeat("long.", 40) + "name"
		accepted(Class(name).Ranged(usual))
		claimed(Claim(ns, "web").Class(name), ip1)
		attached(Service(ns, "web").Using("web"), ip1)
	})

	It("that overlaps another class or pool is refused until that is over, and the first keeps its range", func() {
		second := accepted(Class("a-second").Ranged(`addresses: [192.0.2.0/24]`))
		first := accepted(Class(Public).Ranged(usual))
		reconfigure(second, `{addresses: [203.0.113.128/25], metallb: {}}`, ranges.ReasonOverlap, "Class public has 203.0.113.128-203.0.113.255")
		k.Check(first, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
		reconfigure(first, `addresses: [typo]`, driver.ReasonInvalidParameters)
		reconfigure(second, `addresses: [203.0.113.128/25]`, ranges.ReasonOverlap, "Class public")
		reconfigure(first, usual, driver.ReasonAccepted)
		foreignPool("198.51.100.5-198.51.100.9")
		reconfigure(second, `{addresses: [198.51.100.0/24], metallb: {}}`, ranges.ReasonOverlap, "pool old has 198.51.100.5-198.51.100.9")
		Expect(configuration()).NotTo(ContainSubstring("range-a-second"))
		k.Shell("delete", "ipaddresspool", "old", "-n", controlplane.MetalLBNamespace)
		k.Await(second, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
	})

	It("takes no IP from a Service, whatever is done to it", func() {
		class := accepted(Class(Public).Ranged(`{addresses: [203.0.113.0/24], metallb: {}}`))
		claimed(Claim(ns, "web"), ip1)
		service := attached(Service(ns, "web").Using("web"), ip1)
		version := service.ResourceVersion

		reconfigure(class, `{addresses: [203.0.113.0/24], metalb: {}}`, driver.ReasonInvalidParameters, `unknown field "metalb"`)
		reconfigure(class, `{addresses: [203.0.113.0/33], metallb: {}}`, driver.ReasonInvalidParameters, "addresses[0]")
		reconfigure(class, `{addresses: [203.0.113.0/24]}`, ranges.ReasonServicesAttached, ns+"/web")
		reconfigure(class, `{addresses: [198.51.100.0/24], metallb: {}}`, driver.ReasonAccepted)
		Expect(configuration()).To(HavePrefix("IPAddressPool range-public 198.51.100.0/24 203.0.113.1/32\n"))
		// MetalLB has taken in the last pool once it serves an IP of it.
		claimed(Claim(ns, "later"), "198.51.100.1")
		attached(Service(ns, "later").Using("later"), "198.51.100.1")
		k.ForceDelete(class)
		rangeDriver.stop()
		rangeDriver = startDriver(false)
		tenant.Delete(Service(ns, "later").Obj)
		k.Await(Address("198.51.100.1").Obj, AttachedTo(nil))
		Expect(configuration()).To(ContainSubstring("203.0.113.1/32"))
		k.Check(service, HaveField("ObjectMeta.ResourceVersion", version))
	})

	It("that drops MetalLB under a Service says so, also while MetalLB refuses its pool", func() {
		class := accepted(Class(Public).Ranged(usual))
		claimed(Claim(ns, "web"), ip1)
		attached(Service(ns, "web").Using("web"), ip1)
		refusal := rangeDriver.tap.Always(wiretap.Is("update ipaddresspools"), wiretap.Forbid)
		defer refusal.End()
		k.Create(Address("198.51.100.7").Obj)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonBackendUnusable))
		reconfigure(class, `addresses: [203.0.113.0/24]`, ranges.ReasonServicesAttached)
	})

	It("says so when MetalLB refuses its pool", func() {
		refusal := rangeDriver.tap.Always(wiretap.Is("create ipaddresspools"), wiretap.Forbid)
		class := Class(Public).Ranged(usual).Obj
		k.Create(class)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonBackendUnusable, "forbidden"))
		refusal.End()
		k.Edit(class, func() { class.Labels = map[string]string{"try": "again"} })
		k.Await(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
	})
})
