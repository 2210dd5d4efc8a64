package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("Class resolution", func() {
	const resolved = v1alpha1.ConditionClassResolved
	BeforeEach(func() { serve() })

	It("records the class, then stamps the claim for its driver [CLAIM-7, CLAIM-9, CLAIM-10]", func() {
		k.Create(Class(Public).Default().Obj)
		mgr.Settle()
		claim := pending(Claim(ns, "web").Class(""))
		k.Check(claim, HaveField("Status.ClassName", Public), Stamped(Driver(Public)), HaveField("Spec.ClassName", ""))
		Expect(mgr.Requests(func(r wiretap.Request) bool { return r.IsWrite() && r.Name == "web" })).To(HaveExactElements(
			HaveField("Body", ContainSubstring("finalizers")),
			HaveField("Body", ContainSubstring(`"className":"public"`)),
			HaveField("Body", ContainSubstring(v1alpha1.ProvisionerAnnotation)),
		))
	})

	It("sticks to the recorded class when the default moves, until the spec names another [CLAIM-7, CLAIM-9]", func() {
		old := Class("old").Default().Obj
		k.Create(old)
		claim := pending(Claim(ns, "web").Class(""))
		k.Edit(old, func() { old.Annotations = nil })
		k.Create(Class(Public).Default().Obj)
		free := available(Address(ip1))
		mgr.Settle()
		k.Check(claim, HaveField("Status.ClassName", "old"), Stamped(Driver("old")), Lists())

		k.Edit(claim, func() { claim.Spec.ClassName = Public })
		k.Await(claim, BoundWith(free.Spec.Address), HaveField("Status.ClassName", Public), Stamped(Driver(Public)))
	})

	It("waits for a default class [CLAIM-8]", func() {
		class, claim := Class(Public).Obj, Claim(ns, "web").Class("").Obj
		k.Create(class, claim)
		k.Await(claim, InPhase(v1alpha1.ClaimPending), Stamped(""), Says(resolved, v1alpha1.ReasonNoDefaultClass))
		expectWarning(claim, v1alpha1.ReasonNoDefaultClass, v1alpha1.DefaultClassAnnotation)
		k.Edit(class, func() { ClassBuilder{Obj: class}.Default() })
		k.Await(claim, Stamped(Driver(Public)), Says(resolved, v1alpha1.ReasonResolved))
	})

	It("does not guess between two defaults [CLAIM-8]", func() {
		second, claim := Class("second").Default().Obj, Claim(ns, "web").Class("").Obj
		k.Create(Class(Public).Default().Obj, second)
		available(Address(ip1))
		mgr.Settle()
		k.Create(claim)
		k.Await(claim, Stamped(""), Lists(), Says(resolved, v1alpha1.ReasonMultipleDefaultClasses, "public, second"))
		expectWarning(claim, v1alpha1.ReasonMultipleDefaultClasses)
		k.Delete(second)
		k.Await(claim, BoundWith(ip1))
	})

	It("waits for a class that does not exist, even beside its addresses [CLAIM-8]", func() {
		available(Address(ip1))
		claim := Claim(ns, "web").Obj
		k.Create(claim)
		k.Await(claim, InPhase(v1alpha1.ClaimPending), Stamped(""), Says(resolved, v1alpha1.ReasonClassNotFound, `"public"`))
		expectWarning(claim, v1alpha1.ReasonClassNotFound)
		k.Create(Class(Public).Obj)
		k.Await(claim, BoundWith(ip1))
	})

	It("takes the stamp back when resolution fails and nothing is held [CLAIM-9]", func() {
		k.Create(Class(Public).Obj)
		claim := pending(Claim(ns, "web"))
		k.Edit(claim, func() { claim.Spec.ClassName = "typo" })
		k.Await(claim, Stamped(""), Says(resolved, v1alpha1.ReasonClassNotFound))
	})

	It("gives a bound claim its stamp and class back, from its address [CLAIM-11]", func() {
		class := Class(Public).Default().Obj
		k.Create(class)
		claim, _ := pair(Claim(ns, "web").Class(""), Address(ip1))
		k.Edit(class, func() { class.Annotations = nil })
		k.Create(Class("other").Default().Obj)

		k.Edit(claim, func() { claim.Annotations[v1alpha1.ProvisionerAnnotation] = Driver("other") })
		k.Await(claim, Stamped(Driver(Public)))
		k.Edit(claim, func() { claim.Annotations = nil })
		k.EditStatus(claim, func() { claim.Status = v1alpha1.IPAddressClaimStatus{} })
		k.Await(claim, BoundWith(ip1), Stamped(Driver(Public)), HaveField("Status.ClassName", Public))
	})

	It("takes the class of a half-bound claim from its address [CLAIM-7]", func() {
		k.Create(Class(Public).Obj, Class("other").Default().Obj)
		mgr.Stop()
		claim := Claim(ns, "web").Class("").Family(v1alpha1.FamilyDual).Obj
		k.Create(claim)
		k.Create(Address(ip1).BoundTo(claim).Obj)
		mgr.Start()
		k.Await(claim, Lists(ip1), HaveField("Status.ClassName", Public), Stamped(Driver(Public)))
	})
})
