package ledger

import (
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

// desk plays the API server and the informers, and notes who is woken.
type desk struct {
	*Ledger
	version int
	woken   sets.Set[string]
}

func newDesk() *desk {
	d := &desk{Ledger: New(), woken: sets.New[string]()}
	ignore := func(Key, Urgency) {}
	d.Start(Wakers{Claim: func(key Key, _ Urgency) { d.woken.Insert(key.Name) }, Address: ignore, Class: ignore})
	return d
}

// store gives an object its next version, and a UID if it has none.
func (d *desk) store(object metav1.Object) {
	d.version++
	object.SetResourceVersion(strconv.Itoa(d.version))
	if object.GetUID() == "" {
		object.SetUID(types.UID("uid-" + object.GetResourceVersion()))
	}
}

func (d *desk) offer(n int) *v1alpha1.IPAddress {
	address := fixtures.Address(fixtures.IPv4(n)).Phase(v1alpha1.AddressAvailable).Obj
	d.store(address)
	d.Addresses.Observe(address)
	return address
}

func (d *desk) claim(name string) *v1alpha1.IPAddressClaim {
	claim := fixtures.Claim("tenant", name).Obj
	d.store(claim)
	d.Claims.Observe(claim)
	return claim
}

func (d *desk) next(address *v1alpha1.IPAddress) *v1alpha1.IPAddress {
	next := address.DeepCopy()
	d.store(next)
	return next
}

func (d *desk) reserve(claim *v1alpha1.IPAddressClaim) *Tie {
	return d.Reserve(claim, fixtures.Public, v1alpha1.FamilyIPv4, "")
}

func (d *desk) takeWoken() []string {
	defer d.woken.Clear()
	return sets.List(d.woken)
}

// [SAFE-3]
func TestAReplyOutranksALaggingInformer(t *testing.T) {
	g, d := NewWithT(t), newDesk()
	first := d.offer(1)
	second := d.next(first)
	third := d.next(second)

	g.Expect(d.Addresses.Learn(third)).To(BeTrue())
	d.Addresses.Observe(second)
	d.Addresses.Learn(second)
	g.Expect(d.Addresses.Get(KeyOf(first))).To(BeIdenticalTo(third))
}

func TestOnlyTheInformerAddsObjects(t *testing.T) {
	g, d := NewWithT(t), newDesk()
	old := d.offer(1)
	successor := d.next(old)
	successor.UID = "successor"

	g.Expect(d.Addresses.Learn(successor)).To(BeFalse())
	g.Expect(d.Addresses.Get(KeyOf(old))).To(BeNil(), "a successor proves that the old object is gone")
	d.Addresses.Observe(old)
	g.Expect(d.Addresses.Get(KeyOf(old))).To(BeNil())
	d.Addresses.Observe(successor)
	d.Addresses.Bury(old)
	g.Expect(d.Addresses.Get(KeyOf(old))).To(BeIdenticalTo(successor))
}

// [SAFE-5]
func TestABaselineBuriesWhatItLacks(t *testing.T) {
	g, d := NewWithT(t), newDesk()
	kept, deleted := d.offer(1), d.offer(2)
	unseen, survivor := fixtures.Address(fixtures.IPv4(3)).Obj, fixtures.Address(fixtures.IPv4(4)).Obj
	d.store(unseen)
	d.store(survivor)
	list := &metav1.PartialObjectMetadataList{
		ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(d.version)},
		Items:    []metav1.PartialObjectMetadata{{ObjectMeta: kept.ObjectMeta}, {ObjectMeta: survivor.ObjectMeta}},
	}
	later := d.offer(5)

	g.Expect(d.Addresses.Behind(list.Items)).To(ConsistOf(HaveField("Name", survivor.Name)))
	d.Addresses.Baseline(list)
	d.Addresses.Observe(unseen)
	d.Addresses.Observe(survivor)
	g.Expect(d.AddressesOfClass(fixtures.Public)).To(ConsistOf(kept.Name, survivor.Name, later.Name), "%s is gone", deleted.Name)
}

// [SAFE-4]
func TestAReservationLastsUntilItsOutcomeIsKnown(t *testing.T) {
	g, d := NewWithT(t), newDesk()
	address, a, b := d.offer(2), d.claim("a"), d.claim("b")
	tie := d.reserve(a)
	smaller := d.offer(1)

	g.Expect(d.reserve(a)).To(BeIdenticalTo(tie))
	g.Expect(d.Tie(b, address)).To(BeNil())
	d.takeWoken()
	d.Addresses.Observe(d.next(address))
	g.Expect(d.takeWoken()).To(ConsistOf("a"))
	g.Expect(d.reserve(a).Address).To(BeIdenticalTo(smaller))
}

func TestUntieWakesARivalButNotTheClaimItself(t *testing.T) {
	g, d := NewWithT(t), newDesk()
	address, a, b := d.offer(1), d.claim("a"), d.claim("b")
	tie := d.Tie(a, address)
	g.Expect(d.Tie(b, address)).To(BeNil())
	d.takeWoken()
	d.Untie(tie)
	g.Expect(d.takeWoken()).To(ConsistOf("b"))
}

// [CLAIM-13]
func TestAFreeAddressWakesOneClaim(t *testing.T) {
	g, d := NewWithT(t), newDesk()
	oldest, middle, youngest := d.claim("oldest"), d.claim("middle"), d.claim("youngest")
	oldest.CreationTimestamp.Time, middle.CreationTimestamp.Time, youngest.CreationTimestamp.Time = time.Unix(1, 0), time.Unix(2, 0), time.Unix(3, 0)
	g.Expect(d.reserve(middle)).To(BeNil())
	g.Expect(d.reserve(oldest)).To(BeNil())
	d.takeWoken()

	address := d.offer(1)
	g.Expect(d.takeWoken()).To(ConsistOf("oldest"))
	g.Expect(d.reserve(youngest)).To(BeNil(), "a newcomer must not jump the queue")
	d.EndPass(KeyOf(oldest), "", nil)
	g.Expect(d.takeWoken()).To(ConsistOf("middle"))
	g.Expect(d.reserve(middle).Address).To(BeIdenticalTo(address))
}

// [SAFE-9]
func TestAnIPThatAClaimIsAboutToShowIsNotFree(t *testing.T) {
	g, d := NewWithT(t), newDesk()
	a, b := d.claim("a"), d.claim("b")
	bound := fixtures.AddressBuilder{Obj: d.next(d.offer(1))}.BoundTo(a).Obj
	d.Addresses.Observe(bound)
	intent := &Intent{Claim: a}
	g.Expect(d.Intend(intent, []*v1alpha1.IPAddress{bound})).To(BeTrue())

	cleared := d.next(bound)
	cleared.Spec.ClaimRef = nil
	d.Addresses.Observe(cleared)
	g.Expect(d.reserve(b)).To(BeNil())
	g.Expect(d.Tie(b, cleared)).To(BeNil())

	d.Abandon(intent)
	g.Expect(d.Intend(intent, []*v1alpha1.IPAddress{bound})).To(BeFalse())
	g.Expect(d.reserve(b)).NotTo(BeNil())
}
