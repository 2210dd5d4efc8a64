package metallb_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("Allocation", func() {
	creation := wiretap.Is("create ipaddresses")
	addresses := func() string { return k.Shell("get", "ipaddr", "-o", "name") }

	It("skips the network, the broadcast, exclusions, recorded IPs and shown ones, but not a mere pin", func() {
		stranger("192.0.2.3")
		k.Create(Address("192.0.2.2").Name("odd-name").Class("other").Obj, Service(ns, "pin").Annotated(metallb.PinAnnotation, "192.0.2.4").Obj)
		accepted(Class(Public).Ranged(`{addresses: [192.0.2.0/29, "198.51.100.255 - 198.51.100.255"], exclude: [192.0.2.1, 192.0.2.5]}`))
		for i, ip := range []string{"192.0.2.4", "192.0.2.6", "198.51.100.255"} {
			claimed(Claim(ns, fmt.Sprint("claim-", i)), ip)
		}
		Expect(configuration()).To(BeEmpty())
	})

	It("serves waiting claims oldest first when a range grows", func() {
		class := accepted(Class(Public).Ranged(`addresses: [203.0.113.1]`))
		claimed(Claim(ns, "first"), ip1)
		older, younger := Claim(ns, "z-older").Obj, Claim(ns, "a-younger").Obj
		tenant.Create(older)
		Eventually(time.Now).Should(BeTemporally(">", older.CreationTimestamp.Add(time.Second)))
		tenant.Create(younger)
		k.AwaitWarning(younger, ranges.ReasonRangeExhausted)
		reconfigure(class, `addresses: [203.0.113.1-203.0.113.2]`, driver.ReasonAccepted)
		k.Await(older, BoundWith(ip2))
	})

	It("makes no substitute for addressName, and serves a Dual claim's other family once the named one exists", func() {
		accepted(Class(Public).Ranged(usual))
		named := Address("198.51.100.7").Obj
		single, dual := Claim(ns, "single").Naming("missing").Obj, Claim(ns, "dual").Naming(named.Name).Family(v1alpha1.FamilyDual).Obj
		k.Create(single, dual)
		k.Await(dual, Stamped(ranges.Name))
		claimed(Claim(ns, "later"), ip1)
		k.Create(named)
		k.Await(dual, BoundWith("198.51.100.7", ipv6))
		Expect(strings.Fields(addresses())).To(HaveLen(3))
	})

	DescribeTable("gives a claim one address", func(trouble func() (end func())) {
		accepted(Class(Public).Ranged(usual))
		end := trouble()
		claim := Claim(ns, "web").Obj
		tenant.Create(claim)
		Eventually(rangeDriver.tap.Requests).WithArguments(creation).ShouldNot(BeEmpty())
		claimed(Claim(ns, "later"), ip2)
		end()
		k.Await(claim, BoundWith(ip1))
		Expect(strings.Fields(addresses())).To(HaveLen(2))
	},
		Entry("when the reply is lost and its caches lag", func() func() {
			rangeDriver.tap.Hold(wiretap.Addresses)
			rangeDriver.tap.Once(creation, wiretap.LoseReply)
			return func() { rangeDriver.tap.Release(wiretap.Addresses) }
		}),
		Entry("when the creation fails for a while", func() func() {
			return rangeDriver.tap.Always(creation.Containing(`"web"`), wiretap.Fail).End
		}),
	)

	It("gives up an IP that came into use while its creation was refused", func() {
		accepted(Class(Public).Ranged(usual))
		refusal, claim := rangeDriver.tap.Always(creation.Containing(ip1), wiretap.Forbid), Claim(ns, "web").Obj
		defer refusal.End()
		tenant.Create(claim)
		k.AwaitWarning(claim, driver.ReasonProvisioningFailed, "refuses")
		stranger(ip1)
		k.Await(claim, BoundWith(ip2))
	})

	It("steps over an IP that its cache does not know to be taken", func() {
		accepted(Class(Public).Ranged(usual))
		rangeDriver.tap.Hold(wiretap.Addresses)
		defer rangeDriver.tap.Release(wiretap.Addresses)
		k.Create(Address(ip1).Class("other").Obj)
		claimed(Claim(ns, "web"), ip2)
	})

	It("does not provision again for what the last leader made, and its own cache lacks", func() {
		rangeDriver.stop()
		leader := startDriver(true)
		defer leader.stop()
		class := accepted(Class(Public).Ranged(`addresses: [203.0.113.2]`))
		rangeDriver = startDriver(true)
		Eventually(rangeDriver.tap.Requests).WithArguments(wiretap.Is("get leases")).ShouldNot(BeEmpty())
		rangeDriver.tap.Hold(wiretap.Addresses)
		defer rangeDriver.tap.Release(wiretap.Addresses)

		// The core is kept from listing the address, so the claim still looks as if it lacked one.
		refusal := core.Tap.Always(wiretap.Is("update ipaddressclaims/status").Containing(ip2), wiretap.Fail)
		defer refusal.End()
		tenant.Create(Claim(ns, "web").Obj)
		Eventually(refusal.Hits).Should(BeNumerically(">", 0))
		leader.stop()
		reconfigure(class, `addresses: [203.0.113.1-203.0.113.3]`, driver.ReasonAccepted)
		claimed(Claim(ns, "later"), ip1)
		Expect(strings.Fields(addresses())).To(HaveLen(2))
	})

	It("tells a claim when its class is not accepted, or is being deleted", func() {
		class, claim := Class(Public).Ranged(`addresses: [nonsense]`).Obj, Claim(ns, "web").Obj
		k.Create(class, claim)
		k.AwaitWarning(claim, driver.ReasonProvisioningFailed, "has not accepted class public")
		reconfigure(class, usual, driver.ReasonAccepted)
		k.Await(claim, BoundWith(ip1))
		k.Delete(class)
		late := Claim(ns, "late").Obj
		tenant.Create(late)
		k.AwaitWarning(late, driver.ReasonProvisioningFailed, "is being deleted")
	})
})
