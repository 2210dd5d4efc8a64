package fault

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("A driver that provisions while the core matches", func() {
	const claims, free = 40, 20
	var mgr *Manager
	BeforeEach(func() {
		mgr = newManager()
		settled(Class(Public).Obj)
		startDriver(free)
	})

	It("is asked only for what the pool lacks", func() {
		supply(free)
		converge()
		// Slow binds give a driver that is woken too early the time to act.
		mgr.Tap.Always(wiretap.Is("patch ipaddresses").Containing("claimRef"), wiretap.After(func() { _ = census() }))
		burst(claims, nil)
		Eventually(census).Should(HaveKeyWithValue("claims Bound", claims))
		converge()
		Expect(census()).To(Equal(map[string]int{"claims Bound": claims, "addresses Bound": claims}))
	})

	It("leaves each claim one address when supply arrives at the same moment", func() {
		for i := range claims {
			k.Create(Claim(ns, fmt.Sprint("claim-", i)).Obj)
			if i%2 == 1 {
				k.Create(Address(IPv4(i / 2)).Obj)
			}
		}
		Eventually(census).Should(HaveKeyWithValue("claims Bound", claims))
		converge()
		Expect(census()).To(HaveKeyWithValue("addresses Bound", claims))
	})
})

var _ = It("A claim that is deleted just as it is woken passes its wake-up on", func() {
	mgr, first, second := newManager(), Claim(ns, "first").Obj, Claim(ns, "second").Obj
	settled(Class(Public).Obj, first)
	settled(second)
	// The first claim's reconcile is busy while the address arrives, so it keeps its place in line until it finds itself deleted.
	busy, proceed := make(chan struct{}), make(chan struct{})
	mgr.Tap.Once(wiretap.Is("patch ipaddressclaims").Named("first"), wiretap.After(func() {
		close(busy)
		<-proceed
	}))
	k.Edit(first, func() { first.Annotations = nil })
	Eventually(busy).Should(BeClosed())
	address := Address(ip1).Obj
	k.Create(address)
	k.Await(address, Unclaimed())
	k.Ping()
	k.Delete(first)
	close(proceed)

	converge()
	k.Check(second, BoundWith(ip1))
})
