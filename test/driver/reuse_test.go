package driver_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("At a cloud that reuses IDs and IPs, the driver", func() {
	var d *instance
	var claim *v1alpha1.IPAddressClaim
	var address *v1alpha1.IPAddress
	BeforeEach(func() {
		d = startDriver(driver.Settings{})
		claim, address = claimed("web")
	})

	// releaseAndLinger leaves the address deleted and its reservation released, with the finalizer still on.
	releaseAndLinger := func() (goOn func()) {
		stalled, resume := d.stall(wiretap.Is("patch ipaddresses").Named(address.Name))
		k.Delete(claim)
		Eventually(stalled.Hits).Should(Equal(1))
		Expect(d.ids()).To(BeEmpty())
		return resume
	}

	It("does not release the next claim's reservation when it tears an address down again", func() {
		goOn := releaseAndLinger()
		d.reuse(idOf(address), "")
		claimed("next")
		k.Edit(address, func() { address.Labels = map[string]string{"makes": "a-conflict"} })
		goOn()
		k.AwaitGone(address)
		Expect(d.ids()).To(ConsistOf(idOf(address)))
	})

	It("waits for the last address of a fresh reservation's IP to go, and leaks nothing", func() {
		goOn := releaseAndLinger()
		d.reuse("", address.Spec.Address)
		next := Claim(ns, "next").Obj
		k.Create(next)
		// Each try reads the claim first.
		Eventually(d.tap.Requests).WithArguments(wiretap.Is("get ipaddressclaims").Named("next")).Should(HaveLen(2))
		goOn()
		k.Await(next, BoundWith(address.Spec.Address))
		Expect(d.ids()).To(HaveLen(1))
	})

	It("does not wait for good if that address stays", func() {
		releaseAndLinger()
		d.reuse("", address.Spec.Address)
		_, other := claimed("next")
		Expect(other.Name).NotTo(Equal(address.Name))
	})

	It("releases a reservation whose ID a Lost address still has", func() {
		d.Lose(idOf(address))
		k.Await(address, InPhase(v1alpha1.AddressLost))
		d.reuse(idOf(address), "")
		next, other := claimed("next")
		k.Delete(next)
		k.AwaitGone(other)
		Expect(d.ids()).To(BeEmpty())
	})

	It("attaches neither of two addresses with one ID, until one of them is Lost", func() {
		d.stop()
		d.settings.ListInterval = time.Hour
		d.start()
		d.Lose(idOf(address))
		d.reuse(idOf(address), "")
		_, other := claimed("next")
		service, next := Service(ns, "web").Using("web").Obj, Service(ns, "next").Using("next").Obj
		k.Create(service, next)
		k.AwaitWarning(service, driver.ReasonAttachFailed, "same ID")
		k.AwaitWarning(next, driver.ReasonAttachFailed, "same ID")
		Expect(d.tap.Requests(attachment)).To(BeEmpty())

		d.stop()
		d.settings.ListInterval = 50 * time.Millisecond
		d.start()
		Eventually(d.targetOf).WithArguments(idOf(other)).Should(Equal("next"))
		Expect(d.tap.Requests(attachment)).To(HaveLen(1))
	})

	It("reports a fresh reservation as an orphan if a Lost address has its IP", func() {
		d.Lose(idOf(address))
		k.Await(address, InPhase(v1alpha1.AddressLost))
		d.reuse("", address.Spec.Address)
		_, other := claimed("next")
		Expect(other.Name).NotTo(Equal(address.Name))
		Eventually(driverMetrics).Should(ContainSubstring(`orphaned_reservations{cluster="this"} 1`))
	})

	It("takes an address for Lost whose ID and IP are now somebody else's, and does not attach it", func() {
		d.Lose(idOf(address))
		d.reuse(idOf(address), address.Spec.Address)
		d.plant("theirs", "another cluster")
		k.Await(address, InPhase(v1alpha1.AddressLost))
		service := Service(ns, "web").Using("web").Obj
		k.Create(service)
		k.AwaitWarning(service, driver.ReasonAttachFailed, "is Lost")
		Expect(d.tap.Requests(attachment)).To(BeEmpty())
		k.Delete(claim)
		k.AwaitGone(address)
		Expect(d.ids()).To(HaveLen(1))
	})
})
