//go:build lab && linux

package packets

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

var _ = It("No connection fails when Services turn PreferDualStack, get a second family, stop sharing, or have their labels reset", func() {
	const (
		dual, widening, shared = ip1, ip2, ip3
		narrow, written        = "203.0.113.65", "203.0.113.66"
		widened                = "2001:db8::2"
	)
	l.InstallKeepAttached()
	accepted(Class(Public).AutoClaim().Ranged(bothFamilies))
	four := accepted(Class("four").Ranged(`{addresses: [203.0.113.64/28], metallb: {}}`))
	blue := func(name string) ServiceBuilder { return Service(ns, name).Selecting(lab.Blue) }
	create := func(builder ServiceBuilder, ip string) *corev1.Service {
		GinkgoHelper()
		tenant.Create(builder.Obj)
		l.Await(builder.Obj, Shows(ip))
		return builder.Obj
	}
	claimed(Claim(ns, "dual").Family(v1alpha1.FamilyDual), ipv6, dual)
	turning := []*corev1.Service{
		create(blue("dual").Using("dual"), dual),
		create(blue("widening"), widening),
		create(blue("narrow").Annotated(v1alpha1.ServiceClassAnnotation, "four"), narrow),
	}
	// MetalLB would give this one nothing, so the driver writes its status.
	unserved := create(blue("written").Annotated(v1alpha1.ServiceClassAnnotation, "four").
		Families(corev1.IPFamilyPolicyPreferDualStack, corev1.IPv6Protocol), written)
	claimed(Claim(ns, "shared"), shared)
	sharing := func(name string) ServiceBuilder {
		return blue(name).Using("shared").Annotated("metallb.io/allow-shared-ip", "key")
	}
	udp := sharing("udp")
	udp.Obj.Spec.Ports[0].Protocol = corev1.ProtocolUDP
	create(udp, shared)
	tcp := create(sharing("tcp"), shared)
	third := sharing("third")
	third.Obj.Spec.Ports[0].Port = 8053
	create(third, shared)
	client := l.Connect(lab.Answers{dual: lab.Blue, widening: lab.Blue, shared: lab.Blue, narrow: lab.Blue, written: lab.Blue})

	client.Undisturbed("turn PreferDualStack", func() {
		for _, service := range turning {
			tenant.Edit(service, func() { service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyPreferDualStack) })
		}
		l.Await(turning[0], Shows(dual, ipv6))
		l.Await(turning[1], Shows(widening, widened))
	})
	client.Undisturbed("give a class its second family", func() {
		l.Edit(four, func() {
			ClassBuilder{Obj: four}.Ranged(`{addresses: [203.0.113.64/28, "2001:db8:4::/64"], metallb: {}}`)
		})
		l.Await(turning[2], HaveField("Status.LoadBalancer.Ingress", HaveLen(2)))
		l.Await(unserved, HaveField("Status.LoadBalancer.Ingress", HaveLen(2)))
	})
	client.Undisturbed("take the key off a sharer", func() {
		tenant.Edit(third.Obj, func() { delete(third.Obj.Annotations, "metallb.io/allow-shared-ip") })
		l.Await(third.Obj, Shows())
	})
	client.Undisturbed("delete the associated one of two sharers", func() {
		l.Check(Address(shared).Obj, AttachedTo(udp.Obj))
		tenant.Delete(udp.Obj)
		l.Await(Address(shared).Obj, AttachedTo(tcp))
	})
	client.Undisturbed("reset labels and annotations", func() {
		for range 10 {
			tenant.Edit(turning[0], func() {
				turning[0].Labels, turning[0].Annotations = nil, map[string]string{v1alpha1.ServiceClaimAnnotation: "dual"}
			})
			tenant.Edit(turning[1], func() { turning[1].Labels, turning[1].Annotations = nil, nil })
		}
	})
	l.Connect(lab.Answers{ipv6: lab.Blue, widened: lab.Blue})
})
