package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("An address that its driver withholds", func() {
	withhold := func(address *v1alpha1.IPAddress, reason string) {
		GinkgoHelper()
		k.EditStatus(address, func() {
			meta.SetStatusCondition(&address.Status.Conditions,
				metav1.Condition{Type: v1alpha1.ConditionWithheld, Status: metav1.ConditionTrue, Reason: reason})
		})
		mgr.Settle()
	}
	carvedFrom := func(class, ip string) AddressBuilder {
		builder := Address(ip)
		builder.Obj.Annotations = map[string]string{v1alpha1.CarvedAnnotation: class}
		return builder
	}
	BeforeEach(func() { serve(Class(Public).ReleaseDelay("0s").Obj) })

	It("goes to no claim, not even one that names it, until that ends [ADDR-13]", func() {
		address := available(carvedFrom(Public, ip1))
		withhold(address, "InUse")
		anyIP, naming := Claim(ns, "any").Obj, Claim(ns, "naming").Naming(address.Name).Obj
		k.Create(anyIP, naming)
		k.Await(naming, Says(v1alpha1.ConditionBound, v1alpha1.ReasonWaitingForProvisioning, "withholds"))
		mgr.Settle()
		k.Check(address, Unclaimed())
		k.Delete(naming)
		k.EditStatus(address, func() { meta.RemoveStatusCondition(&address.Status.Conditions, v1alpha1.ConditionWithheld) })
		k.Await(anyIP, BoundWith(ip1))
	})

	It("as outside the ranges is deleted once it has no claim, if it was carved from its class [ADDR-14]", func() {
		carved, holder := available(carvedFrom(Public, ip1)), Claim(ns, "holder").Obj
		k.Create(holder)
		k.Await(holder, BoundWith(ip1))
		handMade, moved := available(Address(ip2)), available(carvedFrom("former", ip3))
		for _, address := range []*v1alpha1.IPAddress{carved, handMade, moved} {
			withhold(address, v1alpha1.ReasonOutsideRanges)
			k.Check(address, Not(Terminating()))
		}
		waiting := Claim(ns, "waiting").Obj
		k.Create(waiting)
		k.Delete(holder)
		k.AwaitGone(carved)
		k.Check(waiting, Lists(), InPhase(v1alpha1.ClaimPending))
	})
})
