//go:build lab && linux

package packets

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

// detach takes a claim's IP off a Service, which stays and gets no auto-claim.
func detach(service *corev1.Service) {
	GinkgoHelper()
	tenant.Edit(service, func() {
		service.Annotations[v1alpha1.ServiceAutoClaimAnnotation] = "false"
		delete(service.Annotations, v1alpha1.ServiceClaimAnnotation)
	})
}

var _ = Describe("The README's story", func() {
	BeforeEach(func() {
		l.Shell("apply", "-f", "config/samples/metallb/class.yaml")
		l.Await(Class(Public).Obj, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
	})

	// tell takes the IP from claim to blue to green to nobody. The functions create the objects.
	tell := func(ip string, claim, blue, green func()) {
		GinkgoHelper()
		client, web := l.Connect(lab.Answers{ip: lab.Nobody}), Claim(ns, "web").Obj
		client.Undisturbed("claim", func() {
			claim()
			l.Await(web, BoundWith(ip))
		})
		expectShortGaps(client.Step("attach", lab.Answers{ip: lab.Blue}, blue))
		expectShortGaps(client.Step("delete blue, then create green", lab.Answers{ip: lab.Green}, func() {
			tenant.Shell("delete", "service", "blue")
			green()
		}))
		client.Undisturbed("blue waits", func() {
			blue()
			l.AwaitWarning(loaded(Service(ns, "blue").Obj), driver.ReasonClaimInUse)
		})
		// A kube-proxy that has just written its rules takes both halves of a move at once, which would hide the gap.
		client.Undisturbed("kube-proxy comes to rest", func() {})
		expectShortGaps(client.Step("move to a waiting Service", lab.Answers{ip: lab.Blue}, func() { detach(Service(ns, "green").Obj) }))
		expectSoonSilent(client.Step("detach", lab.Answers{ip: lab.Nobody}, func() { detach(Service(ns, "blue").Obj) }))
		client.Undisturbed("silence", func() {
			l.Await(Address(ip).Obj, AttachedTo(nil), HeldBy(web))
			l.Check(web, BoundWith(ip))
		})
	}

	It("holds over IPv4, with the sample files", func() {
		apply := func(sample string) func() {
			return func() { tenant.Shell("apply", "-f", "config/samples/"+sample) }
		}
		tell(ip3, apply("claim.yaml"), apply("metallb/service_blue.yaml"), apply("metallb/service_green.yaml"))
	})

	It("holds over IPv6", func() {
		create := func(backend string) func() {
			return func() {
				tenant.Create(Service(ns, backend).Selecting(backend).Using("web").Families(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol).Obj)
			}
		}
		tell(ipv6, func() { tenant.Create(Claim(ns, "web").Family(v1alpha1.FamilyIPv6).Obj) }, create(lab.Blue), create(lab.Green))
	})
})

func loaded(service *corev1.Service) *corev1.Service {
	GinkgoHelper()
	Expect(l.Load(service)).To(Succeed())
	return service
}

var _ = It("A BGP peer learns the route to an attached IP, and loses it at the detach", func() {
	const ip = "198.51.100.1"
	l.StartBGP()
	accepted(Class(Public).Ranged(`{addresses: [198.51.100.0/24], metallb: {advertise: BGP}}`))
	claimed(Claim(ns, "web"), ip)
	client, service := l.Connect(lab.Answers{ip: lab.Nobody}), Service(ns, "web").Selecting(lab.Blue).Using("web").Obj
	Expect(l.BGPNextHops(ip)).To(BeEmpty())

	expectShortGaps(client.Step("attach under BGP", lab.Answers{ip: lab.Blue}, func() { tenant.Create(service) }))
	Eventually(l.BGPNextHops).WithArguments(ip).Should(ConsistOf("node1", "node2"))

	expectSoonSilent(client.Step("detach under BGP", lab.Answers{ip: lab.Nobody}, func() { detach(service) }))
	Eventually(l.BGPNextHops).WithArguments(ip).Should(BeEmpty())
	Expect(l.BGPSessions()).To(Equal(2), "the route was withdrawn, and did not go with its session")
})
