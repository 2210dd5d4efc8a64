package fault

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("A change of leader", func() {
	bind := wiretap.Is("patch ipaddresses").Containing("claimRef")
	var (
		mgr    *Manager
		claim  *v1alpha1.IPAddressClaim
		first  *v1alpha1.IPAddress
		unsent chan wiretap.Exchange
	)
	// The old leader dies with a bind on its way, and a smaller address appears.
	BeforeEach(func() {
		mgr, claim, first, unsent = newManager(), Claim(ns, "web").Obj, Address(ip2).Obj, make(chan wiretap.Exchange, 1)
		settled(Class(Public).Obj, first)
		mgr.Tap.Once(bind, func(e wiretap.Exchange) (*http.Response, error) {
			unsent <- e
			return wiretap.Fail(e)
		})
		retries := mgr.Tap.Always(bind, wiretap.Fail)
		k.Create(claim)
		Eventually(unsent).Should(HaveLen(1))
		Eventually(retries.Hits).Should(BeNumerically(">", 0))
		smaller := Address(ip1).Obj
		k.Create(smaller)
		k.Await(smaller, Unclaimed())
		mgr.Crash()
		retries.End()
	})

	It("to a standby whose cache lacks the last bind does not bind again", func() {
		// The lease is taken, so the successor fills its caches and waits.
		lease := Lease()
		lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new("predecessor"), LeaseDurationSeconds: new(int32(3600))}
		k.Create(lease)
		DeferCleanup(func() {
			mgr.Stop()
			k.Delete(lease)
		})
		mgr.Elect = true
		mgr.Tap.Forget()
		mgr.Start()
		Eventually(mgr.Requests).WithArguments(wiretap.Is("get leases")).ShouldNot(BeEmpty())
		mgr.Tap.Hold(wiretap.Addresses)
		Expect((<-unsent).Deliver()).To(Succeed())

		mgr.Tap.Forget()
		k.Edit(lease, func() { lease.Spec.HolderIdentity = nil })
		Eventually(func() int {
			return len(mgr.Requests(wiretap.Is("list ipaddresses"))) + 5*len(mgr.Requests(bind))
		}).Should(BeNumerically(">=", 5), "it either binds or keeps checking")
		mgr.Tap.Release(wiretap.Addresses)
		converge()
		k.Check(claim, BoundWith(ip2))
		Expect(census()).To(Equal(oneSpare))
	})

	It("before a late bind is applied leaves the claim its address, and refuses the late one", func() {
		history.LateWrites = true
		DeferCleanup(func() { history.LateWrites = false })
		before := history.SecondBinds
		mgr.Start()
		k.Await(claim, BoundWith(ip1))

		Expect((<-unsent).Deliver()).To(Succeed())
		converge()
		Expect(history.SecondBinds).To(Equal(before + 1))
		k.Check(claim, BoundWith(ip1), Says(v1alpha1.ConditionBound, v1alpha1.ReasonBound, "Refused "+first.Name))
		k.Check(first, InPhase(v1alpha1.AddressPending))
	})
})
