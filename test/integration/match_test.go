package integration

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("Matching", func() {
	BeforeEach(func() { serve(Class(Public).Obj) })

	It("binds a free address, and reports it on both sides [CLAIM-1, CLAIM-12, CLAIM-16, ADDR-2, ADDR-7]", func() {
		claim, address := pair(Claim(ns, "web"), Address(ip1))
		k.Check(claim, WithFinalizers(v1alpha1.ClaimFinalizer), Stamped(Driver(Public)), HaveField("Status.ClassName", Public),
			HaveField("Status.Addresses", ConsistOf(v1alpha1.BoundAddress{Name: "ip-203-0-113-1", Address: ip1})),
			Says(bound, v1alpha1.ReasonBound, ip1), Says(v1alpha1.ConditionClassResolved, v1alpha1.ReasonResolved),
			HaveField("Status.Conditions", HaveEach(HaveField("ObservedGeneration", claim.Generation))))
		k.Check(address, WithFinalizers(v1alpha1.AddressFinalizer), Says(bound, "Bound", ns+"/web"))
	})

	It("writes finalizer, claimRef, status and stamp in that order, and reads nothing [CLAIM-10, SAFE-2]", func() {
		available(Address(ip1))
		mgr.Settle()
		mgr.Tap.Forget()
		k.Create(Claim(ns, "web").Obj)
		mgr.Settle()

		step := func(request, body string) OmegaMatcher {
			return And(HaveField("String()", request), HaveField("Body", ContainSubstring(body)), HaveField("Status", 200))
		}
		Expect(mgr.Requests(func(wiretap.Request) bool { return true })).To(HaveExactElements(
			step("patch ipaddressclaims", v1alpha1.ClaimFinalizer),
			step("patch ipaddresses", "claimRef"),
			step("update ipaddressclaims/status", `"phase":"Bound"`),
			step("patch ipaddressclaims", v1alpha1.ProvisionerAnnotation),
			step("update ipaddresses/status", `"phase":"Bound"`),
		))
	})

	It("takes the bytewise smallest name of its class and family [CLAIM-12]", func() {
		k.Create(Class("other").Obj)
		available(Address("192.0.2.1").Class("other"))
		available(Address(ipv6))
		available(Address("203.0.113.9"))
		pair(Claim(ns, "web"), Address("203.0.113.10"))
	})

	It("passes over what is not a candidate [CLAIM-12]", func() {
		released(Address("192.0.2.1"))
		k.SetPhase(available(Address("192.0.2.2")), v1alpha1.AddressConflict)
		k.SetPhase(available(Address("192.0.2.3")), v1alpha1.AddressLost)
		k.Delete(available(Address("192.0.2.4").Finalizer(driverFinalizer)))
		k.Create(Address("192.0.2.5/32").Name("a-prefix").Obj)
		pair(Claim(ns, "web"), Address(ip1))
	})

	It("gives a Dual claim one address of each family, and says which is missing [CLAIM-6, CLAIM-16]", func() {
		available(Address(ip1))
		spare := available(Address(ip2))
		claim := pending(Claim(ns, "web").Family(v1alpha1.FamilyDual))
		k.Check(claim, Lists(ip1), Says(bound, waiting, "Waiting for an IPv6 address", Driver(Public)))

		k.Create(Address("2001:DB8:0::1").Obj)
		k.Await(claim, BoundWith(ipv6, ip1))
		k.Check(spare, Unclaimed())
	})

	It("explains a wait in kubectl describe [CLAIM-16]", func() {
		pending(Claim(ns, "web").Family(v1alpha1.FamilyIPv6))
		Expect(k.Shell("describe", "ipclaim", "web", "-n", ns)).To(And(
			ContainSubstring("Waiting for an IPv6 address"), ContainSubstring(`driver "example.com/public"`)))
	})

	It("serves waiting claims oldest first [CLAIM-13]", func() {
		var claims []*v1alpha1.IPAddressClaim
		for _, name := range []string{"c", "a", "b"} {
			claims = append(claims, pending(Claim(ns, name)))
		}
		for i, claim := range claims {
			k.Create(Address(IPv4(i)).Obj)
			k.Await(claim, BoundWith(IPv4(i)))
		}
	})

	It("gives each claim of a burst an address of its own, with no conflict [CLAIM-12, SAFE-3]", func() {
		const count = 40
		for i := range count {
			k.Create(Address(IPv4(i)).Obj)
		}
		mgr.Settle()
		var claims []*v1alpha1.IPAddressClaim
		for i := range count {
			claims = append(claims, Claim(ns, fmt.Sprint("claim-", i)).Obj)
			k.Create(claims[i])
		}
		ips := map[string]bool{}
		for _, claim := range claims {
			k.Await(claim, InPhase(v1alpha1.ClaimBound))
			ips[claim.Status.Addresses[0].Address] = true
		}
		Expect(ips).To(HaveLen(count))
		Expect(mgr.Requests(func(r wiretap.Request) bool { return r.Status == 409 })).To(BeEmpty())
	})

	Context("with addressName", func() {
		It("binds that address and no smaller one [CLAIM-14]", func() {
			available(Address(ip1))
			pair(Claim(ns, "web").Naming("ip-203-0-113-2"), Address(ip2))
		})

		It("binds nothing while the object is missing, then serves the other family as usual [CLAIM-14]", func() {
			v4, v6 := available(Address(ip1)), available(Address(ipv6))
			claim := pending(Claim(ns, "web").Family(v1alpha1.FamilyDual).Naming("ip-203-0-113-2"))
			k.Check(claim, Lists(), Says(bound, waiting, `"ip-203-0-113-2": it does not exist`))
			expectWarning(claim, v1alpha1.ReasonAddressUnusable, "does not exist")
			k.Check(v6, Unclaimed())

			k.Create(Address(ip2).Obj)
			k.Await(claim, BoundWith(ipv6, ip2))
			k.Check(v4, Unclaimed())
		})

		DescribeTable("says why the address won't do, and takes no other [CLAIM-14, SAFE-10]", func(prepare func() string, why string) {
			name := prepare()
			other := available(Address(ip3))
			claim := pending(Claim(k.Namespace(), "web").Naming(name))
			k.Await(claim, Says(bound, waiting, why))
			mgr.Settle()
			k.Check(claim, Lists(), Not(Says(bound, waiting, ns)))
			k.Check(other, Unclaimed())
		},
			Entry("another class", func() string { return available(Address(ip1).Class("other")).Name }, `of class "other", not "public"`),
			Entry("another family", func() string { return available(Address(ipv6)).Name }, "it is IPv6 and the claim asks for IPv4"),
			Entry("Released", func() string { return released(Address(ip1)).Name }, "it is Released"),
			Entry("another tenant's", func() string {
				_, address := pair(Claim(ns, "theirs"), Address(ip1))
				return address.Name
			}, "it belongs to another claim"),
			Entry("in Conflict", func() string {
				address := available(Address(ip1))
				k.SetPhase(address, v1alpha1.AddressConflict)
				return address.Name
			}, "reports it as Conflict"),
			Entry("an IP in place of a name", func() string { return available(Address(ip1)).Spec.Address }, "such as ip-203-0-113-1"),
			Entry("text that no object can be named", func() string { return "../%s\n" }, `"../%s\n": it does not exist`),
		)

		It("gives an address that two claims name to one of them [CLAIM-14]", func() {
			first, second := pending(Claim(ns, "a").Naming("ip-203-0-113-1")), pending(Claim(ns, "b").Naming("ip-203-0-113-1"))
			k.Create(Address(ip1).Obj)
			mgr.Settle()
			Expect(k.Load(first)).To(Succeed())
			Expect(k.Load(second)).To(Succeed())
			Expect([]*v1alpha1.IPAddressClaim{first, second}).To(ConsistOf(BoundWith(ip1), Says(bound, waiting, "belongs to another claim")))
		})
	})

	Context("when a free address is still announced", func() {
		var address *v1alpha1.IPAddress
		BeforeEach(func() {
			address = available(Address(ip1))
			k.EditStatus(address, func() { AddressBuilder{Obj: address}.AnnouncedIn(ns) })
			k.Await(address, Says(bound, "Available", "Still announced"))
		})

		It("matches it to nobody until the driver lets go [CLAIM-15]", func() {
			expectWarning(address, v1alpha1.ReasonStillAssociated, ns+"/old")
			claim := pending(Claim(ns, "web"))
			k.EditStatus(address, func() { address.Status.AssociatedTo = nil })
			k.Await(claim, BoundWith(ip1))
		})

		It("keeps it from another namespace, named or pre-bound [CLAIM-15, SAFE-10]", func() {
			claim := pending(Claim(k.Namespace(), "web").Naming(address.Name))
			k.Check(claim, Says(bound, waiting, "still announced"), Not(Says(bound, waiting, ns)))
			k.Edit(address, func() { AddressBuilder{Obj: address}.BoundTo(claim) })
			k.Await(claim, Lists(), Says(bound, waiting, "Refused "+address.Name, "still announced"))
			k.Await(address, InPhase(v1alpha1.AddressPending))
		})

		It("gives it to a claim of that namespace that names it [CLAIM-15]", func() {
			claim := Claim(ns, "web").Naming(address.Name).Obj
			k.Create(claim)
			k.Await(claim, BoundWith(ip1))
			expectNormal(address, v1alpha1.ReasonBoundWhileAssociated, ns+"/old")
		})

		It("gives it to a claim of that namespace that it is pre-bound to [CLAIM-15]", func() {
			claim := pending(Claim(ns, "web"))
			k.Edit(address, func() { AddressBuilder{Obj: address}.PreBoundTo(claim) })
			k.Await(claim, BoundWith(ip1))
		})
	})
})
