package ledger

import (
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

// fixture plays the API server and the informers, and notes who is woken.
type fixture struct {
	*Ledger
	version int
	woken   sets.Set[string]
}

func newFixture() *fixture {
	f := &fixture{Ledger: New(), woken: sets.New[string]()}
	for _, change := range claimChanges {
		f.Subscribe(change, func(key Key, _ Priority) { f.woken.Insert(key.Name) })
	}
	for _, change := range slices.Concat(addressChanges, classChanges) {
		f.Subscribe(change, func(Key, Priority) {})
	}
	utilruntime.Must(f.Start())
	return f
}

// store gives an object its next version, and a UID if it has none.
func (f *fixture) store(object metav1.Object) {
	f.version++
	object.SetResourceVersion(strconv.Itoa(f.version))
	if object.GetUID() == "" {
		object.SetUID(types.UID("uid-" + object.GetResourceVersion()))
	}
}

func (f *fixture) addAddress(n int) *v1alpha1.IPAddress {
	address := fixtures.Address(fixtures.IPv4(n)).Phase(v1alpha1.AddressAvailable).Obj
	f.store(address)
	f.Addresses.Observe(address)
	return address
}

func (f *fixture) claim(name string) *v1alpha1.IPAddressClaim {
	claim := fixtures.Claim("tenant", name).Obj
	f.store(claim)
	f.Claims.Observe(claim)
	return claim
}

func (f *fixture) next(address *v1alpha1.IPAddress) *v1alpha1.IPAddress {
	next := address.DeepCopy()
	f.store(next)
	return next
}

func (f *fixture) reserve(claim *v1alpha1.IPAddressClaim) *PendingBind {
	return f.Reserve(claim, fixtures.Public, v1alpha1.FamilyIPv4, "")
}

func (f *fixture) drainWoken() []string {
	defer f.woken.Clear()
	return sets.List(f.woken)
}

// [SAFE-3]
func TestAReplyOutranksALaggingInformer(t *testing.T) {
	g, f := NewWithT(t), newFixture()
	first := f.addAddress(1)
	second := f.next(first)
	third := f.next(second)

	g.Expect(f.Addresses.Assume(third)).To(BeTrue())
	f.Addresses.Observe(second)
	f.Addresses.Assume(second)
	g.Expect(f.Addresses.Get(KeyOf(first))).To(BeIdenticalTo(third))
}

func TestOnlyTheInformerAddsObjects(t *testing.T) {
	g, f := NewWithT(t), newFixture()
	old := f.addAddress(1)
	successor := f.next(old)
	successor.UID = "successor"

	g.Expect(f.Addresses.Assume(successor)).To(BeFalse())
	g.Expect(f.Addresses.Get(KeyOf(old))).To(BeNil(), "a successor proves that the old object is gone")
	f.Addresses.Observe(old)
	g.Expect(f.Addresses.Get(KeyOf(old))).To(BeNil())
	f.Addresses.Observe(successor)
	f.Addresses.MarkDeleted(old)
	g.Expect(f.Addresses.Get(KeyOf(old))).To(BeIdenticalTo(successor))
}

// [SAFE-5]
func TestABaselineMarksWhatItLacksAsDeleted(t *testing.T) {
	g, f := NewWithT(t), newFixture()
	kept, deleted := f.addAddress(1), f.addAddress(2)
	unseen, survivor := fixtures.Address(fixtures.IPv4(3)).Obj, fixtures.Address(fixtures.IPv4(4)).Obj
	f.store(unseen)
	f.store(survivor)
	list := &metav1.PartialObjectMetadataList{
		ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(f.version)},
		Items:    []metav1.PartialObjectMetadata{{ObjectMeta: kept.ObjectMeta}, {ObjectMeta: survivor.ObjectMeta}},
	}
	later := f.addAddress(5)

	g.Expect(f.Addresses.Behind(list.Items)).To(ConsistOf(HaveField("Name", survivor.Name)))
	f.Addresses.Baseline(list)
	f.Addresses.Observe(unseen)
	f.Addresses.Observe(survivor)
	g.Expect(f.AddressesOfClass(fixtures.Public)).To(ConsistOf(kept.Name, survivor.Name, later.Name), "%s is gone", deleted.Name)
}

// [SAFE-4]
func TestAReservationLastsUntilItsOutcomeIsKnown(t *testing.T) {
	g, f := NewWithT(t), newFixture()
	address, a, b := f.addAddress(2), f.claim("a"), f.claim("b")
	bind := f.reserve(a)
	smaller := f.addAddress(1)

	g.Expect(f.reserve(a)).To(BeIdenticalTo(bind))
	g.Expect(f.BeginBind(b, address)).To(BeNil())
	f.drainWoken()
	f.Addresses.Observe(f.next(address))
	g.Expect(f.drainWoken()).To(ConsistOf("a"))
	g.Expect(f.reserve(a).Address).To(BeIdenticalTo(smaller))
}

func TestAbortBindWakesARivalButNotTheClaimItself(t *testing.T) {
	g, f := NewWithT(t), newFixture()
	address, a, b := f.addAddress(1), f.claim("a"), f.claim("b")
	bind := f.BeginBind(a, address)
	g.Expect(f.BeginBind(b, address)).To(BeNil())
	f.drainWoken()
	f.AbortBind(bind)
	g.Expect(f.drainWoken()).To(ConsistOf("b"))
}

// [CLAIM-13]
func TestAFreeAddressWakesOneClaim(t *testing.T) {
	g, f := NewWithT(t), newFixture()
	oldest, middle, youngest := f.claim("oldest"), f.claim("middle"), f.claim("youngest")
	oldest.CreationTimestamp.Time, middle.CreationTimestamp.Time, youngest.CreationTimestamp.Time = time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0)
	g.Expect(f.reserve(middle)).To(BeNil())
	g.Expect(f.reserve(oldest)).To(BeNil())
	f.drainWoken()

	address := f.addAddress(1)
	g.Expect(f.drainWoken()).To(ConsistOf("oldest"))
	g.Expect(f.reserve(youngest)).To(BeNil(), "a newcomer must not jump the queue")
	f.FinishReconcile(KeyOf(oldest), "", nil)
	g.Expect(f.drainWoken()).To(ConsistOf("middle"))
	g.Expect(f.reserve(middle).Address).To(BeIdenticalTo(address))
}

// [SAFE-9]
func TestAnIPThatAClaimIsAboutToListIsNotFree(t *testing.T) {
	g, f := NewWithT(t), newFixture()
	a, b := f.claim("a"), f.claim("b")
	bound := fixtures.AddressBuilder{Obj: f.next(f.addAddress(1))}.BoundTo(a).Obj
	f.Addresses.Observe(bound)
	status := &PendingStatus{Claim: a}
	g.Expect(f.BeginStatus(status, []*v1alpha1.IPAddress{bound})).To(BeTrue())

	cleared := f.next(bound)
	cleared.Spec.ClaimRef = nil
	f.Addresses.Observe(cleared)
	g.Expect(f.reserve(b)).To(BeNil())
	g.Expect(f.BeginBind(b, cleared)).To(BeNil())

	f.AbortStatus(status)
	g.Expect(f.BeginStatus(status, []*v1alpha1.IPAddress{bound})).To(BeFalse())
	g.Expect(f.reserve(b)).NotTo(BeNil())
}
