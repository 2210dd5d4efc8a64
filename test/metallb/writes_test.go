package metallb_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// A flow sets its scene, and returns what sets it off and what waits for its end.
type flow = func() (trigger, await func())

// awaitPools waits for the driver to have no pool, or some. It is quicker than configuration.
func awaitPools(matcher OmegaMatcher) {
	GinkgoHelper()
	pools := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPoolList"}}
	Eventually(func() []unstructured.Unstructured {
		k.Must(k.Client.List(context.Background(), pools))
		return pools.Items
	}).Should(matcher)
}

func boundClaim(policy v1alpha1.ReclaimPolicy) *v1alpha1.IPAddressClaim {
	GinkgoHelper()
	accepted(Class(Public).Policy(policy).Ranged(usual))
	claim := claimed(Claim(ns, "web"), ip1)
	k.Await(Address(ip1).Obj, InPhase(v1alpha1.AddressBound))
	return claim
}

var _ = DescribeTable("Every write point of the driver can fail, lose its reply, or be the last before a crash:", Label("sweep"), func(f flow) {
	// A count of the capacity would be a write that comes by the clock, in some plays and not in others.
	rangeDriver.stop()
	rangeDriver.settings.CapacityInterval = time.Hour
	rangeDriver.start(false)
	Sweep{
		Tap: rangeDriver.tap, Stop: func() { rangeDriver.stop() }, Start: func() { rangeDriver.start(false) },
		Prepare: func() (func(), func() string) {
			trigger, await := f()
			return trigger, func() string {
				await()
				core.Settle()
				return k.DriverState() + configuration()
			}
		},
		Clear: func() {
			k.WipeUntilEmpty()
			awaitPools(BeEmpty())
		},
	}.Run()
},
	Entry("accepting a class", func() (trigger, await func()) {
		class := Class(Public).Ranged(usual).Obj
		return func() { k.Create(class) }, func() { k.Await(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted)) }
	}),
	Entry("editing a class", func() (trigger, await func()) {
		class := accepted(Class(Public).Ranged(usual))
		edit := func() {
			ClassBuilder{Obj: class}.Ranged(`{addresses: [192.0.2.0/24], metallb: {advertise: BGP, loadBalancerClass: example.com/lb}}`)
		}
		return func() { k.Edit(class, edit) }, func() { k.Await(class, HaveField("Status.LoadBalancerClass", "example.com/lb")) }
	}),
	Entry("deleting a class", func() (trigger, await func()) {
		class := accepted(Class(Public).Ranged(usual))
		return func() { k.Delete(class) }, func() { awaitPools(BeEmpty()) }
	}),
	Entry("provisioning a Dual claim", func() (trigger, await func()) {
		accepted(Class(Public).Ranged(usual))
		claim := Claim(ns, "web").Family(v1alpha1.FamilyDual).Obj
		return func() { tenant.Create(claim) }, func() { k.Await(claim, BoundWith(ipv6, ip1)) }
	}),
	Entry("attaching a hand-made address", func() (trigger, await func()) {
		const ip = "198.51.100.7"
		accepted(Class(Public).Ranged(usual))
		address, service := Address(ip).Obj, Service(ns, "web").Using("web").Obj
		k.Create(address)
		k.Await(address, Unclaimed())
		claimed(Claim(ns, "web"), ip)
		Eventually(configuration).Should(ContainSubstring(ip))
		return func() { tenant.Create(service) }, func() { k.Await(service, Shows(ip)) }
	}),
	Entry("moving an IP to a waiting Service", func() (trigger, await func()) {
		boundClaim(v1alpha1.ReclaimRetain)
		blue, green := attached(Service(ns, "blue").Using("web"), ip1), Service(ns, "green").Using("web").Obj
		tenant.Create(green)
		edit := func() { ServiceBuilder{Obj: blue}.Using("none") }
		return func() { tenant.Edit(blue, edit) }, func() { k.Await(green, Shows(ip1)) }
	}),
	Entry("attaching a PreferDualStack Service in a pool of one family", func() (trigger, await func()) {
		accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "web"), ip1)
		k.Await(Address(ip1).Obj, InPhase(v1alpha1.AddressBound))
		service := Service(ns, "web").Using("web").Families(prefer).Obj
		return func() { tenant.Create(service) }, func() { k.Await(service, Shows(ip1), Annotated("metallb.io/ip-allocated-from-pool", "range-public")) }
	}),
	Entry("passing a shared IP on", func() (trigger, await func()) {
		boundClaim(v1alpha1.ReclaimRetain)
		tcp := attached(onPort(Service(ns, "tcp").Using("web"), corev1.ProtocolTCP, 53, "dns"), ip1)
		udp := onPort(Service(ns, "udp").Using("web"), corev1.ProtocolUDP, 53, "dns").Obj
		tenant.Create(udp)
		k.Await(udp, Shows(ip1))
		check := keeps(udp, ip1)
		return func() { tenant.Delete(tcp) }, func() {
			k.Await(Address(ip1).Obj, AttachedTo(udp))
			check()
		}
	}),
	Entry("tearing down an attached address", func() (trigger, await func()) {
		claim := boundClaim(v1alpha1.ReclaimDelete)
		attached(Service(ns, "web").Using("web"), ip1)
		return func() { tenant.Delete(claim) }, func() { k.AwaitGone(Address(ip1).Obj) }
	}),
	Entry("reporting a conflict", func() (trigger, await func()) {
		boundClaim(v1alpha1.ReclaimRetain)
		return func() { stranger(ip1) }, func() { k.Await(Address(ip1).Obj, InPhase(v1alpha1.AddressConflict)) }
	}),
	Entry("clearing a conflict", func() (trigger, await func()) {
		boundClaim(v1alpha1.ReclaimRetain)
		thief := stranger(ip1)
		k.Await(Address(ip1).Obj, InPhase(v1alpha1.AddressConflict))
		return func() { k.Delete(thief) }, func() { k.Await(Address(ip1).Obj, InPhase(v1alpha1.AddressBound)) }
	}),
)
