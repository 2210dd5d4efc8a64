package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("An auto-claim, going by what its class reports,", func() {
	const lbClass = "example.com/lb"
	var class *v1alpha1.IPAddressClass
	var claim *v1alpha1.IPAddressClaim
	BeforeEach(func() {
		class, claim = Class(Public).AutoClaim().Obj, Claim(ns, "shop").Obj
		serve(class)
	})
	report := func(status v1alpha1.IPAddressClassStatus) {
		GinkgoHelper()
		k.EditStatus(class, func() { class.Status = status })
		mgr.Settle()
	}
	free := func(ipv4, ipv6 string) v1alpha1.IPAddressClassStatus {
		return v1alpha1.IPAddressClassStatus{Capacity: &v1alpha1.ClassCapacity{
			IPv4: &v1alpha1.FamilyCapacity{Total: "9", Free: ipv4}, IPv6: &v1alpha1.FamilyCapacity{Total: "9", Free: ipv6},
		}}
	}
	withLoadBalancerClass := func(builder ServiceBuilder, name string) *corev1.Service {
		builder.Obj.Spec.LoadBalancerClass = &name
		return builder.Obj
	}

	It("is made for a Service of the class's loadBalancerClass, and for no other [AUTO-1]", func() {
		matching, foreign := withLoadBalancerClass(Service(ns, "shop"), lbClass), withLoadBalancerClass(Service(ns, "foreign"), "example.com/other")
		naming := withLoadBalancerClass(Service(ns, "naming").Annotated(v1alpha1.ServiceClassAnnotation, Public), "example.com/other")
		k.Create(matching, foreign)
		report(v1alpha1.IPAddressClassStatus{LoadBalancerClass: lbClass})
		k.Await(matching, Annotated(v1alpha1.ServiceClaimAnnotation, "shop"))

		lacking := Service(ns, "lacking").Obj
		k.Create(lacking, naming)
		expectWarning(lacking, v1alpha1.ReasonLoadBalancerClassMismatch, lbClass)
		expectWarning(naming, v1alpha1.ReasonLoadBalancerClassMismatch, lbClass)
		Expect(k.Events(foreign, corev1.EventTypeWarning, v1alpha1.ReasonLoadBalancerClassMismatch)).To(BeEmpty())
		Expect(mgr.Requests(wiretap.Is("create ipaddressclaims"))).To(HaveLen(1))
	})

	It("widens only once the class has a free IP of the Service's second family [AUTO-11]", func() {
		available(Address(ip1))
		service := Service(ns, "shop").Obj
		k.Create(service)
		k.Await(claim, BoundWith(ip1))
		report(free("0", "0"))
		k.Edit(service, func() { service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyPreferDualStack) })
		mgr.Settle()
		k.Check(claim, BoundWith(ip1), HaveField("Spec.Family", v1alpha1.FamilyIPv4))
		report(free("0", "1"))
		k.Await(claim, Lists(ip1), HaveField("Spec.Family", v1alpha1.FamilyDual))
		expectNormal(service, v1alpha1.ReasonAutoClaimChanged, "Dual")
	})

	It("does not widen for a Service of one family, or once it has been kept [AUTO-11]", func() {
		k.Create(Service(ns, "single").Obj, Service(ns, "shop").Families(corev1.IPFamilyPolicyPreferDualStack).Obj)
		k.Await(claim, Not(Stamped("")))
		k.Edit(claim, func() { claim.OwnerReferences = nil })
		report(free("1", "1"))
		k.Check(claim, HaveField("Spec.Family", v1alpha1.FamilyIPv4))
		k.Check(Claim(ns, "single").Obj, HaveField("Spec.Family", v1alpha1.FamilyIPv4))
	})

	It("follows the Service's class annotation until it has an address [AUTO-12]", func() {
		service := Service(ns, "shop").Annotated(v1alpha1.ServiceClassAnnotation, "typo").Obj
		name := func(class string) {
			k.Edit(service, func() { service.Annotations[v1alpha1.ServiceClassAnnotation] = class })
		}
		k.Create(service)
		k.Await(claim, Says(v1alpha1.ConditionClassResolved, v1alpha1.ReasonClassNotFound))
		name("another-typo")
		k.Await(claim, HaveField("Spec.ClassName", "another-typo"))
		available(Address(ip1))
		name("")
		k.Await(claim, BoundWith(ip1))

		name("other")
		expectWarning(service, v1alpha1.ReasonAutoClaimKeepsClass, `"other"`, "kubectl delete")
		k.Check(claim, BoundWith(ip1), HaveField("Spec.ClassName", Public))
	})
})
