//go:build lab && linux

package packets

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

var _ = It("No class stops the speakers from reading their configuration, which the alert would show", func() {
	const (
		ip       = "198.51.100.1"
		overBGP  = `{addresses: [198.51.100.0/24], metallb: {advertise: BGP}}`
		everyone = "apiVersion: metallb.io/v1beta1\nkind: BGPAdvertisement\nmetadata: {name: all, namespace: metallb-system}\n"
	)
	stale := MetalLBAlertQuery().Metrics[0]
	l.StartBGP()
	class := accepted(Class(Public).Ranged(overBGP))
	claimed(Claim(ns, "web"), ip)
	tenant.Create(Service(ns, "web").Selecting(lab.Blue).Using("web").Obj)
	client := l.Connect(lab.Answers{ip: lab.Blue})
	edit := func(class *v1alpha1.IPAddressClass, parameters, verdict string, fragments ...string) {
		GinkgoHelper()
		l.Edit(class, func() { ClassBuilder{Obj: class}.Ranged(parameters) })
		l.Await(class, Says(v1alpha1.ConditionAccepted, verdict, fragments...), HaveField("Status.ObservedGeneration", class.Generation))
	}

	client.Undisturbed("edits that would freeze the speakers", func() {
		// Not even on the admin's word, since the webhook knows better.
		edit(class, `{addresses: [198.51.100.0/24, "2001:db8::/64"], metallb: {advertise: BGP, allowIPv6OverBGP: true}}`,
			ranges.ReasonCannotAnnounce, "native BGP mode cannot")
		edit(class, overBGP, driver.ReasonAccepted)

		other := accepted(Class("other").Ranged(`{addresses: [203.0.113.0/24, "2001:db8::/64"], metallb: {}}`))
		edit(other, `{addresses: [203.0.113.0/24, "2001:db8::/64"], metallb: {advertise: BGP}}`, ranges.ReasonCannotAnnounce, "native")
		edit(other, `{addresses: [203.0.113.0/24], metallb: {advertise: BGP}}`, driver.ReasonAccepted)
		edit(other, `{addresses: [203.0.113.0/24, "2001:db8::/64"], metallb: {}}`, driver.ReasonAccepted)
		edit(other, `{addresses: [203.0.113.0/24], metallb: {}}`, driver.ReasonAccepted)

		Eventually(func(ctx context.Context) error {
			_, err := l.Kubectl(ctx, everyone+"spec: {aggregationLength: 24}", "apply", "-f", "-")
			return err
		}).WithContext(context.Background()).Should(Succeed())
		edit(other, `{addresses: [203.0.113.0/24, "2001:db8::/64"], metallb: {}}`, ranges.ReasonCannotAnnounce, "BGPAdvertisement all", "native")
		edit(class, `{addresses: [198.51.100.0/24], exclude: [198.51.100.77], metallb: {advertise: BGP}}`, driver.ReasonAccepted)
		l.Create(Address("192.0.2.7").Obj)
		l.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonCannotAnnounce, "192.0.2.7/32"))
	})
	Expect(l.SpeakerMetrics()).To(HaveEach(ContainSubstring(stale + " 0")))

	By("making the pool that the driver would not")
	l.Apply("apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\nmetadata: {name: bad, namespace: metallb-system}\nspec: {addresses: [192.0.2.9/32]}")
	Eventually(l.SpeakerMetrics).Should(HaveEach(ContainSubstring(stale + " 1")))
})
