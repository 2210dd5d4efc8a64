package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("Safety", func() {
	var class *v1alpha1.IPAddressClass
	BeforeEach(func() {
		class = Class(Public).AutoClaim().Obj
		serve(class)
	})
	bind := wiretap.Is("patch ipaddresses").Containing("claimRef")
	supply := func(count int) {
		for i := range count {
			k.Create(Address(IPv4(i)).Obj)
		}
		mgr.Settle()
	}
	taken := func() []v1alpha1.IPAddress {
		var list v1alpha1.IPAddressList
		Expect(k.Client.List(context.Background(), &list, client.MatchingFields{v1alpha1.AddressClaimNamespaceField: ns})).To(Succeed())
		return list.Items
	}
	bindAll := func(count int) {
		var claims []*v1alpha1.IPAddressClaim
		for i := range count {
			claims = append(claims, Claim(ns, fmt.Sprint("claim-", i)).Obj)
			k.Create(claims[i])
		}
		for _, claim := range claims {
			k.Await(claim, InPhase(v1alpha1.ClaimBound))
		}
	}

	It("gives each claim one address while the address cache lags [SAFE-3]", func() {
		supply(20)
		mgr.Tap.Hold(wiretap.Addresses)
		bindAll(5)
		mgr.Settle(wiretap.Addresses)
		Expect(taken()).To(HaveLen(5))
	})

	It("gives each claim one address while replies are lost [SAFE-4]", func() {
		supply(20)
		mgr.Tap.Hold(wiretap.Addresses)
		mgr.Tap.Always(bind, wiretap.LoseReply)
		bindAll(5)
		mgr.Settle(wiretap.Addresses)
		Expect(taken()).To(HaveLen(5))
	})

	It("takes the next candidate when another party gets to an address first [SAFE-1]", func() {
		rival := pending(Claim(ns, "rival").Naming("ip-203-0-113-9"))
		contested := available(Address(ip1))
		available(Address(ip2))
		mgr.Tap.Hold(wiretap.Addresses)
		k.Edit(contested, func() { AddressBuilder{Obj: contested}.BoundTo(rival) })
		claim := Claim(ns, "web").Obj
		k.Create(claim)
		k.Await(claim, BoundWith(ip2))
		k.Check(contested, HeldBy(rival))
		Expect(string(mgr.Log.Contents())).NotTo(ContainSubstring("Reconciler error"))
	})

	It("does not delete a new address that has a doomed one's name [SAFE-1]", func() {
		claim, address := pair(Claim(ns, "web"), Address(ip1).Policy(v1alpha1.ReclaimDelete))
		mgr.Tap.Once(wiretap.Is("delete ipaddresses"), wiretap.After(func() {
			k.ForceDelete(address)
			k.Create(Address(ip1).Obj)
		}))
		k.Delete(claim)
		k.AwaitGone(claim)
		mgr.Settle()
		k.Check(Address(ip1).Obj, Unclaimed(), Not(Terminating()))
	})

	It("keeps what other parties write, also at the same moment [SAFE-1, SAFE-8]", func() {
		theirs := metav1.Condition{Type: "Probed", Status: metav1.ConditionTrue, Reason: "Probed", LastTransitionTime: metav1.Now()}
		address := available(Address(ip1))
		seen := address.DeepCopy()
		mgr.Tap.Once(wiretap.Is("update ipaddresses/status").Containing("Held by"), wiretap.After(func() {
			k.EditStatus(seen, func() {
				meta.SetStatusCondition(&AddressBuilder{Obj: seen}.AnnouncedIn(ns).Obj.Status.Conditions, theirs)
			})
		}))
		claim := Claim(ns, "web").Finalizer("example.com/backup").Obj
		k.Create(claim)
		k.Await(address, InPhase(v1alpha1.AddressBound))
		k.EditStatus(claim, func() { meta.SetStatusCondition(&claim.Status.Conditions, theirs) })
		k.Edit(claim, func() { claim.Spec.Family = v1alpha1.FamilyDual })
		k.Await(claim, InPhase(v1alpha1.ClaimLost), Says("Probed", "Probed"))
		k.Delete(claim)

		k.Await(claim, WithFinalizers("example.com/backup"))
		k.Await(address, InPhase(v1alpha1.AddressReleased), Says("Probed", "Probed"), HaveField("Status.AssociatedTo.Name", "old"))
	})

	Context("while the claim cache lags", func() {
		var claim *v1alpha1.IPAddressClaim
		BeforeEach(func() {
			mgr.Tap.Hold(wiretap.Claims)
			claim = Claim(ns, "web").Obj
			k.Create(claim)
		})

		DescribeTable("does not reclaim a live claim's address [SAFE-2]", func(policy v1alpha1.ReclaimPolicy) {
			address := Address(ip1).Policy(policy).BoundTo(claim).Obj
			k.Create(address)
			mgr.Settle(wiretap.Claims)
			k.Check(address, Not(Terminating()), Not(InPhase(v1alpha1.AddressReleased)))
			mgr.Tap.Release(wiretap.Claims)
			k.Await(claim, BoundWith(ip1))
		}, Entry("under Delete", v1alpha1.ReclaimDelete), Entry("under Retain", v1alpha1.ReclaimRetain))

		It("does not take a failed read for absence [SAFE-2]", func() {
			reads := mgr.Tap.Always(wiretap.Is("get ipaddressclaims").Named("web"), wiretap.Fail)
			address := Address(ip1).Policy(v1alpha1.ReclaimDelete).BoundTo(claim).Obj
			k.Create(address)
			Eventually(reads.Hits).Should(BeNumerically(">", 2))
			k.Check(address, Not(Terminating()))
		})

		It("does not let a live claim's address be deleted [SAFE-2, ADDR-1]", func() {
			address := Address(ip1).BoundTo(claim).Finalizer(v1alpha1.AddressFinalizer).Obj
			k.Create(address)
			k.Delete(address)
			mgr.Settle(wiretap.Claims)
			k.Check(address, WithFinalizers(v1alpha1.AddressFinalizer))
		})
	})

	Context("while the address cache lags", func() {
		It("does not let a class go that has an address [SAFE-2, CLASS-1]", func() {
			mgr.Tap.Hold(wiretap.Addresses)
			k.Create(Address(ip1).Obj)
			k.Delete(class)
			mgr.Settle(wiretap.Addresses)
			k.Check(class, WithFinalizers(v1alpha1.ClassFinalizer))
		})

		It("does not mark a claim Lost whose address exists [SAFE-2]", func() {
			claim := pending(Claim(ns, "web"))
			mgr.Tap.Hold(wiretap.Addresses)
			address := Address(ip1).BoundTo(claim).Obj
			k.Create(address)
			k.EditStatus(claim, func() { ClaimBuilder{Obj: claim}.Listing(address) })
			mgr.Settle(wiretap.Addresses)
			k.Check(claim, BoundWith(ip1))
		})
	})

	It("does not recycle by a release delay that has just been raised [SAFE-2, ADDR-10]", func() {
		claim, address := pair(Claim(ns, "web"), Address(ip1))
		k.Edit(class, func() { class.Spec.ReleaseDelay = "0s" })
		mgr.Settle()
		mgr.Tap.Hold(wiretap.Classes)
		k.Edit(class, func() { class.Spec.ReleaseDelay = "1h" })
		k.Delete(claim)
		k.AwaitGone(claim)
		mgr.Settle(wiretap.Classes)
		k.Check(address, InPhase(v1alpha1.AddressReleased), HeldBy(claim))
	})

	It("catches up with its predecessor's writes before its first bind [SAFE-5]", func() {
		spare, given := available(Address(ip1)), available(Address(ip2))
		mgr.Stop()
		claim := Claim(ns, "web").Obj
		k.Create(claim)
		mgr.Tap.Forget()
		// The informer's lists have parameters, and the consistent read has none.
		consistentRead := func(r wiretap.Request) bool { return r.String() == "list ipaddresses" && r.Query == "" }
		mgr.Tap.Once(consistentRead, wiretap.After(func() {
			mgr.Tap.Hold(wiretap.Addresses)
			k.Edit(given, func() { AddressBuilder{Obj: given}.BoundTo(claim) })
		}))
		mgr.Start()
		Eventually(func() int { return len(mgr.Requests(consistentRead)) }).Should(BeNumerically(">", 3))
		mgr.Tap.Release(wiretap.Addresses)
		mgr.Settle()
		k.Check(Claim(ns, "web").Obj, BoundWith(ip2))
		k.Check(spare, Unclaimed())
	})

	It("serves one claim ahead of another namespace's burst [CLAIM-13]", func() {
		const burst = 150
		other := k.Namespace()
		supply(burst + 1)
		// Every worker is kept busy until the whole burst is queued.
		queued := make(chan struct{})
		mgr.Tap.Always(func(r wiretap.Request) bool { return r.IsWrite() && r.Namespace == ns }, wiretap.After(func() { <-queued }))
		for i := range burst {
			k.Create(Claim(ns, fmt.Sprint("claim-", i)).Obj)
		}
		single := Claim(other, "single").Obj
		k.Create(single)
		k.Ping(wiretap.Claims)
		close(queued)
		k.Await(single, InPhase(v1alpha1.ClaimBound))
		binds := mgr.Requests(bind)
		Expect(slices.IndexFunc(binds, func(r wiretap.Request) bool { return strings.Contains(r.Body, other) })).To(BeNumerically("<", burst/2))
	})

	It("writes nothing and reads no object after a restart on a settled cluster [SAFE-7, SAFE-2]", func() {
		released(Address("192.0.2.1"))
		claim, deleted := pair(Claim(ns, "web"), Address(ip1))
		k.Delete(deleted)
		_, lost := pair(Claim(ns, "lost"), Address(ip2))
		k.SetPhase(lost, v1alpha1.AddressLost)
		available(Address(ipv6))
		k.Create(Address("bad").Obj, Address(ip1).Name("twin").Obj, Address(ip3).BoundTo(claim).Obj, Service(ns, "shop").Obj,
			Claim(ns, "classless").Class("").Obj, Claim(ns, "picky").Naming("missing").Obj)
		mgr.Settle()
		mgr.Stop()

		mgr.Tap.Forget()
		serve()
		Expect(mgr.Requests(func(r wiretap.Request) bool { return r.Verb != "list" && r.Verb != "watch" })).To(BeEmpty())
	})
})
