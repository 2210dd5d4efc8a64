package metallb_test

import (
	"context"
	"maps"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("An attachment", func() {
	var class *v1alpha1.IPAddressClass
	var claim *v1alpha1.IPAddressClaim
	var address *v1alpha1.IPAddress
	BeforeEach(func() {
		class = accepted(Class(Public).Ranged(usual))
		claim, address = claimed(Claim(ns, "web"), ip1), Address(ip1).Obj
	})

	DescribeTable("ends, and associatedTo is cleared only once MetalLB has let go,", func(end func(*corev1.Service), phase v1alpha1.AddressPhase) {
		rangeDriver.stop()
		rangeDriver.settings.Workers = 1
		rangeDriver.start(false)
		service := attached(Service(ns, "web").Using("web"), ip1)
		k.Must(balancer.Signal(syscall.SIGSTOP))
		resume := func() { k.Must(balancer.Signal(syscall.SIGCONT)) }
		defer resume()
		end(service)
		k.Await(service, Annotated(metallb.PinAnnotation, ""))
		// The one worker has finished that reconcile once it has pinned another Service.
		claimed(Claim(ns, "later"), ip2)
		later := Service(ns, "later").Using("later").Obj
		tenant.Create(later)
		k.Await(later, Annotated(metallb.PinAnnotation, ip2))
		k.Check(address, AttachedTo(service))
		resume()
		k.Await(address, AttachedTo(nil), InPhase(phase))
		k.Check(service, Shows())
	},
		Entry("when the annotation is removed", func(service *corev1.Service) {
			tenant.Edit(service, func() { delete(service.Annotations, v1alpha1.ServiceClaimAnnotation) })
		}, v1alpha1.AddressBound),
		Entry("when the claim is deleted", func(*corev1.Service) { tenant.Delete(claim) }, v1alpha1.AddressReleased),
	)

	It("ends when the Service changes its type", func() {
		service := attached(Service(ns, "web").Using("web"), ip1)
		tenant.Edit(service, func() { ServiceBuilder{Obj: service}.ClusterIP() })
		k.Await(address, AttachedTo(nil))
		k.Check(service, Shows(), Annotated(metallb.PinAnnotation, ""))
		k.AwaitWarning(service, driver.ReasonAttachFailed, "change spec.type")
	})

	It("passes to the next Service in line, and changes no pool", func() {
		pools := k.Shell("get", "ipaddresspools", "-A", "-o=jsonpath={.items[*].metadata.generation}")
		first, second, third := attached(Service(ns, "z").Using("web"), ip1), Service(ns, "b").Using("web").Obj, Service(ns, "c").Using("web").Obj
		tenant.Create(second, third)
		k.AwaitWarning(third, driver.ReasonClaimInUse, "serves Service z")
		tenant.Delete(first)
		k.Await(second, Shows(ip1))
		k.Check(address, AttachedTo(second))
		k.Check(third, Shows())
		Expect(k.Shell("get", "ipaddresspools", "-A", "-o=jsonpath={.items[*].metadata.generation}")).To(Equal(pools))
	})

	It("lets two Services swap their claims, and comes back after a replace", func() {
		claimed(Claim(ns, "other"), ip2)
		a, b := attached(Service(ns, "a").Using("web"), ip1), attached(Service(ns, "b").Using("other"), ip2)
		tenant.Edit(a, func() { ServiceBuilder{Obj: a}.Using("other") })
		tenant.Edit(b, func() { b.Labels, b.Annotations = nil, map[string]string{v1alpha1.ServiceClaimAnnotation: "web"} })
		k.Await(a, Shows(ip2))
		k.Await(b, Shows(ip1))
	})

	It("of a Dual claim serves one Service, even if that needs one family", func() {
		claimed(Claim(ns, "dual").Family(v1alpha1.FamilyDual), ipv6, ip2)
		attached(Service(ns, "six").Using("dual").Families(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol), ipv6)
		four := Service(ns, "four").Using("dual").Obj
		tenant.Create(four)
		k.AwaitWarning(four, driver.ReasonClaimInUse, "serves Service six")
		k.Check(Address(ip2).Obj, AttachedTo(nil))
	})

	It("outlasts a wiped claim status, and a move of its address to another class", func() {
		service := attached(Service(ns, "web").Using("web"), ip1)
		version := service.ResourceVersion
		accepted(Class("other").Ranged(`{addresses: [192.0.2.0/24], metallb: {}}`))
		claimed(Claim(ns, "later"), ip2)
		core.Tap.Hold(wiretap.Claims)
		k.EditStatus(claim, func() { claim.Status = v1alpha1.IPAddressClaimStatus{} })
		k.Edit(address, func() { address.Spec.ClassName = "other" })
		defer core.Tap.Release(wiretap.Claims)
		k.AwaitWarning(service, ranges.ReasonForeignPool, "add it to exclude")
		attached(Service(ns, "later").Using("later"), ip2)
		k.Check(service, HaveField("ObjectMeta.ResourceVersion", version))
	})

	It("is left to the tenant in a class that only allocates, with each remedy in turn", func() {
		foreignPool("192.0.2.0/24")
		accepted(Class("plain").Ranged(`addresses: [192.0.2.0/24, "2001:db8:1::/64"]`))
		own := claimed(Claim(ns, "own").Class("plain").Family(v1alpha1.FamilyIPv6), "2001:db8:1::1")
		service := Service(ns, "own").Using("own").Annotated(metallb.PinAnnotation, "192.0.2.1").Obj
		tenant.Create(service)
		k.AwaitWarning(service, driver.ReasonAttachFailed, "spec.family to Dual")
		k.Await(service, Shows("192.0.2.1"))
		k.Create(Address("192.0.2.1").Class("plain").BoundTo(own).Obj)
		k.Await(own, Lists("192.0.2.1", "2001:db8:1::1"))
		k.AwaitWarning(service, driver.ReasonAttachFailed, "only allocates")
		k.Check(Address("192.0.2.1").Obj, AttachedTo(nil))
	})

	It("works for a hand-made address outside the ranges", func() {
		static := Address("198.51.100.7").Obj
		k.Create(static)
		k.Await(static, Unclaimed())
		claimed(Claim(ns, "static"), "198.51.100.7")
		attached(Service(ns, "static").Using("static"), "198.51.100.7")
		k.Check(static, WithFinalizers(v1alpha1.AddressFinalizer, ranges.Finalizer))
	})

	DescribeTable("that cannot work gets the remedy, and the Service is left as it is", func(change func(ServiceBuilder), remedy string) {
		service := Service(ns, "web").Using("web")
		change(service)
		k.Create(service.Obj)
		asked := maps.Clone(service.Obj.Annotations)
		k.AwaitWarning(service.Obj, driver.ReasonAttachFailed, remedy)
		k.Check(service.Obj, Shows(), HaveField("ObjectMeta.Annotations", asked), HaveField("ObjectMeta.Labels", BeEmpty()))
		k.Check(address, AttachedTo(nil))
	},
		Entry("a pin of its own", func(s ServiceBuilder) { s.Annotated(metallb.PinAnnotation, ip3) }, "annotation metallb.io/loadBalancerIPs"),
		Entry("an old-style pin", func(s ServiceBuilder) { s.Obj.Spec.LoadBalancerIP = ip3 }, "spec.loadBalancerIP"),
		Entry("a pool", func(s ServiceBuilder) { s.Annotated("metallb.universe.tf/address-pool", "old") }, "remove the annotation"),
		Entry("two families", func(s ServiceBuilder) { s.Families(corev1.IPFamilyPolicyPreferDualStack) }, "spec.family to Dual"),
		Entry("another load balancer", func(s ServiceBuilder) { s.Obj.Spec.LoadBalancerClass = new("example.com/x") }, "again without one"),
	)

	It("waits while a stranger shows the IP, and outlasts one that comes later", func() {
		thief, service := stranger(ip1), Service(ns, "web").Using("web").Obj
		k.Await(address, InPhase(v1alpha1.AddressConflict))
		tenant.Create(service)
		k.AwaitWarning(service, driver.ReasonAttachFailed, "Another Service shows the IP")
		k.Show(thief)
		k.Await(service, Shows(ip1))
		k.Await(address, InPhase(v1alpha1.AddressBound))
		k.Show(thief, ip1)
		k.Await(address, InPhase(v1alpha1.AddressConflict), AttachedTo(service))
		k.Check(service, Shows(ip1))
	})

	It("is not to be had by a pin, or by a forged label, even past the policies", func() {
		plain, forger := Service(ns, "plain").Annotated(metallb.PinAnnotation, ip1).Obj, Service(ns, "forger").Annotated(metallb.PinAnnotation, ip1).Obj
		forger.Labels = map[string]string{metallb.GateLabel: Public}
		k.Create(plain, forger)
		k.AwaitWarning(plain, "AllocationFailed")
		k.Await(forger, Shows(), HaveField("ObjectMeta.Labels", BeEmpty()), Annotated(metallb.PinAnnotation, ip1))
		k.Check(plain, Shows())
		k.Await(address, InPhase(v1alpha1.AddressBound))
	})

	It("is none of our business in another driver's class, for which adopt gives no advice on pools", func() {
		foreignPool("198.51.100.0/24")
		service := Service(ns, "legacy").Annotated(poolKey, "old").Obj
		k.Create(Class("theirs").Obj, service)
		k.Await(service, Shows("198.51.100.0"))
		Expect(ipaddr("adopt service/legacy --class theirs -n " + ns)).To(And(exits(0), Not(HaveField("Output", ContainSubstring("pool")))))
	})

	It("adopts an IP of another pool with no gap, leaves its pin, and takes over once that pool lets go", func(ctx context.Context) {
		const old = "198.51.100.7"
		foreignPool("198.51.100.0/24")
		service := Service(ns, "legacy").Annotated(metallb.PinAnnotation, old).Obj
		tenant.Create(service)
		k.Await(service, Shows(old))
		var output strings.Builder
		Expect(cli.Run(ctx, "", []string{"adopt", "service/legacy", "-n", ns, "--class", class.Name, "--kubeconfig", k.Kubeconfig},
			genericiooptions.IOStreams{Out: &output, ErrOut: &output}, metallb.AdoptionAdvice)).To(BeZero(), output.String())
		Expect(output.String()).To(ContainSubstring("pool old covers " + old))
		k.AwaitWarning(service, ranges.ReasonForeignPool, "pool old covers "+old)
		k.Await(Address(old).Obj, AttachedTo(service), InPhase(v1alpha1.AddressBound))
		Expect(k.Events(service, corev1.EventTypeNormal, "IPAllocated")).To(HaveLen(1), "MetalLB never took it off")

		tenant.Edit(service, func() { delete(service.Annotations, v1alpha1.ServiceClaimAnnotation) })
		k.AwaitWarning(service, ranges.ReasonForeignPool, "cannot be detached")
		tenant.Edit(service, func() { ServiceBuilder{Obj: service}.Using("legacy") })
		k.Shell("delete", "ipaddresspool", "old", "-n", controlplane.MetalLBNamespace)
		k.Await(service, Shows(old), Annotated("metallb.io/ip-allocated-from-pool", "range-public"))
		tenant.Edit(service, func() { delete(service.Annotations, v1alpha1.ServiceClaimAnnotation) })
		k.Await(service, Shows(), Annotated(metallb.PinAnnotation, old))
	})
})
