package integration

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("Pre-bindings", func() {
	BeforeEach(func() { serve(Class(Public).Obj) })

	expectRefused := func(claim *v1alpha1.IPAddressClaim, address *v1alpha1.IPAddress, why string) {
		GinkgoHelper()
		ref := address.Spec.ClaimRef.DeepCopy()
		k.Await(address, InPhase(v1alpha1.AddressPending), Says(bound, "Pending", why))
		expectWarning(claim, v1alpha1.ReasonPreBindingRefused, address.Name, why)
		k.Check(address, HaveField("Spec.ClaimRef", ref))
		k.Check(claim, HaveField("Status.Addresses", Not(ContainElement(HaveField("Name", address.Name)))),
			HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("Refused "+address.Name)))))
	}

	It("completes one that a driver made by name [CLAIM-3]", func() {
		claim := pending(Claim(ns, "web"))
		address := Address(ip1).PreBoundTo(claim).Finalizer(driverFinalizer).Obj
		k.Create(address)
		k.Await(claim, BoundWith(ip1))
		k.Await(address, InPhase(v1alpha1.AddressBound), HeldBy(claim), WithFinalizers(driverFinalizer, v1alpha1.AddressFinalizer))
	})

	It("collects what a driver made with the UID [CLAIM-2]", func() {
		claim := pending(Claim(ns, "web").Family(v1alpha1.FamilyDual))
		k.Create(Address(ip1).BoundTo(claim).Obj, Address(ipv6).BoundTo(claim).Obj)
		k.Await(claim, BoundWith(ipv6, ip1))
	})

	It("prefers a pre-binding to a smaller free address [CLAIM-3]", func() {
		free, claim := available(Address(ip1)), Claim(ns, "web").Obj
		k.Create(Address(ip2).PreBoundTo(claim).Obj)
		mgr.Settle()
		k.Create(claim)
		k.Await(claim, BoundWith(ip2))
		k.Check(free, Unclaimed())
	})

	It("never collects the address of an earlier claim of the same name [CLAIM-2]", func() {
		address := released(Address(ip1))
		claim := pending(Claim(ns, address.Spec.ClaimRef.Name))
		mgr.Settle()
		k.Check(claim, Lists())
		k.Check(address, InPhase(v1alpha1.AddressReleased), Not(HeldBy(claim)))
	})

	DescribeTable("refuses a mismatch, and still binds a free address [CLAIM-3, CLAIM-5]", func(builder AddressBuilder, why string) {
		claim := pending(Claim(ns, "web"))
		k.Create(builder.PreBoundTo(claim).Obj)
		expectRefused(claim, builder.Obj, why)
		k.Create(Address(ip3).Obj)
		k.Await(claim, BoundWith(ip3))
	},
		Entry("another class", Address(ip1).Class("other"), `of class "other"`),
		Entry("another family", Address(ipv6), "it is IPv6"),
	)

	DescribeTable("refuses a second address of a family, and lets an admin delete it [CLAIM-4, CLAIM-5]",
		func(point func(AddressBuilder, *v1alpha1.IPAddressClaim) AddressBuilder) {
			claim, _ := pair(Claim(ns, "web"), Address(ip2))
			second := point(Address(ip1), claim).Obj
			k.Create(second)
			expectRefused(claim, second, "already holds the IPv4 address ip-203-0-113-2")
			k.Delete(second)
			k.AwaitGone(second)
			k.Await(claim, BoundWith(ip2), Not(Says(bound, v1alpha1.ReasonBound, "Refused")))
		},
		Entry("by name", AddressBuilder.PreBoundTo),
		Entry("with the UID", AddressBuilder.BoundTo),
	)

	It("refuses a substitute for the named address, even with the UID [CLAIM-4, CLAIM-14]", func() {
		claim := pending(Claim(ns, "web").Naming("ip-203-0-113-2"))
		substitute := Address(ip1).BoundTo(claim).Obj
		k.Create(substitute)
		expectRefused(claim, substitute, `asks for "ip-203-0-113-2"`)
	})

	It("refuses a twin, even with the UID [CLAIM-4, ADDR-6]", func() {
		_, first := pair(Claim(ns, "first"), Address(ip1))
		claim := pending(Claim(ns, "second"))
		twin := Address(ip1).Name("a-twin").BoundTo(claim).Obj
		k.Create(twin)
		expectRefused(claim, twin, first.Name)
	})

	It("keeps the associated one of two that arrive together [CLAIM-4]", func() {
		claim := pending(Claim(ns, "web"))
		mgr.Stop()
		older, announced := Address(ip1).BoundTo(claim).Obj, Address(ip2).BoundTo(claim).Obj
		k.Create(older, announced)
		k.EditStatus(announced, func() { AddressBuilder{Obj: announced}.AnnouncedIn(ns) })
		mgr.Start()
		k.Await(claim, BoundWith(ip2))
		expectRefused(claim, older, announced.Name)
	})

	It("judges a refused address again when the cause goes [CLAIM-5]", func() {
		claim := pending(Claim(ns, "web"))
		address := Address(ipv6).PreBoundTo(claim).Obj
		k.Create(address)
		expectRefused(claim, address, "it is IPv6")
		k.Edit(claim, func() { claim.Spec.Family = v1alpha1.FamilyIPv6 })
		k.Await(claim, BoundWith(ipv6))
		k.Await(address, InPhase(v1alpha1.AddressBound))
	})

	It("warns of each refused address once, also after a restart [CLAIM-5, SAFE-7]", func() {
		claim, _ := pair(Claim(ns, "web"), Address(ip1))
		first, second := Address(ip2).BoundTo(claim).Obj, Address(ip3).BoundTo(claim).Obj
		k.Create(first)
		expectRefused(claim, first, "already holds")
		k.Check(first, Says(v1alpha1.ConditionRefusedByClaim, v1alpha1.ReasonPreBindingRefused))
		mgr.Stop()
		serve()

		k.Create(second)
		Eventually(k.Events).WithArguments(claim, corev1.EventTypeWarning, v1alpha1.ReasonPreBindingRefused).
			Should(ContainElement(ContainSubstring(second.Name)))
		mgr.Settle()
		Expect(k.Events(claim, corev1.EventTypeWarning, v1alpha1.ReasonPreBindingRefused)).To(HaveLen(2))
	})

	It("leaves a pre-binding undecided until the class exists [CLAIM-5]", func() {
		claim := Claim(ns, "web").Class("later").Obj
		address := Address(ip1).Class("later").PreBoundTo(claim).Obj
		k.Create(claim, address)
		k.Await(claim, Says(bound, waiting, "undecided", address.Name), Not(Says(bound, waiting, "Refused")))
		k.Await(address, InPhase(v1alpha1.AddressPending), HaveField("Spec.ClaimRef.UID", BeEmpty()))

		k.Create(Class("later").Obj)
		k.Await(claim, BoundWith(ip1))
		Expect(k.Events(claim, corev1.EventTypeWarning, v1alpha1.ReasonPreBindingRefused)).To(BeEmpty())
	})

	It("keeps the message short however many are refused [SAFE-10]", func() {
		claim, _ := pair(Claim(ns, "web"), Address(ip1))
		for i := range 12 {
			k.Create(Address(IPv4(i)).Name(fmt.Sprintf("%02d-%s", i, strings.Repeat("x", 250))).BoundTo(claim).Obj)
		}
		k.Await(claim, BoundWith(ip1), Says(bound, v1alpha1.ReasonBound, "Refused 7 more."))
	})
})
