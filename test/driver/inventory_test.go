package driver_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

func driverMetrics() string {
	families, err := metrics.Registry.Gather()
	k.Must(err)
	var text strings.Builder
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), "address_driver_") {
			_, err := expfmt.MetricFamilyToText(&text, family)
			k.Must(err)
		}
	}
	return text.String()
}

// awaitLists waits for that many further lists, the first of which may have begun already.
func (i *instance) awaitLists(count int) {
	GinkgoHelper()
	lists := func() int { return len(i.tap.Requests(listing)) }
	Eventually(lists).Should(BeNumerically(">", lists()+count))
}

var _ = Describe("The cloud's list", func() {
	It("makes an address Lost while its reservation is gone, but not while it is new or the list fails", func() {
		d := startDriver(driver.Settings{})
		claim, address := claimed("web")
		d.awaitLists(15)
		failure := d.tap.Always(listing, wiretap.Fail)
		d.awaitLists(15)
		failure.End()
		Expect(d.tap.Requests(wiretap.Is("patch ipaddresses/status"))).To(BeEmpty())

		restore := d.Lose(idOf(address))
		k.Await(address, InPhase(v1alpha1.AddressLost), Says(driver.ConditionLost, driver.ReasonReservationLost, idOf(address)))
		k.Await(claim, InPhase(v1alpha1.ClaimLost))
		restore()
		k.Await(address, InPhase(v1alpha1.AddressBound), HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", driver.ConditionLost)))))
		k.Await(claim, BoundWith(address.Spec.Address))
	})

	It("keeps an address in Conflict while something else uses its IP, also through a restart", func() {
		d := startDriver(driver.Settings{})
		_, address := claimed("web")
		d.edit(idOf(address), func(r *reservation) { r.ConflictsWith = "server i-7" })
		k.Await(address, InPhase(v1alpha1.AddressConflict), Says(driver.ConditionConflict, driver.ReasonConflict, "server i-7"))
		d.stop()
		failure := d.tap.Always(listing, wiretap.Fail)
		d.start()
		d.awaitLists(5)
		failure.End()
		k.Check(address, HaveField("ObjectMeta.ResourceVersion", address.ResourceVersion))
		d.edit(idOf(address), func(r *reservation) { r.ConflictsWith = "" })
		k.Await(address, InPhase(v1alpha1.AddressBound))
	})

	DescribeTable("shows orphans, of which the driver releases", func(after time.Duration, releases bool) {
		d := startDriver(driver.Settings{ReleaseOrphansAfter: after})
		system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
		k.Must(k.Load(system))
		_, address := claimed("web")
		Expect(d.get(idOf(address)).Cluster).To(BeEquivalentTo(system.UID))

		// A restore has brought back this one's Service, and not yet its address.
		shown, service := d.plant("shown", string(system.UID)), Service(ns, "restored").Annotated(v1alpha1.ServiceAutoClaimAnnotation, "false").Obj
		k.Create(service)
		k.Show(service, shown.IP.String())
		kept := []string{idOf(address), shown.ID, d.plant("theirs", "another cluster").ID, d.plant("", string(system.UID)).ID}
		ours := d.plant("ours", string(system.UID))

		count := "1"
		if !releases {
			kept, count = append(kept, ours.ID), "2"
		}
		Eventually(d.ids).Should(ConsistOf(kept))
		Eventually(driverMetrics).Should(Containing(`orphaned_reservations{cluster="this"} `+count, `orphaned_reservations{cluster="other"} 1`,
			`address_driver_call_duration_seconds_count{method="Allocate",result="ok"} 1`))
		d.awaitLists(5)
		Expect(d.ids()).To(ConsistOf(kept))
	},
		Entry("none unless it is asked to", time.Duration(0), false),
		Entry("none before their time", time.Hour, false),
		Entry("only this cluster's", time.Millisecond, true),
	)

	It("does not take a reservation for an orphan whose address the API server refuses so far", func() {
		d := startDriver(driver.Settings{ReleaseOrphansAfter: time.Millisecond})
		refusal, claim := d.tap.Always(wiretap.Is("create ipaddresses"), wiretap.Forbid), Claim(ns, "web").Obj
		k.Create(claim)
		Eventually(driverMetrics).Should(ContainSubstring(`orphaned_reservations{cluster="this"} 1`))
		d.awaitLists(5)
		refusal.End()
		k.Await(claim, BoundWith(IPv4(0)))
		Expect(d.tap.Requests(release)).To(BeEmpty())
		Expect(d.ids()).To(HaveLen(1))
	})
})
