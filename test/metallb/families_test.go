package metallb_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

const prefer = corev1.IPFamilyPolicyPreferDualStack

func setPolicy(service *corev1.Service, policy corev1.IPFamilyPolicy) {
	GinkgoHelper()
	tenant.Edit(service, func() { service.Spec.IPFamilyPolicy = &policy })
}

var _ = Describe("A PreferDualStack Service", inUse, func() {
	const onlyIPv6 = `{addresses: ["2001:db8::/64"], metallb: {}}`
	four, six := corev1.IPv4Protocol, corev1.IPv6Protocol
	auto := func() ServiceBuilder { return Service(ns, "web").Annotated(v1alpha1.ServiceClassAnnotation, Public) }

	DescribeTable("gets the families of its class, and can be detached,", func(parameters string, first corev1.IPFamily, ips ...string) {
		accepted(Class(Public).Ranged(parameters))
		service := attached(auto().Families(prefer, first), ips...)
		k.Await(Claim(ns, "web").Obj, InPhase(v1alpha1.ClaimBound))
		k.Await(service, Annotated("metallb.io/ip-allocated-from-pool", "range-public"))
		Expect(k.Events(service, corev1.EventTypeWarning, driver.ReasonAttachFailed)).To(BeEmpty())
		tenant.Edit(service, func() { service.Annotations = map[string]string{v1alpha1.ServiceAutoClaimAnnotation: "false"} })
		k.Await(Address(ips[0]).Obj, AttachedTo(nil))
		k.Check(service, Shows())
	},
		Entry("with both", usual, four, ip1, ipv6),
		Entry("with its first", onlyIPv4, four, ip1),
		Entry("with its second, IPv4", onlyIPv4, six, ip1),
		Entry("with its second, IPv6", onlyIPv6, four, ipv6),
	)

	DescribeTable("that is older than its class gets the families of that", func(parameters string, ips ...string) {
		service := auto().Families(prefer, six).Obj
		tenant.Create(service)
		k.Await(Claim(ns, "web").Obj, HaveField("Spec.Family", v1alpha1.FamilyIPv6))
		k.Create(Class(Public).Ranged(parameters).Obj)
		k.Await(service, Shows(ips...))
	}, Entry("with both", usual, ip1, ipv6), Entry("with its second", onlyIPv4, ip1))

	It("gets the one IP of a Dual claim whose class has one family", func() {
		accepted(Class(Public).Ranged(onlyIPv4))
		tenant.Create(Claim(ns, "web").Family(v1alpha1.FamilyDual).Obj)
		attached(Service(ns, "web").Using("web").Families(prefer), ip1)
	})

	DescribeTable("keeps its IP when it turns so", func(parameters string, family v1alpha1.Family, ips ...string) {
		accepted(Class(Public).Ranged(parameters))
		builder := auto()
		if family != "" {
			tenant.Create(Claim(ns, "web").Family(family).Obj)
			builder.Using("web")
		}
		service := attached(builder, ip1)
		check := keeps(service, ip1)
		setPolicy(service, prefer)
		k.Await(service, Shows(ips...))
		awaitMetalLB()
		check()
	},
		Entry("with a Dual claim", usual, v1alpha1.FamilyDual, ip1, ipv6),
		Entry("in a pool of one family", onlyIPv4, v1alpha1.FamilyIPv4, ip1),
		Entry("with an auto-claim, which widens", usual, v1alpha1.Family(""), ip1, ipv6),
	)

	Context("with a Dual claim and its own pin of one IP", func() {
		var service *corev1.Service
		unpin := func() { tenant.Edit(service, func() { service.Spec.LoadBalancerIP = "" }) }

		BeforeEach(func() {
			accepted(Class(Public).Ranged(usual))
			claimed(Claim(ns, "web").Family(v1alpha1.FamilyDual), ipv6, ip1)
			builder := Service(ns, "web").Using("web")
			builder.Obj.Spec.LoadBalancerIP = ip1
			service = attached(builder, ip1)
		})

		It("keeps its IP if the pin goes first", func() {
			check := keeps(service, ip1)
			unpin()
			setPolicy(service, prefer)
			k.Await(service, Shows(ip1, ipv6))
			check()
		})

		It("is told to remove the pin, and then gets both IPs", func() {
			setPolicy(service, prefer)
			k.AwaitWarning(service, driver.ReasonAttachFailed, "spec.loadBalancerIP", "remove that")
			unpin()
			k.Await(service, Shows(ip1, ipv6))
		})
	})

	It("keeps its IP for as long as its auto-claim takes to widen, and meanwhile neither gets nor disturbs another's", func() {
		accepted(Class(Public).Ranged(`{addresses: [203.0.113.0/24, "2001:db8::1-2001:db8::9"], metallb: {}}`))
		service := attached(auto(), ip1)
		claimed(Claim(ns, "dual").Family(v1alpha1.FamilyDual), ipv6, ip2)
		neighbour := attached(Service(ns, "dual").Using("dual"), ip2)
		since, check, checkNeighbour := service.DeepCopy(), keeps(service, ip1), keeps(neighbour, ip2)
		failure := rangeDriver.tap.Always(wiretap.Is("create ipaddresses").Containing("2001:db8"), wiretap.Fail)
		setPolicy(service, prefer)
		k.Await(Claim(ns, "web").Obj, InPhase(v1alpha1.ClaimLost))
		awaitMetalLB()

		By("having the neighbour ask for the IP that MetalLB has in mind for it")
		setPolicy(neighbour, prefer)
		k.AwaitWarning(neighbour, "AllocationFailed")
		failure.End()
		k.Await(service, Shows(ip1, "2001:db8::2"))
		k.Await(neighbour, Shows(ip2, ipv6))
		check()
		checkNeighbour()
		Expect(k.StoredSince(since)).To(HaveEach(Or(Shows(ip1), Shows(ip1, "2001:db8::2"))))
	})

	DescribeTable("leaves no Service waiting whose IP MetalLB had in mind for it", func(finish func(*corev1.Service, *wiretap.Rule)) {
		accepted(Class(Public).Ranged(`{addresses: [203.0.113.0/24, "2001:db8::1-2001:db8::9"], metallb: {}}`))
		service := attached(auto(), ip1)
		claimed(Claim(ns, "idle").Family(v1alpha1.FamilyIPv6), ipv6)
		failure := rangeDriver.tap.Always(wiretap.Is("create ipaddresses").Containing("2001:db8"), wiretap.Fail)
		setPolicy(service, prefer)
		Eventually(k.Events).WithArguments(service, corev1.EventTypeNormal, "IPAllocated").Should(ContainElement(ContainSubstring(ipv6)))

		owner := Service(ns, "owner").Using("idle").Families(corev1.IPFamilyPolicySingleStack, six).Obj
		tenant.Create(owner)
		k.AwaitWarning(owner, "AllocationFailed", ns+"/web")
		finish(service, failure)
		k.Await(owner, Shows(ipv6))

		tenant.Edit(owner, func() { owner.Spec.Type = corev1.ServiceTypeClusterIP })
		k.Await(owner, HaveField("ObjectMeta.Annotations", Not(HaveKey(HavePrefix("range.drivers.")))))
	},
		Entry("once it has its own", func(_ *corev1.Service, failure *wiretap.Rule) { failure.End() }),
		Entry("once it is SingleStack again", func(service *corev1.Service, _ *wiretap.Rule) {
			setPolicy(service, corev1.IPFamilyPolicySingleStack)
		}),
	)

	It("keeps its IP when its class gets a second family, and its auto-claim widens", func() {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		service := attached(auto().Families(prefer), ip1)
		check := keeps(service, ip1)
		reconfigure(class, usual, driver.ReasonAccepted)
		k.Await(service, Shows(ip1, ipv6))
		check()
	})

	It("with a claim that would not widen keeps its class from getting a second family", func() {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "web"), ip1)
		service := attached(Service(ns, "web").Using("web").Families(prefer), ip1)
		reconfigure(class, usual, ranges.ReasonServicesAttached, ns+"/web", "SingleStack")
		Expect(configuration()).NotTo(ContainSubstring("2001:db8"))
		k.Check(service, Shows(ip1))
	})

	It("keeps its IP when an admin adds one address of a second family by hand, which its auto-claim gets", func() {
		accepted(Class(Public).Ranged(onlyIPv4))
		service := attached(auto().Families(prefer), ip1)
		check := keeps(service, ip1)
		failure := rangeDriver.tap.Always(wiretap.Is("update ipaddresspools"), wiretap.Fail)
		address, claim := Address(ipv6).Obj, Claim(ns, "web").Obj
		k.Create(address)
		tenant.Edit(claim, func() { claim.Spec.Family = v1alpha1.FamilyDual })
		k.AwaitWarning(service, driver.ReasonAttachFailed, "has not accepted")
		failure.End()
		k.Await(service, Shows(ip1, ipv6))
		check()
	})

	It("with a claim that would not widen is named when a hand-made address brings a second family", func() {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "web"), ip1)
		attached(Service(ns, "web").Using("web").Families(prefer), ip1)
		k.Create(Address(ipv6).Obj)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonServicesAttached, ns+"/web"))
	})

	DescribeTable("keeps its class from getting a second family whose one address is", func(takeIt func()) {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		service := attached(auto().Families(prefer), ip1)
		check := keeps(service, ip1)
		takeIt()
		k.Await(Claim(ns, "other").Obj, BoundWith(ipv6))
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonServicesAttached, ns+"/web"))
		Expect(configuration()).NotTo(ContainSubstring("2001:db8"))
		check()
	},
		Entry("made for another claim", func() {
			other := Claim(ns, "other").Family(v1alpha1.FamilyIPv6).Obj
			tenant.Create(other)
			k.Create(Address(ipv6).BoundTo(other).Obj)
		}),
		Entry("awaited by another claim", func() {
			other := Claim(ns, "other").Family(v1alpha1.FamilyIPv6).Obj
			tenant.Create(other)
			k.AwaitWarning(other, ranges.ReasonRangeExhausted)
			k.Create(Address(ipv6).Obj)
		}),
	)

	DescribeTable("keeps its class from getting a second family whose one IP is in use without a claim:", func(use, add func()) {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		use()
		service := attached(auto().Families(prefer), ip1)
		check := keeps(service, ip1)
		add()
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonServicesAttached, ns+"/web"))
		Expect(configuration()).NotTo(ContainSubstring("2001:db8"))
		check()
	},
		Entry("a range, by a Node", func() { node(ipv6) }, func() {
			k.Shell("patch", "ipclass", Public, "--type=merge", "-p", `{"spec": {"parameters": {"addresses": ["203.0.113.0/24", "2001:db8::1"]}}}`)
		}),
		Entry("an address, by a Service", func() { k.Create(withExternalIP(ns, ipv6)) }, func() { k.Create(Address(ipv6).Obj) }),
	)

	It("gets a second family whose one address is in use, if the admin allows that", func() {
		accepted(Class(Public).Ranged(onlyIPv4))
		node(ipv6)
		service := attached(auto().Families(prefer), ip1)
		check := keeps(service, ip1)
		address := Address(ipv6).Obj
		address.Annotations = map[string]string{v1alpha1.AllowInUseAnnotation: "true"}
		k.Create(address)
		k.Await(service, Shows(ip1, ipv6))
		check()
	})

	It("whose Dual claim now names a missing class keeps its old class from getting a second family", func() {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		claim := Claim(ns, "web").Family(v1alpha1.FamilyDual).Obj
		tenant.Create(claim)
		service := attached(Service(ns, "web").Using("web").Families(prefer), ip1)
		check := keeps(service, ip1)
		tenant.Edit(claim, func() { claim.Spec.ClassName = "typo" })
		k.Await(claim, Says(v1alpha1.ConditionClassResolved, v1alpha1.ReasonClassNotFound))
		awaitMetalLB()
		reconfigure(class, usual, ranges.ReasonServicesAttached, ns+"/web")
		check()
	})

	It("with a claim that would not widen keeps its IP when the admin's own pool gets a second family", func() {
		foreignPool("203.0.113.0/24")
		patchPool("old", closePool)
		class := accepted(Class(Public).Ranged(`metallb: {pool: old}`))
		claim := claimed(Claim(ns, "web"), ip1)
		service := attached(Service(ns, "web").Using("web").Families(prefer), ip1)
		check := keeps(service, ip1)

		By("adding an address that the pool lacks, which no Service can use yet")
		early := Address(ipv6).Obj
		k.Create(early)
		k.Await(early, Unclaimed())
		claimed(Claim(ns, "marker"), ip2)
		k.Await(class, HaveField("Status.Capacity.IPv4.Free", "252"))
		Expect(class.Status.Capacity.IPv6).To(BeNil())

		patchPool("old", `{"spec": {"addresses": ["203.0.113.0/24", "2001:db8::/64"]}}`)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonServicesAttached, ns+"/web", "SingleStack", "Do so soon"))

		tenant.Edit(claim, func() { claim.Spec.Family = v1alpha1.FamilyDual })
		k.Edit(class, func() { class.Labels = map[string]string{"try": "again"} })
		k.Await(service, Shows(ip1, ipv6))
		check()
	})

	DescribeTable("that MetalLB cannot serve gets a remedy that works:", func(parameters, remedy string, follow func(*corev1.Service), ips ...string) {
		class := accepted(Class(Public).Ranged(parameters))
		claimed(Claim(ns, "other").Family(v1alpha1.FamilyIPv6), ipv6)
		k.Await(class, HaveField("Status.Capacity.IPv6", WithTransform(func(c *v1alpha1.FamilyCapacity) bool { return c.Free != c.Total }, BeTrue())))
		claimed(Claim(ns, "web"), ip1)
		service := attached(Service(ns, "web").Using("web"), ip1)
		setPolicy(service, prefer)
		k.AwaitWarning(service, driver.ReasonAttachFailed, remedy)
		follow(service)
		k.Await(service, Shows(ips...))
		k.Await(Claim(ns, "web").Obj, InPhase(v1alpha1.ClaimBound))
	},
		Entry("a Dual claim", usual, "address: set the claim's spec.family to Dual", func(*corev1.Service) {
			claim := Claim(ns, "web").Obj
			tenant.Edit(claim, func() { claim.Spec.Family = v1alpha1.FamilyDual })
		}, ip1, "2001:db8::2"),
		Entry("SingleStack, if the other family has run out", `{addresses: [203.0.113.0/24, "2001:db8::1"], metallb: {}}`,
			"address: set the Service's ipFamilyPolicy to SingleStack", func(service *corev1.Service) {
				setPolicy(service, corev1.IPFamilyPolicySingleStack)
			}, ip1),
	)
})
