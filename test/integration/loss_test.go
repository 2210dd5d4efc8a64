package integration

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("A bound claim", func() {
	var (
		claim   *v1alpha1.IPAddressClaim
		address *v1alpha1.IPAddress
	)
	BeforeEach(func() {
		serve(Class(Public).Obj)
		claim, address = pair(Claim(ns, "web"), Address(ip1))
	})
	lost := InPhase(v1alpha1.ClaimLost)

	It("is Lost while its address is, takes no other, and recovers [CLAIM-6, CLAIM-17, ADDR-4]", func() {
		spare := available(Address(ip2))
		k.SetPhase(address, v1alpha1.AddressLost)
		k.Await(claim, lost, Lists(ip1), Says(bound, v1alpha1.ReasonAddressLost, ip1))
		expectWarning(claim, v1alpha1.ReasonAddressLost, ip1)
		k.Check(spare, Unclaimed())
		k.Check(address, InPhase(v1alpha1.AddressLost))

		k.SetPhase(address, v1alpha1.AddressAvailable)
		k.Await(claim, BoundWith(ip1))
		k.Await(address, InPhase(v1alpha1.AddressBound))
	})

	It("binds anew once an admin deletes the Lost address [CLAIM-17, ADDR-1]", func() {
		available(Address(ip2))
		k.SetPhase(address, v1alpha1.AddressLost)
		k.Delete(address)
		k.AwaitGone(address)
		k.Await(claim, BoundWith(ip2))
	})

	It("stays Bound while its address is in Conflict [CLAIM-16]", func() {
		k.SetPhase(address, v1alpha1.AddressConflict)
		k.Await(claim, BoundWith(ip1), Says(bound, v1alpha1.ReasonBound, "something else uses it"))
	})

	It("saves Lost, and names the old IP, before it takes a replacement [CLAIM-17]", func() {
		available(Address(ip2))
		mgr.Tap.Forget()
		k.ForceDelete(address)
		k.Await(claim, BoundWith(ip2))
		expectWarning(claim, v1alpha1.ReasonAddressLost, ip1)
		Expect(mgr.Requests(func(r wiretap.Request) bool {
			return r.Status == http.StatusOK && (strings.Contains(r.Body, `"phase":"Lost"`) || r.Verb == "patch" && strings.Contains(r.Body, "claimRef"))
		})).To(HaveExactElements(HaveField("Name", "web"), HaveField("Name", "ip-203-0-113-2")))
	})

	It("stays Lost, never Pending, while there is no replacement [CLAIM-17]", func() {
		k.ForceDelete(address)
		k.Await(claim, lost, Lists(), Says(bound, v1alpha1.ReasonAddressLost, ip1, "Waiting for an IPv4 address"))
		mgr.Settle()
		k.Check(claim, lost)
	})

	It("is Lost when an object of its address's name comes back with another IP [CLAIM-17]", func() {
		mgr.Stop()
		k.ForceDelete(address)
		k.Create(Address(ip2).Name(address.Name).BoundTo(claim).Obj)
		mgr.Start()
		k.Await(claim, BoundWith(ip2))
		expectWarning(claim, v1alpha1.ReasonAddressLost, ip1)
	})

	It("shows its IP until it has let go, and only then does another claim [SAFE-6, SAFE-9]", func() {
		heir := pending(Claim(k.Namespace(), "heir"))
		stuck := mgr.Tap.Always(wiretap.Is("update ipaddressclaims/status").Named("web"), wiretap.Fail)
		k.Edit(address, func() { AddressBuilder{Obj: address}.BoundTo(heir) })
		Eventually(stuck.Hits).Should(BeNumerically(">", 3))
		k.Check(heir, Lists())

		stuck.End()
		k.Await(heir, BoundWith(ip1))
		k.Check(claim, lost, Lists())
	})

	DescribeTable("keeps its address through an edit, and names the mismatch [CLAIM-18]",
		func(edit func(ClaimBuilder) ClaimBuilder, phase v1alpha1.ClaimPhase, remark string) {
			k.Create(Class("other").Obj)
			available(Address(ip2).Class("other"))
			available(Address(ip3))
			k.Edit(claim, func() { edit(ClaimBuilder{Obj: claim}) })
			k.Await(claim, InPhase(phase), Lists(ip1),
				HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring(remark)))))
			mgr.Settle()
			k.Check(address, InPhase(v1alpha1.AddressBound), HeldBy(claim))
			k.Check(claim, Lists(ip1), Stamped(Driver(Public)))
		},
		Entry("of the class", func(b ClaimBuilder) ClaimBuilder { return b.Class("other") }, v1alpha1.ClaimBound, `not "other"`),
		Entry("of addressName", func(b ClaimBuilder) ClaimBuilder { return b.Naming("ip-203-0-113-3") }, v1alpha1.ClaimBound,
			`asks for "ip-203-0-113-3"`),
		Entry("of the family", func(b ClaimBuilder) ClaimBuilder { return b.Family(v1alpha1.FamilyIPv6) }, v1alpha1.ClaimLost,
			"asks for IPv6"),
	)

	It("gains a second address when it is edited to Dual [CLAIM-18]", func() {
		available(Address(ipv6))
		k.Edit(claim, func() { claim.Spec.Family = v1alpha1.FamilyDual })
		k.Await(claim, BoundWith(ipv6, ip1))
	})
})
