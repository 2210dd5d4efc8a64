package ledger

import (
	"cmp"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// Urgency orders the work that the ledger asks for.
type Urgency bool

const (
	// Urgent is for an object that probably has something to do.
	Urgent Urgency = true
	// Routine is for one of a sweep over objects that look settled.
	Routine Urgency = false
)

// Wakers queue a pass. They run under the ledger's lock and must not call the ledger.
type Wakers struct {
	Claim, Address, Class func(Key, Urgency)
}

// Start wakes every object, and from then on those that a change concerns.
func (l *Ledger) Start(wakers Wakers) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakers = wakers
	for key := range l.Classes.all() {
		l.wakers.Class(key, Urgent)
	}
	for key, address := range l.Addresses.all() {
		l.wakers.Address(key, address.Status.Phase == "" || address.DeletionTimestamp != nil)
	}
	l.sweepClaims(func(*v1alpha1.IPAddressClaim) bool { return true })
}

// sweepClaims wakes the oldest first, so that they get in line in that order.
func (l *Ledger) sweepClaims(concerned func(*v1alpha1.IPAddressClaim) bool) {
	var claims []*v1alpha1.IPAddressClaim
	for _, claim := range l.Claims.all() {
		if concerned(claim) {
			claims = append(claims, claim)
		}
	}
	slices.SortFunc(claims, func(a, b *v1alpha1.IPAddressClaim) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, claim := range claims {
		l.wakers.Claim(KeyOf(claim), claim.Status.Phase != v1alpha1.ClaimBound || claim.DeletionTimestamp != nil)
	}
}

func (l *Ledger) addressChanged(before, after *v1alpha1.IPAddress) {
	if before != nil {
		l.unindex(before)
		l.setFree(before, false)
		// The write that was tied to that version has landed by now, or never will.
		if tie := l.ties[before.Name]; tie != nil {
			l.untie(tie)
			l.wakers.Claim(tie.claim(), Urgent)
		}
	}
	if after != nil {
		l.index(after)
		l.wakers.Address(KeyOf(after), Urgent)
	}
	for _, address := range []*v1alpha1.IPAddress{before, after} {
		if address == nil {
			continue
		}
		l.wakeClaimsOf(address, Key{})
		l.reconsider(address.IP(), Key{})
		l.balance(poolOf(address))
	}
	if before != nil && l.addressesByClass[before.Spec.ClassName].Len() == 0 {
		l.wakers.Class(Key{Name: before.Spec.ClassName}, Urgent)
	}
}

func (l *Ledger) index(address *v1alpha1.IPAddress) {
	if l.addressesByClass[address.Spec.ClassName] == nil {
		l.addressesByClass[address.Spec.ClassName] = sets.New[string]()
	}
	l.addressesByClass[address.Spec.ClassName].Insert(address.Name)
	if ip := address.IP(); ip.IsValid() {
		l.addressesByIP.add(ip, address.Name)
	}
	if key, claimed := binding.ClaimKey(address); claimed {
		l.addressesByClaim.add(key, address.Name)
	}
}

func (l *Ledger) unindex(address *v1alpha1.IPAddress) {
	key, _ := binding.ClaimKey(address)
	if l.addressesByClass[address.Spec.ClassName].Delete(address.Name).Len() == 0 {
		delete(l.addressesByClass, address.Spec.ClassName)
	}
	l.addressesByIP.remove(address.IP(), address.Name)
	l.addressesByClaim.remove(key, address.Name)
}

func (l *Ledger) claimChanged(before, after *v1alpha1.IPAddressClaim) {
	key := KeyOf(cmp.Or(after, before))
	if before != nil {
		l.claimsByNamed.remove(before.Spec.AddressName, key)
	}
	if after != nil && after.Spec.AddressName != "" {
		l.claimsByNamed.add(after.Spec.AddressName, key)
	}
	delete(l.intents, key)
	l.show(key, shownBy(after))
	// What the claim lists decides which of two twins stands.
	for _, name := range l.addressesByClaim[key] {
		if ip := l.address(name).IP(); len(l.addressesByIP[ip]) > 1 {
			l.reconsider(ip, key)
		}
	}
	l.wakers.Claim(key, Urgent)
}

func (l *Ledger) classChanged(before, after *v1alpha1.IPAddressClass) {
	l.sortedClasses = nil
	for _, class := range l.Classes.all() {
		l.sortedClasses = append(l.sortedClasses, class)
	}
	slices.SortFunc(l.sortedClasses, func(a, b *v1alpha1.IPAddressClass) int { return cmp.Compare(a.Name, b.Name) })

	name := cmp.Or(after, before).Name
	l.wakers.Class(Key{Name: name}, Urgent)
	if binding.SameToClaims(before, after) {
		return
	}
	l.sweepClaims(func(claim *v1alpha1.IPAddressClaim) bool {
		return claim.Spec.ClassName == name || claim.Status.ClassName == name || claim.Status.ClassName == ""
	})
	for address := range l.addressesByClass[name] {
		l.wakers.Address(Key{Name: address}, Routine)
		if key, claimed := binding.ClaimKey(l.address(address)); claimed {
			l.wakers.Claim(key, Routine)
		}
	}
}

func (l *Ledger) namespaceChanged(before, after *metav1.PartialObjectMetadata) {
	name := cmp.Or(after, before).Name
	if slices.ContainsFunc(l.sortedClasses, func(class *v1alpha1.IPAddressClass) bool {
		return class.Allows(name, labelsOf(before)) != class.Allows(name, labelsOf(after))
	}) {
		l.sweepClaims(func(claim *v1alpha1.IPAddressClaim) bool { return claim.Namespace == name })
	}
}

func labelsOf(namespace *metav1.PartialObjectMetadata) map[string]string {
	if namespace == nil {
		return nil
	}
	return namespace.Labels
}

// reconsider looks again at every address that records an IP. The claim that
// is the cause, if any, is not woken: a write that keeps failing would spin.
func (l *Ledger) reconsider(ip netip.Addr, cause Key) {
	for _, name := range l.addressesByIP[ip] {
		address := l.address(name)
		l.setFree(address, l.isFree(address))
		l.balance(poolOf(address))
		l.wakers.Address(KeyOf(address), Urgent)
		l.wakeClaimsOf(address, cause)
	}
}

// wakeClaimsOf wakes the claim that an address points at, and those that name it.
func (l *Ledger) wakeClaimsOf(address *v1alpha1.IPAddress, except Key) {
	if key, claimed := binding.ClaimKey(address); claimed && key != except {
		l.wakers.Claim(key, Urgent)
	}
	for _, key := range l.claimsByNamed[address.Name] {
		if key != except {
			l.wakers.Claim(key, Urgent)
		}
	}
}
