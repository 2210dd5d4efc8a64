package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("A reserved class, with no admission policy", func() {
	gold := map[string]string{"plan": "gold"}
	label := func(labels map[string]string) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}
		k.Edit(namespace, func() { namespace.Labels = labels })
	}
	notAllowed := func() OmegaMatcher {
		return And(InPhase(v1alpha1.ClaimPending), Stamped(""), Lists(), Says(v1alpha1.ConditionClassResolved, v1alpha1.ReasonClassNotAllowed))
	}

	It("keeps other namespaces waiting, by name, by default and by auto-claim [CLASS-5]", func() {
		address, named, plain := Address(ip1).Obj, Claim(ns, "named").Obj, Claim(ns, "plain").Class("").Obj
		serve(Class(Public).Default().AutoClaim().Reserved(gold, "elsewhere").Obj, address, named, plain, Service(ns, "auto").Obj)
		for _, claim := range []*v1alpha1.IPAddressClaim{named, plain, Claim(ns, "auto").Obj} {
			k.Await(claim, notAllowed(), HaveField("Status.ClassName", ""))
		}
		expectWarning(named, v1alpha1.ReasonClassNotAllowed, "reserved for other namespaces")
		k.Check(address, Unclaimed())
	})

	DescribeTable("serves a waiting claim once its namespace is allowed [CLASS-5]", func(allow func(*v1alpha1.IPAddressClass)) {
		class, claim := Class(Public).Reserved(gold).Obj, Claim(ns, "web").Obj
		serve(class, Address(ip1).Obj, claim)
		k.Await(claim, notAllowed())
		allow(class)
		k.Await(claim, BoundWith(ip1), Stamped(Driver(Public)))
	},
		Entry("by a label", func(*v1alpha1.IPAddressClass) { label(gold) }),
		Entry("by name", func(class *v1alpha1.IPAddressClass) {
			k.Edit(class, func() { class.Spec.AllowedNamespaces.Names = []string{ns} })
		}),
		Entry("by ending the reservation", func(class *v1alpha1.IPAddressClass) { k.Edit(class, func() { class.Spec.AllowedNamespaces = nil }) }),
	)

	It("gives no address that names a claim of another namespace [CLASS-5]", func() {
		claim := Claim(ns, "web").Obj
		address := Address(ip1).PreBoundTo(claim).Obj
		serve(Class(Public).Reserved(nil).Obj, claim, address)
		k.Check(claim, notAllowed())
		k.Check(address, InPhase(v1alpha1.AddressPending))
	})

	It("never unbinds, and takes the stamp off a claim that only waits [CLASS-6]", func() {
		label(gold)
		serve(Class(Public).Reserved(gold).Obj)
		claim, address := pair(Claim(ns, "web"), Address(ip1))
		waiter := pending(Claim(ns, "waiter"))
		label(nil)
		k.Await(waiter, notAllowed())
		mgr.Settle()
		k.Check(claim, BoundWith(ip1), Stamped(Driver(Public)))
		k.Check(address, InPhase(v1alpha1.AddressBound), HeldBy(claim))
	})

	It("refuses names that no namespace can have [CLASS-5]", func() {
		Expect(k.TryCreate(Class(Public).Reserved(nil, "team-*").Obj)).To(RefusedWith("allowedNamespaces.names"))
	})
})
