package integration

import (
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("A write that keeps failing", func() {
	BeforeEach(func() { serve(Class(Public).Obj) })
	bind := wiretap.Is("patch ipaddresses").Containing("claimRef")
	stalled := And(InPhase(v1alpha1.ClaimPending), Says(bound, waiting, "No IPv4 address yet", "being tried again"))
	// delay answers the next match with an error, and keeps the request for later.
	delay := func(match wiretap.Match) <-chan wiretap.Exchange {
		delayed := make(chan wiretap.Exchange, 1)
		mgr.Tap.Once(match, func(e wiretap.Exchange) (*http.Response, error) {
			delayed <- e
			return wiretap.Fail(e)
		})
		return delayed
	}

	It("keeps the claim from any other address while it may still be applied [SAFE-4, CLAIM-19]", func() {
		first := available(Address(ip2))
		delayed := delay(bind)
		retries := mgr.Tap.Always(bind.Named(first.Name), wiretap.Fail)
		claim := Claim(ns, "web").Obj
		k.Create(claim)
		k.Await(claim, stalled)
		smaller := available(Address(ip1))
		k.Create(Address(ip3).BoundTo(claim).Obj)
		Eventually(retries.Hits).Should(BeNumerically(">", retries.Hits()+1))
		k.Check(claim, Stamped(""), Lists())

		Expect((<-delayed).Deliver()).To(Succeed())
		k.Await(claim, BoundWith(ip2))
		k.Check(smaller, Unclaimed())
	})

	It("is ruled out for good if its retry is refused [SAFE-4]", func() {
		first := available(Address(ip1))
		available(Address(ip2))
		delayed := delay(bind)
		mgr.Tap.Always(bind.Named(first.Name), wiretap.Forbid)
		claim := Claim(ns, "web").Obj
		k.Create(claim)
		k.Await(claim, BoundWith(ip2))

		Expect((<-delayed).Deliver()).To(Succeed())
		k.Await(first, Unclaimed(), Says(bound, "Available", "Free"))
	})

	It("does not hold up the claim's deletion [CLAIM-19, RECLAIM-3]", func() {
		available(Address(ip1))
		mgr.Tap.Always(bind, wiretap.Fail)
		claim := Claim(ns, "web").Obj
		k.Create(claim)
		k.Await(claim, stalled)
		k.Delete(claim)
		k.AwaitGone(claim)
	})

	It("keeps the IP from another claim while a status that lists it may still be applied [SAFE-9]", func() {
		claim, heir := pending(Claim(ns, "web")), pending(Claim(ns, "heir"))
		status := wiretap.Is("update ipaddressclaims/status").Named("web")
		delayed := delay(status)
		retries := mgr.Tap.Always(status, wiretap.Fail)
		address := Address(ip1).BoundTo(claim).Obj
		k.Create(address)
		Eventually(retries.Hits).Should(BeNumerically(">", 0))
		k.Edit(address, func() { AddressBuilder{Obj: address}.BoundTo(heir) })
		Eventually(retries.Hits).Should(BeNumerically(">", retries.Hits()+2))
		Expect((<-delayed).Deliver()).To(Succeed())
		k.Check(heir, Lists())

		retries.End()
		k.Await(heir, BoundWith(ip1))
		k.Check(claim, Lists())
	})

	It("on one address does not block the pool [CLAIM-19]", func() {
		mgr.Tap.Always(bind.Named(available(Address(ip1)).Name), wiretap.Forbid)
		pair(Claim(ns, "web"), Address(ip2))
	})

	It("that is refused only once changes nothing [CLAIM-19]", func() {
		available(Address(ip2))
		mgr.Tap.Once(bind, wiretap.Forbid)
		pair(Claim(ns, "web"), Address(ip1))
	})

	It("for one claim lets the next in line have the address [CLAIM-13, CLAIM-19]", func() {
		first, second := pending(Claim(ns, "first")), pending(Claim(ns, "second"))
		mgr.Tap.Always(bind.Containing(string(first.UID)), wiretap.Forbid)
		k.Create(Address(ip1).Obj)
		k.Await(second, BoundWith(ip1))
		expectWarning(first, v1alpha1.ReasonBindFailed, "ip-203-0-113-1", "forbidden")
	})

	DescribeTable("backs off for each claim, and warns each once [CLAIM-19]", func(refused wiretap.Match, supply int) {
		const claims, tries = 5, 8
		var last *v1alpha1.IPAddressClaim
		for i := range claims {
			last = pending(Claim(ns, fmt.Sprint("claim-", i)))
		}
		rule, start := mgr.Tap.Always(refused, wiretap.Forbid), time.Now()
		for i := range supply {
			k.Create(Address(IPv4(i)).Obj)
		}
		// The waits double from 5 ms, and a few tries come from real changes.
		Eventually(rule.Hits).Should(BeNumerically(">=", claims*tries))
		Expect(time.Since(start)).To(BeNumerically(">", 300*time.Millisecond))
		expectWarning(last, v1alpha1.ReasonBindFailed)
	},
		Entry("a bind", bind, 1),
		Entry("a status", wiretap.Is("update ipaddressclaims/status").Containing(`"addresses"`), 5),
	)

	It("gives no event until it is applied [SAFE-7]", func() {
		claim, address := pair(Claim(ns, "web"), Address(ip1).Policy(v1alpha1.ReclaimDelete))
		failing := mgr.Tap.Always(wiretap.Is("delete ipaddresses"), wiretap.Fail)
		mgr.Tap.Always(wiretap.Is("delete ipaddresses"), wiretap.LoseReply)
		k.Delete(claim)
		Eventually(failing.Hits).Should(BeNumerically(">", 3))
		Expect(k.Events(claim, corev1.EventTypeNormal, v1alpha1.ReasonAddressDeleted)).To(BeEmpty())
		failing.End()
		k.AwaitGone(address)
		expectNormal(claim, v1alpha1.ReasonAddressDeleted)
	})
})
