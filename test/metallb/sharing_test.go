package metallb_test

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("Services with one sharing key", inUse, func() {
	var tcp, udp *corev1.Service
	var address *v1alpha1.IPAddress
	dns := func(name string, protocol corev1.Protocol) ServiceBuilder {
		return onPort(Service(ns, name).Using("dns"), protocol, 53, "dns")
	}
	share := func(builder ServiceBuilder) *corev1.Service {
		GinkgoHelper()
		tenant.Create(builder.Obj)
		k.Await(builder.Obj, Shows(ip1))
		return builder.Obj
	}
	BeforeEach(func() {
		accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "dns"), ip1)
		tcp, udp, address = attached(dns("tcp", corev1.ProtocolTCP), ip1), share(dns("udp", corev1.ProtocolUDP)), Address(ip1).Obj
		k.Await(address, InPhase(v1alpha1.AddressBound))
	})
	// history has the address's phase and Service after each change.
	history := func(since *v1alpha1.IPAddress) []string {
		var states []string
		for _, version := range k.StoredSince(since) {
			stored := version.(*v1alpha1.IPAddress)
			states = append(states, fmt.Sprint(stored.Status.Phase, " ", driver.AssociatedService(stored).Name))
		}
		return slices.Compact(states)
	}

	DescribeTable("leave one undisturbed when the associated one", func(leave func()) {
		since, version := address.DeepCopy(), udp.ResourceVersion
		waiting := Service(ns, "a-waiting").Using("dns").Obj
		tenant.Create(waiting)
		k.AwaitWarning(waiting, driver.ReasonClaimInUse, "same sharing key")
		leave()
		k.Await(address, AttachedTo(udp))
		awaitMetalLB()
		k.Check(udp, HaveField("ObjectMeta.ResourceVersion", version))

		k.Must(client.IgnoreNotFound(k.Client.Delete(context.Background(), tcp)))
		tenant.Delete(udp)
		k.Await(waiting, Shows(ip1))
		Expect(history(since)).To(Equal([]string{"Bound tcp", "Bound udp", "Bound ", "Bound a-waiting"}))
	},
		Entry("is deleted", func() { tenant.Delete(tcp) }),
		Entry("is replaced by one without any annotation", func() { tenant.Edit(tcp, func() { tcp.Labels, tcp.Annotations = nil, nil }) }),
		Entry("drops its key", func() { tenant.Edit(tcp, func() { delete(tcp.Annotations, sharingKey) }) }),
		Entry("changes its type", func() { tenant.Edit(tcp, func() { ServiceBuilder{Obj: tcp}.ClusterIP() }) }),
	)

	It("leave the associated one undisturbed when another detaches, and outlast a restart", func() {
		since, version := address.DeepCopy(), tcp.ResourceVersion
		rangeDriver.stop()
		rangeDriver.start(false)
		awaitMetalLB()
		k.Check(udp, Shows(ip1))
		tenant.Edit(udp, func() { delete(udp.Annotations, v1alpha1.ServiceClaimAnnotation) })
		k.Await(udp, Shows())
		k.Check(tcp, HaveField("ObjectMeta.ResourceVersion", version))
		Expect(history(since)).To(Equal([]string{"Bound tcp"}))
	})

	It("keep the address associated until the last has let go", func() {
		k.Must(balancer.Signal(syscall.SIGSTOP))
		resume := func() { k.Must(balancer.Signal(syscall.SIGCONT)) }
		defer resume()
		tenant.Delete(Claim(ns, "dns").Obj)
		k.Await(udp, Annotated(metallb.PinAnnotation, ""))
		tenant.Delete(tcp)
		k.Await(address, AttachedTo(udp))
		resume()
		k.Await(address, AttachedTo(nil), InPhase(v1alpha1.AddressReleased))
		k.Check(udp, Shows())
	})

	It("take in a PreferDualStack one, but none that MetalLB would not", func() {
		checkTCP, checkUDP := keeps(tcp, ip1), keeps(udp, ip1)
		clashing, local := dns("clashing", corev1.ProtocolUDP).Families(prefer).Obj, dns("local", corev1.ProtocolSCTP).Selecting("dns").Obj
		local.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
		tenant.Create(clashing, local)
		k.AwaitWarning(clashing, driver.ReasonAttachFailed, "Service udp has port 53/UDP")
		k.AwaitWarning(local, driver.ReasonAttachFailed, "externalTrafficPolicy")
		both := share(onPort(Service(ns, "tls").Using("dns").Families(prefer), corev1.ProtocolTCP, 853, "dns"))
		k.Await(both, Annotated("metallb.io/ip-allocated-from-pool", "range-public"))
		k.Check(clashing, Shows())
		checkTCP()
		checkUDP()
	})

	It("cannot be joined from another namespace", func() {
		otherNS := k.Namespace()
		other := k.Tenant(otherNS)
		joining := func(name string) ServiceBuilder { return onPort(Service(otherNS, name), corev1.ProtocolTCP, 80, "dns") }
		Expect(other.TryCreate(joining("pinned").Annotated(metallb.PinAnnotation, ip1).Obj)).To(RefusedWith("cannot be pinned"))
		naming := joining("naming").Using("dns").Annotated(metallb.PinAnnotation, ip1).Obj
		own := joining("own").Using("own").Annotated(poolKey, "range-public").Obj
		other.Create(naming, Claim(otherNS, "own").Obj, own)
		k.Await(own, Shows(ip2))
		Expect(other.TryEdit(own, func() { own.Annotations[metallb.PinAnnotation] = ip1 })).To(RefusedWith("cannot be pinned"))

		By("asking MetalLB for any IP of the pool, while the driver is away")
		rangeDriver.stop()
		other.Edit(own, func() { delete(ServiceBuilder{Obj: own}.ClusterIP().Obj.Annotations, metallb.PinAnnotation) })
		allocations := len(k.Events(own, corev1.EventTypeNormal, "IPAllocated"))
		other.Edit(own, func() { own.Spec.Type = corev1.ServiceTypeLoadBalancer })
		Eventually(func() int { return len(k.Events(own, corev1.EventTypeNormal, "IPAllocated")) }).Should(BeNumerically(">", allocations))
		k.Check(own, Shows())
		rangeDriver.start(false)
		k.Await(own, Shows(ip2))
		k.Check(naming, Shows())
	})

	It("cannot share an auto-claim until it is kept", func() {
		first := attached(Service(ns, "first").Annotated(v1alpha1.ServiceClassAnnotation, Public), ip2)
		tenant.Edit(first, func() { first.Annotations[sharingKey] = "web" })
		second := onPort(Service(ns, "second").Using("first"), corev1.ProtocolUDP, 443, "web").Obj
		tenant.Create(second)
		k.AwaitWarning(second, driver.ReasonClaimInUse, "kubectl ipaddr keep service/first -n "+ns)
		Expect(ipaddr("keep service/first -n " + ns)).To(exits(0))
		k.Await(second, Shows(ip2))
	})
})

var _ = It("The sample's two Services, created at once with their claim, share its IP", inUse, func() {
	accepted(Class(Public).Default().Ranged(onlyIPv4))
	tenant.Shell("apply", "-f", "config/samples/metallb/service_shared.yaml")
	for _, name := range []string{"dns-tcp", "dns-udp"} {
		service := Service(ns, name).Obj
		k.Await(service, Shows(ip1))
		Expect(k.Events(service, corev1.EventTypeWarning, driver.ReasonClaimInUse)).To(BeEmpty())
	}
})
