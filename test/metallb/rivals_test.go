package metallb_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("A class that is refused for an overlap never gets the range", inUse, func() {
	var owner, rival *v1alpha1.IPAddressClass
	BeforeEach(func() {
		// The rival is the older by its name, if not by the clock.
		rival = accepted(Class("a-rival").Ranged(`addresses: [192.0.2.0/24]`))
		owner = accepted(Class(Public).Ranged(`addresses: [203.0.113.0/24]`))
		reconfigure(rival, `addresses: [203.0.113.0/25]`, ranges.ReasonOverlap)
	})

	It("through a passing typo in the class that has it", func() {
		reconfigure(owner, `addresses: [203.0.113.0/33]`, driver.ReasonInvalidParameters)
		reconfigure(rival, `addresses: [203.0.113.0/26]`, ranges.ReasonOverlap, "Class public")
		reconfigure(owner, `addresses: [203.0.113.0/24]`, driver.ReasonAccepted)
	})

	It("when both are edited while the driver is away", func() {
		rangeDriver.stop()
		k.Edit(owner, func() { ClassBuilder{Obj: owner}.Ranged(`addresses: [203.0.113.0/24, 198.51.100.7]`) })
		k.Edit(rival, func() { ClassBuilder{Obj: rival}.Ranged(`addresses: [203.0.113.0/26]`) })
		rangeDriver.start(false)
		k.Await(owner, HaveField("Status.ObservedGeneration", owner.Generation), Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
		k.Await(rival, HaveField("Status.ObservedGeneration", rival.Generation), Says(v1alpha1.ConditionAccepted, ranges.ReasonOverlap))
	})

	It("until the class that has it is accepted with others", func() {
		reconfigure(owner, `addresses: [192.0.2.0/25]`, ranges.ReasonOverlap, "Class a-rival")
		reconfigure(owner, `addresses: [203.0.113.128/25]`, driver.ReasonAccepted)
		k.Await(rival, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
	})
})
