package integration

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("The release delay", func() {
	var class *v1alpha1.IPAddressClass
	BeforeEach(func() {
		class = Class(Public).Obj
		serve(class)
	})
	setDelay := func(delay string) {
		k.Edit(class, func() { class.Spec.ReleaseDelay = delay })
		mgr.Settle()
	}
	backdate := func(address *v1alpha1.IPAddress) {
		k.EditStatus(address, func() {
			address.Status.Conditions[0].LastTransitionTime = metav1.NewTime(time.Now().Add(-48 * time.Hour))
		})
	}
	expectKept := func(address *v1alpha1.IPAddress) {
		GinkgoHelper()
		mgr.Settle()
		k.Check(address, InPhase(v1alpha1.AddressReleased), HaveField("Spec.ClaimRef", Not(BeNil())))
	}

	It("recycles an address once it has passed, and never early [ADDR-10, ADDR-11]", func() {
		setDelay("2s")
		claim, address := pair(Claim(ns, "web"), Address(ip1))
		start := time.Now()
		k.Delete(claim)
		k.Await(address, Unclaimed())
		Expect(time.Since(start)).To(BeNumerically(">=", 2*time.Second))
		expectNormal(address, v1alpha1.ReasonReleaseDelayElapsed, "2s")
	})

	It("follows a change to the class [ADDR-10]", func() {
		address := released(Address(ip1))
		backdate(address)
		expectKept(address)
		setDelay("2562047h")
		expectKept(address)
		setDelay("47h")
		k.Await(address, Unclaimed())
	})

	It("of 0s means at once [ADDR-10]", func() {
		address := released(Address(ip1))
		setDelay("0s")
		k.Check(address, Unclaimed())
	})

	It("does not apply without a class [ADDR-10]", func() {
		address := released(Address(ip1))
		setDelay("1h")
		k.ForceDelete(class)
		backdate(address)
		expectKept(address)
	})

	It("spares a held address [ADDR-12]", func() {
		address := released(Address(ip1).Held("true"))
		setDelay("0s")
		expectKept(address)
		k.Edit(address, func() { address.Annotations = nil })
		k.Await(address, Unclaimed())
	})

	It("starts at the release, however long the address was Available before [ADDR-11]", func() {
		setDelay("1h")
		address := available(Address(ip1))
		backdate(address)
		k.Edit(address, func() { address.Spec.ClaimRef = &v1alpha1.ClaimReference{Namespace: ns, Name: "gone", UID: "gone"} })
		expectKept(address)
	})

	It("starts at the first reconcile for an address that was Released with no condition [ADDR-11]", func() {
		setDelay("1h")
		address := released(Address(ip1))
		start := time.Now().Truncate(time.Second)
		k.EditStatus(address, func() { address.Status.Conditions = nil })
		k.Await(address, HaveField("Status.Conditions", ConsistOf(HaveField("LastTransitionTime.Time", BeTemporally(">=", start)))))
		expectKept(address)
	})

	It("starts again after a driver's phase [ADDR-11, ADDR-4]", func() {
		address := released(Address(ip1))
		backdate(address)
		k.SetPhase(address, v1alpha1.AddressConflict)
		setDelay("1h")
		k.Check(address, InPhase(v1alpha1.AddressConflict))
		k.SetPhase(address, v1alpha1.AddressReleased)
		expectKept(address)
	})

	It("spares a held pre-binding until its claim comes [ADDR-9, ADDR-12]", func() {
		setDelay("0s")
		claim := Claim(ns, "late").Obj
		address := Address(ip1).PreBoundTo(claim).Held("true").Obj
		k.Create(address)
		k.SetPhase(address, v1alpha1.AddressReleased) // As it would be after the ten seconds.
		expectKept(address)
		k.Create(claim)
		k.Await(claim, BoundWith(ip1))
	})

	It("starts again when a Released address is bound and released in quick succession [ADDR-11]", func() {
		address := released(Address(ip1))
		backdate(address)
		claim := pending(Claim(ns, "web"))
		// The claim goes while the manager is saving its status.
		mgr.Tap.Once(wiretap.Is("update ipaddressclaims/status").Containing(ip1), wiretap.After(func() { k.Delete(Claim(ns, "web").Obj) }))
		k.Edit(address, func() { AddressBuilder{Obj: address}.PreBoundTo(claim) })
		k.AwaitGone(claim)
		setDelay("1h")
		expectKept(address)
	})
})
