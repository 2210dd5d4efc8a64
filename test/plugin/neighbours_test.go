package plugin

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("Beside Cozystack's driver for MetalLB", func() {
	const provisioner = "metallb.drivers.local.sdn.cozystack.io"
	placeholder := func(ip string) *corev1.Service {
		builder := Service(k.Namespace(), "iad-hold").Annotated("metallb.io/address-pool", "public")
		builder.Obj.Labels = map[string]string{provisioner + "/placeholder": "true"}
		return showing(builder, ip)
	}
	BeforeEach(func() {
		class := Class("theirs").Obj
		class.Spec.Provisioner = provisioner
		k.Create(class)
	})

	It("a placeholder is no Conflict, and does not keep an address from being recycled", func() {
		claim, address := bound(Claim(ns, "web").Class("theirs"), Address(ip1).Class("theirs"))
		holding := placeholder(ip1)
		Expect(ipaddr("audit -o json")).To(prints(`"findings": []`))
		Expect(ipaddr("explain " + ip1)).To(prints("Is a placeholder", "Nothing waits or is stuck."))

		k.Delete(claim)
		k.Await(address, InPhase(v1alpha1.AddressReleased))
		expectNoChange("adopt service/iad-hold --class theirs -n "+holding.Namespace, fails(1, "is a placeholder"))
		Expect(ipaddr("recycle " + ip1)).To(prints("recycled"))
	})

	It("its label hides no Service from another driver's address", func() {
		bound(Claim(ns, "web"), Address(ip1))
		placeholder(ip1)
		Expect(ipaddr("audit")).To(And(HaveField("Code", 3), HaveField("Out", ContainSubstring("service/iad-hold"))))
	})
})

var _ = Describe("An IP of a Node, or in a Service's externalIPs,", func() {
	BeforeEach(func() {
		external := Service(ns, "old-ingress").ClusterIP().Obj
		external.Spec.ExternalIPs = []string{ip1}
		worker := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "worker"},
			Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeExternalIP, Address: ip2}}},
		}
		k.Create(external, worker)
		DeferCleanup(func() { k.Delete(worker) })
	})

	It("is added only on request, and is then no finding", func() {
		expectNoChange("add --class public "+ip1+"-"+ip3,
			fails(1, "nothing was created", "spec.externalIPs of service/old-ingress", "address of node/worker", "--allow-in-use"))
		Expect(ipaddr("add --class public --allow-in-use " + ip1 + "-" + ip3)).To(HaveField("Code", 0))
		k.Check(Address(ip2).Obj, Annotated(v1alpha1.AllowInUseAnnotation, "true"))
		k.Check(Address(ip3).Obj, Annotated(v1alpha1.AllowInUseAnnotation, ""))
		k.Await(Address(ip1).Obj, Unclaimed())
		claim := Claim(k.Namespace(), "web").Obj
		k.Create(claim)
		k.Await(claim, BoundWith(ip1))
		Expect(ipaddr("audit")).To(HaveField("Code", 0))
	})

	It("is a finding for a bound address, unless the Service is of the holder's namespace", func() {
		bound(Claim(ns, "own"), Address(ip1))
		Expect(ipaddr("audit")).To(HaveField("Code", 0))
		bound(Claim(ns, "web"), Address(ip2))
		Expect(ipaddr("audit")).To(And(HaveField("Code", 3), HaveField("Out", Containing("Clash: ", "address of node/worker"))))
	})
})

var _ = It("explain names the annotation that keeps a Service from auto-claim, or the claim that it could name", func() {
	k.Create(Service(ns, "web").Annotated("metallb.universe.tf/address-pool", "old").Obj)
	Expect(ipaddr("explain service/web -n NS")).To(prints("gets no auto-claim while its annotation metallb.universe.tf/address-pool"))
	k.Create(Claim(ns, "web").Obj)
	Expect(ipaddr("explain service/web -n NS")).To(prints(v1alpha1.ServiceClaimAnnotation + "=web"))
})
