package metallb_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("A chart's Service", inUse, func() {
	DescribeTable("that asks for its own claim's IP gets it when it is created again, and never another's:", func(ask func(ServiceBuilder, string)) {
		accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "web"), ip1)
		k.Create(Claim(k.Namespace(), "idle").Obj)
		k.Await(Address(ip2).Obj, InPhase(v1alpha1.AddressBound))
		chart := func(ip string) ServiceBuilder {
			builder := Service(ns, "web").Using("web")
			ask(builder, ip)
			return builder
		}
		tenant.Delete(attached(chart(ip1), ip1))
		tenant.Delete(attached(chart(ip1), ip1))

		thief := chart(ip2).Obj
		tenant.Create(thief)
		k.AwaitWarning(thief, driver.ReasonAttachFailed, "the claim has "+ip1)
		k.AwaitWarning(thief, "AllocationFailed", "not compatible")
		k.Check(thief, Shows())
	},
		Entry("in spec.loadBalancerIP", func(s ServiceBuilder, ip string) { s.Obj.Spec.LoadBalancerIP = ip }),
		Entry("in the old annotation, with the pool's name", func(s ServiceBuilder, ip string) {
			s.Annotated("metallb.universe.tf/loadBalancerIPs", ip).Annotated(poolKey, "range-public")
		}),
	)

	It("can add a pin of the IP that it has", func() {
		accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "web"), ip1)
		service := attached(Service(ns, "web").Using("web"), ip1)
		check := keeps(service, ip1)
		tenant.Edit(service, func() { service.Spec.LoadBalancerIP = ip1 })
		k.Await(service, Annotated(metallb.PinAnnotation, ""))
		awaitMetalLB()
		check()
	})

	DescribeTable("gets an auto-claim in spite of an empty annotation", func(key string) {
		accepted(Class(Public).AutoClaim().Ranged(onlyIPv4))
		attached(Service(ns, "web").Annotated(key, ""), ip1)
	},
		Entry(nil, metallb.PinAnnotation), Entry(nil, "metallb.universe.tf/loadBalancerIPs"), Entry(nil, v1alpha1.ServiceClassAnnotation),
	)

	It("that names another class is told how to move, and moves that way", func() {
		accepted(Class("zone-a").Ranged(`{addresses: [192.0.2.24], metallb: {}}`))
		accepted(Class("zone-b").Ranged(`{addresses: [192.0.2.25], metallb: {}}`))
		service := attached(Service(ns, "web").Annotated(v1alpha1.ServiceClassAnnotation, "zone-a"), "192.0.2.24")
		tenant.Shell("annotate", "service", "web", "--overwrite", v1alpha1.ServiceClassAnnotation+"=zone-b")
		k.AwaitWarning(service, v1alpha1.ReasonAutoClaimKeepsClass, `class "zone-b"`, "from class zone-a")
		Expect(ipaddr("explain service/web -n " + ns)).To(exits(0, "AutoClaimKeepsClass", "fix: kubectl delete"))
		k.Check(service, Shows("192.0.2.24"))

		_, command, _ := strings.Cut(k.Events(service, corev1.EventTypeWarning, v1alpha1.ReasonAutoClaimKeepsClass)[0], ", run ")
		sh(command)
		k.Await(service, Shows("192.0.2.25"))
	})

	It("that is no longer a LoadBalancer is told that its auto-claim is idle, and gets the IP back later", func() {
		accepted(Class(Public).AutoClaim().Ranged(onlyIPv4))
		service := attached(Service(ns, "web"), ip1)
		tenant.Edit(service, func() { ServiceBuilder{Obj: service}.ClusterIP() })
		k.AwaitWarning(service, v1alpha1.ReasonAutoClaimUnused, "To give the IP up, run kubectl delete")
		Expect(ipaddr("audit -n " + ns)).To(exits(0, "UnusedAutoClaim"))
		k.Await(Address(ip1).Obj, AttachedTo(nil))
		tenant.Edit(service, func() { service.Spec.Type = corev1.ServiceTypeLoadBalancer })
		k.Await(service, Shows(ip1))
		Expect(k.Events(service, corev1.EventTypeWarning, driver.ReasonAttachFailed)).To(BeEmpty())
	})
})
