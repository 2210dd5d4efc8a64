package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("A class", func() {
	var class *v1alpha1.IPAddressClass
	BeforeEach(func() {
		class = Class(Public).Default().AutoClaim().Obj
		serve(class)
	})

	It("outlives its addresses in any phase, and says which it waits for [CLASS-1]", func() {
		k.Check(class, WithFinalizers(v1alpha1.ClassFinalizer))
		old, invalid := released(Address(ip1)), Address("bad").Obj
		k.Create(invalid)
		mgr.Settle()
		k.Delete(class)
		expectWarning(class, v1alpha1.ReasonClassInUse, old.Name, invalid.Name)

		k.Delete(old)
		k.AwaitGone(old)
		mgr.Settle()
		k.Check(class, Terminating(), HaveField("Status", BeZero()))
		k.Delete(invalid)
		k.AwaitGone(class)
	})

	It("is let go when its last address moves to another class [CLASS-1]", func() {
		address := available(Address(ip1))
		k.Delete(class)
		mgr.Settle()
		k.Edit(address, func() { address.Spec.ClassName = "other" })
		k.AwaitGone(class)
	})

	It("removed by force leaves bindings and reclaim intact [CLASS-2, CLAIM-6, CLAIM-11]", func() {
		claim, address := pair(Claim(ns, "web"), Address(ip1))
		unbound := pending(Claim(ns, "unbound"))
		version := claim.ResourceVersion
		k.ForceDelete(class)
		k.Await(unbound, InPhase(v1alpha1.ClaimPending), Says(v1alpha1.ConditionClassResolved, v1alpha1.ReasonClassNotFound))
		mgr.Settle()
		k.Check(claim, HaveField("ResourceVersion", version))

		k.Delete(claim)
		k.Await(address, InPhase(v1alpha1.AddressReleased))
	})

	It("that is being deleted loses its roles, but still resolves by name or by record [CLASS-3]", func() {
		sticky := pending(Claim(ns, "sticky").Class(""))
		available(Address(ipv6))
		k.Delete(class)
		mgr.Settle()

		unnamed, service := Claim(ns, "unnamed").Class("").Obj, Service(ns, "shop").Obj
		k.Create(unnamed, service)
		k.Await(unnamed, Says(v1alpha1.ConditionClassResolved, v1alpha1.ReasonNoDefaultClass))
		k.Create(Address(ip1).Obj)
		k.Await(sticky, BoundWith(ip1))
		pair(Claim(ns, "named"), Address(ip2))
		k.Check(service, Annotated(v1alpha1.ServiceClaimAnnotation, ""))
	})

	It("with a misspelt mark gets one Warning [CLASS-4]", func() {
		misspelt := Class("misspelt").Annotated(v1alpha1.DefaultClassAnnotation, "yes").Obj
		k.Create(misspelt)
		expectWarning(misspelt, v1alpha1.ReasonInvalidClass, `"yes"`, `write "true"`)
		pair(Claim(ns, "web").Class(""), Address(ip1))
	})
})
