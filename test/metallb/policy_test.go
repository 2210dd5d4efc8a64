package metallb_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("The driver's policies", func() {
	var served *corev1.Service
	BeforeEach(func() {
		accepted(Class(Public).Ranged(usual))
		claimed(Claim(ns, "web"), ip1)
		served = attached(Service(ns, "web").Using("web"), ip1)
		Eventually(tenant.TryCreate).WithArguments(Service(ns, "probe").Annotated(metallb.PinAnnotation, ip2).Obj).ShouldNot(Succeed())
	})

	It("keep a tenant out of a class's range, and out of nothing else", func() {
		const advice = "ip-address-claim"
		for key, value := range map[string]string{
			metallb.PinAnnotation: "192.0.2.1, 2001:DB8::9", "metallb.universe.tf/loadBalancerIPs": ip2,
			metallb.MarkAnnotation: ip2,
		} {
			Expect(tenant.TryCreate(Service(ns, "new").Annotated(key, value).Obj)).To(RefusedWith(advice), key)
			Expect(tenant.TryEdit(served, func() { served.Annotations[key] = value })).To(RefusedWith(advice), key)
		}
		Expect(tenant.TryCreate(Service(ns, "new").Annotated(poolKey, "range-public").Obj)).To(RefusedWith(advice))
		pinned, gated := Service(ns, "pinned").Obj, Service(ns, "gated").Obj
		pinned.Spec.LoadBalancerIP, gated.Labels = ip2, map[string]string{metallb.GateLabel: Public}
		Expect(tenant.TryCreate(pinned)).To(RefusedWith(advice))
		external := Service(ns, "external").ClusterIP().Obj
		external.Spec.ExternalIPs = []string{"192.0.2.1", ip1}
		Expect(tenant.TryCreate(external)).To(RefusedWith(advice))
		external.Spec.ExternalIPs = []string{"192.0.2.1"}
		Expect(tenant.TryCreate(external)).To(Succeed())
		Expect(tenant.TryCreate(gated)).To(RefusedWith(advice))
		for _, disguised := range []string{"::ffff:" + ip2, ip2 + strings.Repeat(" ", 100)} {
			Expect(tenant.TryEdit(served, func() { served.Annotations[metallb.PinAnnotation] = disguised })).To(RefusedWith("plain IPs"))
		}

		tenant.Edit(served, func() { served.Labels["team"] = "shop" })
		foreignPool("198.51.100.0/24")
		other := Service(ns, "other").Annotated(metallb.PinAnnotation, "198.51.100.7").Annotated("metallb.io/address-pool", "old").
			Annotated("metallb.io/allow-shared-ip", "key").Obj
		tenant.Create(other)
		k.Await(other, Shows("198.51.100.7"))
	})

	It("hold for one who may write a Service's status", func() {
		k.Shell("create", "role", "status", "-n", ns, "--verb=update", "--resource=services/status")
		k.Shell("create", "rolebinding", "status", "-n", ns, "--role=status", "--group=system:serviceaccounts:"+ns)
		plain := Service(ns, "plain").Obj
		tenant.Create(plain)
		Eventually(tenant.TryEditStatus).WithArguments(plain, func() { ServiceBuilder{Obj: plain}.Showing(ip2) }).Should(RefusedWith("no claim gives it"))
		Expect(tenant.TryEditStatus(plain, func() { ServiceBuilder{Obj: plain}.Showing("::ffff:" + ip1) })).NotTo(Succeed())
		Expect(tenant.TryEditStatus(served, func() { ServiceBuilder{Obj: served}.Showing(ip2) })).To(RefusedWith("no claim gives it"))
		Expect(tenant.TryEditStatus(plain, func() { plain.Labels = map[string]string{metallb.GateLabel: Public} })).To(RefusedWith("set by the driver"))
	})
})
