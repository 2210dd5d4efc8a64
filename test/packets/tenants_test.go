//go:build lab && linux

package packets

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

var _ = It("An idle reserved IP answers nobody, also when another tenant pins it", func() {
	const pin = ip1 + "," + ipv6
	otherNS := l.Namespace()
	other := l.Tenant(otherNS)
	pinning := func(name string) *corev1.Service {
		return Service(otherNS, name).Selecting(lab.Green).Families(corev1.IPFamilyPolicyRequireDualStack).Annotated(metallb.PinAnnotation, pin).Obj
	}
	// A pin that is older than the class gets past the admission policy, so only the pool's gate stops it.
	early := pinning("early")
	other.Create(early)
	client := l.Connect(both(lab.Nobody))

	client.Undisturbed("reserve an IP that another tenant has pinned", func() {
		accepted(Class(Public).Ranged(bothFamilies))
		claimed(Claim(ns, "web").Family(v1alpha1.FamilyDual), ipv6, ip1)
		l.AwaitWarning(early, "AllocationFailed", "not compatible")
	})

	// After this the client knows a node's MAC address, and reaches it with no announcement.
	blue := dualStack(ns, lab.Blue)
	client.Step("attach beside that pin", both(lab.Blue), func() { tenant.Create(blue) })
	expectSoonSilent(client.Step("detach beside that pin", both(lab.Nobody), func() { detach(blue) }))

	client.Undisturbed("another tenant tries every way to pin", func() {
		const advice = "ip-address-claim"
		Expect(other.TryCreate(pinning("late"))).To(RefusedWith(advice))
		Expect(other.TryEdit(early, func() { early.Labels = map[string]string{metallb.GateLabel: Public} })).To(RefusedWith(advice))

		external := Service(otherNS, "external").Selecting(lab.Green).ClusterIP().Obj
		external.Spec.ExternalIPs = []string{ip1}
		Expect(other.TryCreate(external)).To(RefusedWith(advice))

		claimed(Claim(otherNS, "own"), ip2)
		gated := Service(otherNS, "gated").Selecting(lab.Green).Using("own").Obj
		other.Create(gated)
		l.Await(gated, Shows(ip2))
		Expect(other.TryEdit(gated, func() { gated.Annotations[metallb.PinAnnotation] = ip1 })).To(RefusedWith(advice))

		// The claim of that name in its own namespace does not exist.
		other.Create(dualStack(otherNS, lab.Green))
	})
	l.Check(early, Shows())
})

var _ = DescribeTable("After an IP passes to another tenant, the old backend never answers a new connection",
	// passed holds for the next tenant's claim or Service from the moment that the IP is theirs.
	func(class ClassBuilder, passed func(*v1alpha1.IPAddressClaim, *corev1.Service) bool) {
		accepted(class.Ranged(`{addresses: [203.0.113.1, "2001:db8::1"], metallb: {}}`))
		former := claimed(Claim(ns, "web").Family(v1alpha1.FamilyDual), ipv6, ip1)
		tenant.Create(dualStack(ns, lab.Blue))
		otherNS := l.Namespace()
		claim, service := Claim(otherNS, "web").Family(v1alpha1.FamilyDual).Obj, dualStack(otherNS, lab.Green)
		l.Tenant(otherNS).Create(claim, service)
		client := l.Connect(both(lab.Blue))

		var moment time.Time
		traffic := client.Step("pass to another tenant", both(lab.Green), func() {
			// This makes kube-proxy write its rules now, and so be as late as it can be with the next change.
			tenant.Create(Service(ns, "unrelated").ClusterIP().Families(corev1.IPFamilyPolicyRequireDualStack).Obj)
			tenant.Delete(former)
			Eventually(func() (bool, error) {
				moment = time.Now()
				err := errors.Join(l.Load(claim), l.Load(service))
				return passed(claim, service), err
			}).Should(BeTrue())
		})
		expectShortGaps(traffic)
		for ip, connections := range traffic {
			Expect(connections.Since(moment).CheckOnly(lab.Nobody, lab.Green)).To(Succeed(), ip)
		}

		client.Undisturbed("the former tenant claims again", func() {
			again := Claim(ns, "web").Family(v1alpha1.FamilyDual).Obj
			tenant.Create(again)
			l.Await(again, InPhase(v1alpha1.ClaimPending))
		})
	},
	Entry("once the new claim lists it, when the driver hands it out again", Class(Public).Policy(v1alpha1.ReclaimDelete),
		func(claim *v1alpha1.IPAddressClaim, _ *corev1.Service) bool { return len(claim.Status.Addresses) > 0 }),
	Entry("once the new Service shows it, when the core recycles it with no delay", Class(Public).ReleaseDelay("0s"),
		func(_ *v1alpha1.IPAddressClaim, service *corev1.Service) bool {
			return len(service.Status.LoadBalancer.Ingress) > 0
		}),
)
