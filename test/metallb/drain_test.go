package metallb_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// test/packets shows why: the old backend goes on answering until kube-proxy has caught up.
var _ = Describe("A detached IP gets time to drain", func() {
	var former, next *v1alpha1.IPAddressClaim
	// detachOnlyIP deletes the Service that has the class's one IP, while another namespace waits for it.
	detachOnlyIP := func(class ClassBuilder) time.Time {
		GinkgoHelper()
		accepted(class.Ranged(`{addresses: [` + ip1 + `], metallb: {}}`))
		former, next = claimed(Claim(ns, "web"), ip1), Claim(k.Namespace(), "web").Obj
		service := attached(Service(ns, "web").Using("web"), ip1)
		k.Create(next, Service(next.Namespace, "web").Using("web").Obj)
		start := time.Now()
		tenant.Delete(service)
		k.Await(Address(ip1).Obj, AttachedTo(nil))
		return start
	}

	It("before the driver gives it to another claim", func() {
		start := detachOnlyIP(Class(Public).Policy(v1alpha1.ReclaimDelete))
		tenant.Delete(former)
		k.Await(next, BoundWith(ip1))
		Expect(time.Since(start)).To(BeNumerically(">=", driver.DrainTime))
	})

	It("before a Service of another namespace shows it, also if the core recycles it at once", func() {
		start := detachOnlyIP(Class(Public).ReleaseDelay("0s"))
		tenant.Delete(former)
		k.Await(Service(next.Namespace, "web").Obj, Shows(ip1))
		Expect(time.Since(start)).To(BeNumerically(">=", driver.DrainTime))
	})

	It("under a new leader too", func() {
		detachOnlyIP(Class(Public).Policy(v1alpha1.ReclaimDelete))
		rangeDriver.stop()
		start := time.Now()
		rangeDriver = startDriver(true)
		tenant.Delete(former)
		k.Await(next, BoundWith(ip1))
		Expect(time.Since(start)).To(BeNumerically(">=", driver.DrainTime))
	})
})
