package metallb_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("A class's capacity", inUse, func() {
	It("shows in its status, kubectl get and usage, and a recount wakes nothing", func() {
		class := accepted(Class(Public).ReleaseDelay("0s").Ranged(`{addresses: [198.51.100.64/26, "2001:db8::/64"], metallb: {}}`))
		hasIPv4 := func(total, free string) OmegaMatcher {
			return HaveField("Status.Capacity.IPv4", Equal(&v1alpha1.FamilyCapacity{Total: total, Free: free}))
		}
		Expect(class).To(And(hasIPv4("62", "62"), HaveField("Status.Capacity.IPv6.Total", "18446744073709551615")))

		web := claimed(Claim(ns, "web"), "198.51.100.65")
		k.Await(class, hasIPv4("62", "61"))
		Expect(k.Shell("get", "ipclass")).To(MatchRegexp(`FREE-IPV4 +FREE-IPV6.*\npublic .* 61 +18446744073709551615 `))
		Expect(ipaddr("usage public").Output).To(MatchRegexp(`public +IPv4 +0 +1 .* \[\.{20}\] 2% of 62\npublic +IPv6 .* 0%`))

		rangeDriver.tap.Forget()
		since := class.DeepCopy()
		for i := range 20 {
			tenant.Create(Claim(ns, fmt.Sprint("burst-", i)).Obj)
		}
		tenant.Delete(web)
		k.Await(class, hasIPv4("62", "42"))
		Expect(len(k.StoredSince(since))).To(BeNumerically("<=", 5))
		Expect(rangeDriver.tap.Requests(wiretap.Is("list ipaddresspools"))).To(BeEmpty())

		k.Create(Address("192.0.2.7").Obj)
		k.Await(class, hasIPv4("63", "43"))
	})

	It("leaves out the ends of each CIDR, which the class and a waiting claim are told", func() {
		skipped := []string{"198.51.100.4, 198.51.100.7, 198.51.100.8, 198.51.100.11", "FIRST-LAST"}
		class := accepted(Class(Public).Ranged(`addresses: [198.51.100.4/30, 198.51.100.8/30]`))
		k.Check(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted, skipped...))
		for i, ip := range []string{"5", "6", "9", "10"} {
			claimed(Claim(ns, fmt.Sprint("c", i)), "198.51.100."+ip)
		}
		fifth := Claim(ns, "fifth").Obj
		tenant.Create(fifth)
		k.AwaitWarning(fifth, ranges.ReasonRangeExhausted, skipped...)
		reconfigure(class, `addresses: [198.51.100.4-198.51.100.11]`, driver.ReasonAccepted)
		k.Await(fifth, BoundWith("198.51.100.4"))
	})
})
