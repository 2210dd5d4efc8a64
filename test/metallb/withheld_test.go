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
)

func withExternalIP(namespace, ip string) *corev1.Service {
	service := Service(namespace, "external").ClusterIP().Obj
	service.Spec.ExternalIPs = []string{ip}
	return service
}

var _ = Describe("An IP that is in use without a claim", inUse, func() {
	It("is skipped until it is free", func() {
		external := withExternalIP(ns, ip1)
		k.Create(external)
		node(ip2)
		accepted(Class(Public).Ranged(`{addresses: [203.0.113.1-203.0.113.3], metallb: {}}`))
		attached(Service(ns, "web").Annotated(v1alpha1.ServiceClassAnnotation, Public), ip3)
		late := Claim(ns, "late").Obj
		tenant.Create(late)
		k.AwaitWarning(late, ranges.ReasonRangeExhausted)
		k.Delete(external)
		k.Await(late, BoundWith(ip1))
	})

	It("is a clash for a Bound address, which stays Bound and attached, unless the holder's namespace uses it", func() {
		accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "web"), ip1)
		service, address := attached(Service(ns, "web").Using("web"), ip1), Address(ip1).Obj
		k.Await(address, InPhase(v1alpha1.AddressBound))
		since := address.DeepCopy()
		k.Create(withExternalIP(ns, ip1))
		k.Await(address, Says(v1alpha1.ConditionWithheld, ranges.ReasonInUse), lacks(v1alpha1.ConditionClash))
		Expect(ipaddr("audit")).To(exits(0))

		foreign := withExternalIP(k.Namespace(), ip1)
		k.Create(foreign)
		k.Await(address, Says(v1alpha1.ConditionClash, ranges.ReasonInUse, foreign.Namespace+"/external"))
		Expect(ipaddr("audit")).To(exits(3, "Clash: ipaddr/ip-203-0-113-1", "service/external -n "+foreign.Namespace))
		k.Delete(foreign)
		k.Await(address, lacks(v1alpha1.ConditionClash))

		node(ip1)
		k.Await(address, Says(v1alpha1.ConditionClash, ranges.ReasonInUse, "Node worker"))
		k.Edit(address, func() { address.Annotations[v1alpha1.AllowInUseAnnotation] = "true" })
		k.Await(address, lacks(v1alpha1.ConditionClash), lacks(v1alpha1.ConditionWithheld))
		Expect(k.StoredSince(since)).To(HaveEach(And(InPhase(v1alpha1.AddressBound), AttachedTo(service))))
	})

	It("does not pass from its last holder, who still uses it, to a waiting claim", func() {
		accepted(Class(Public).ReleaseDelay("0s").Ranged(`addresses: [203.0.113.1]`))
		first, address := claimed(Claim(ns, "first"), ip1), Address(ip1).Obj
		external, next := withExternalIP(ns, ip1), Claim(k.Namespace(), "next").Obj
		k.Create(external, next)
		k.Await(address, Says(v1alpha1.ConditionWithheld, ranges.ReasonInUse))
		tenant.Delete(first)
		k.Await(address, Unclaimed())
		k.AwaitWarning(next, ranges.ReasonRangeExhausted)
		k.Check(next, Lists())
		k.Delete(external)
		k.Await(next, BoundWith(ip1))
	})
})

var _ = Describe("An address whose IP leaves the ranges", inUse, func() {
	DescribeTable("stays with its claim, and never goes to another,", func(parameters string) {
		class := accepted(Class(Public).ReleaseDelay("0s").Ranged(`{addresses: [203.0.113.1-203.0.113.2], metallb: {}}`))
		first, carved := claimed(Claim(ns, "first"), ip1), Address(ip1).Obj
		service := attached(Service(ns, "web").Using("first"), ip1)
		claimed(Claim(ns, "second"), ip2)
		waiting := Claim(ns, "waiting").Obj
		tenant.Create(waiting)
		reconfigure(class, parameters, driver.ReasonAccepted)
		k.Await(carved, Says(v1alpha1.ConditionWithheld, v1alpha1.ReasonOutsideRanges), InPhase(v1alpha1.AddressBound))
		k.Check(service, Shows(ip1))

		tenant.Delete(first)
		k.AwaitGone(carved)
		k.Check(waiting, Lists(), InPhase(v1alpha1.ClaimPending))
	},
		Entry("when it is excluded", `{addresses: [203.0.113.1-203.0.113.2], exclude: [203.0.113.1], metallb: {}}`),
		Entry("when it is cut off", `{addresses: [203.0.113.2], metallb: {}}`),
	)

	It("stays if an admin has added it, and while the class has a typo", func() {
		class := accepted(Class(Public).ReleaseDelay("0s").Ranged(`addresses: [203.0.113.1-203.0.113.2]`))
		added, carved := Address(ip1).Obj, Address(ip2).Obj
		for _, claim := range []*v1alpha1.IPAddressClaim{claimed(Claim(ns, "a"), ip1), claimed(Claim(ns, "b"), ip2)} {
			tenant.Delete(claim)
		}
		Eventually(ipaddr).WithArguments("add --class public " + ip1 + " 198.51.100.7").Should(exits(0))
		k.Await(carved, Unclaimed())
		reconfigure(class, `addresses: [typo]`, driver.ReasonInvalidParameters)
		k.Check(carved, Unclaimed(), Not(Terminating()))

		rangeDriver.stop()
		k.Edit(class, func() { ClassBuilder{Obj: class}.Ranged(`addresses: []`) })
		rangeDriver.start(false)
		k.AwaitGone(carved)
		k.Check(added, Unclaimed(), lacks(v1alpha1.ConditionWithheld))
		k.Check(Address("198.51.100.7").Obj, Unclaimed(), lacks(v1alpha1.ConditionWithheld))
	})
})
