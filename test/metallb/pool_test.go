package metallb_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

const closePool = `{"metadata": {"labels": {"` + metallb.PoolLabel + `": "public"}},
	"spec": {"autoAssign": false, "serviceAllocation": {"serviceSelectors": [{"matchLabels": {"` + metallb.GateLabel + `": "public"}}]}}}`

var _ = Describe("A class that names the admin's pool", inUse, func() {
	const named = `metallb: {pool: old}`

	DescribeTable("hands out nothing until that is closed, and then works like any other, with", func(spec, first, second string) {
		class, claim := Class(Public).Ranged(named).Obj, Claim(ns, "web").Obj
		k.Create(class, claim)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonPoolNotFound, "no IPAddressPool old"))
		metalLBObject("IPAddressPool", "old", spec)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonPoolNotClosed, "autoAssign: false", metallb.PoolLabel, "only Service selector"))
		k.AwaitWarning(claim, driver.ReasonProvisioningFailed, "has not accepted")
		patchPool("old", closePool)
		k.Await(claim, BoundWith(first))

		blue, green := attached(Service(ns, "blue").Using("web"), first), Service(ns, "green").Using("web").Annotated(poolKey, "old").Obj
		tenant.Create(green)
		tenant.Edit(blue, func() { delete(blue.Annotations, v1alpha1.ServiceClaimAnnotation) })
		k.Await(green, Shows(first))
		k.Check(blue, Shows())
		Expect(k.Events(green, corev1.EventTypeWarning, ranges.ReasonForeignPool)).To(BeEmpty())
		Expect(tenant.TryCreate(Service(ns, "thief").Annotated(metallb.PinAnnotation, second).Obj)).To(RefusedWith("cannot be pinned"))
		Expect(tenant.TryCreate(Service(ns, "thief").Annotated(poolKey, "old").Obj)).To(RefusedWith("cannot be asked for"))
		Expect(tenant.TryCreate(withExternalIP(ns, second))).To(RefusedWith("belongs to an IPAddressClass"))
		claimed(Claim(ns, "next"), second)
		Expect(rangeDriver.tap.Requests(func(r wiretap.Request) bool { return r.IsWrite() && strings.Contains(r.String(), "pools") })).To(BeEmpty())
		Expect(configuration()).NotTo(ContainSubstring("range-public"))
	},
		Entry("CIDRs", `{addresses: [203.0.113.0/28]}`, ip1, ip2),
		Entry("first-last, and avoidBuggyIPs", `{addresses: ["198.18.200.254 - 198.18.201.9"], avoidBuggyIPs: true}`, "198.18.200.254", "198.18.201.1"),
	)

	It("follows the pool's entries, stops when it is opened again, and never makes a pool of its own", func() {
		metalLBObject("IPAddressPool", "old", `{addresses: [203.0.113.1/32]}`)
		patchPool("old", closePool)
		class := accepted(Class(Public).Ranged(named))
		claimed(Claim(ns, "web"), ip1)
		service, waiting := attached(Service(ns, "web").Using("web"), ip1), Claim(ns, "waiting").Obj
		tenant.Create(waiting)
		k.AwaitWarning(waiting, ranges.ReasonRangeExhausted)
		patchPool("old", `{"spec": {"addresses": ["203.0.113.1-203.0.113.9"]}}`)
		k.Await(waiting, BoundWith(ip2))

		patchPool("old", `{"spec": {"serviceAllocation": {"serviceSelectors": [{"matchLabels": {"`+metallb.GateLabel+`": "public"}},
			{"matchLabels": {"a": "b"}}]}}}`)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonPoolNotClosed))
		k.Check(service, Shows(ip1))
		k.Shell("delete", "ipaddresspool", "old", "-n", controlplane.MetalLBNamespace)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonPoolNotFound))
		reconfigure(class, `metalb: {pool: old}`, driver.ReasonInvalidParameters)
		Expect(configuration()).To(BeEmpty())
	})

	It("cannot have another class's pool, nor give up its own under a Service", func() {
		foreignPool("192.0.2.0/24")
		class := accepted(Class(Public).Ranged(onlyIPv4))
		service := attached(Service(ns, "web").Annotated(v1alpha1.ServiceClassAnnotation, Public), ip1)
		reconfigure(class, named, ranges.ReasonServicesAttached, ns+"/web")
		k.Check(service, Shows(ip1))

		first, second := Class("first").Ranged(named).Obj, Class("second").Ranged(`metallb: {pool: range-public}`).Obj
		k.Create(first, second)
		k.Await(second, Says(v1alpha1.ConditionAccepted, driver.ReasonInvalidParameters, "own pool for class public"))
		k.Await(first, Says(v1alpha1.ConditionAccepted, ranges.ReasonPoolNotClosed))
		reconfigure(second, named, ranges.ReasonOverlap, "Class first")
	})
})
