package ledger

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// ClaimFacts returns one consistent view of a claim and what surrounds it.
func (l *Ledger) ClaimFacts(key Key) binding.ClaimFacts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.claimFacts(key)
}

// AddressFacts returns one consistent view of an address and what surrounds it.
func (l *Ledger) AddressFacts(name string) binding.AddressFacts {
	l.mu.Lock()
	defer l.mu.Unlock()
	address := l.address(name)
	if address == nil {
		return binding.AddressFacts{}
	}
	facts := binding.AddressFacts{Address: address, Twin: l.twinOf(address), Class: l.sortedClasses.Get(address.Spec.ClassName)}
	if key, claimed := binding.ClaimKey(address); claimed {
		facts.Holder = l.claimFacts(key)
	}
	return facts
}

// AddressesOfClass returns the sorted names of a class's addresses.
func (l *Ledger) AddressesOfClass(class string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sets.List(l.addressesByClass[class])
}

func (l *Ledger) claimFacts(key Key) binding.ClaimFacts {
	facts := binding.ClaimFacts{
		Claim: l.Claims.get(key), Twins: map[string]string{}, Classes: l.sortedClasses,
		NamespaceLabels: labelsOf(l.Namespaces.get(Key{Name: key.Namespace})),
	}
	noteTwin := func(address *v1alpha1.IPAddress) {
		if first := l.twinOf(address); first != "" {
			facts.Twins[address.Name] = first
		}
	}
	for _, name := range l.addressesByClaim[key] {
		facts.Addresses = append(facts.Addresses, l.address(name))
		noteTwin(l.address(name))
	}
	if facts.Claim != nil {
		if facts.Named = l.address(facts.Claim.Spec.AddressName); facts.Named != nil {
			noteTwin(facts.Named)
		}
	}
	return facts
}

// twinOf names the address that counts in this one's place (ADDR-6), or returns "".
func (l *Ledger) twinOf(address *v1alpha1.IPAddress) string {
	names := l.addressesByIP[address.IP()]
	if len(names) < 2 {
		return ""
	}
	twins := make([]*v1alpha1.IPAddress, 0, len(names))
	for _, name := range names {
		twins = append(twins, l.address(name))
	}
	if first := binding.PrimaryTwin(twins, l.listed); first.Name != address.Name {
		return first.Name
	}
	return ""
}

// listed reports whether the claim that an address points at lists it.
func (l *Ledger) listed(address *v1alpha1.IPAddress) bool {
	key, _ := binding.ClaimKey(address)
	claim := l.Claims.get(key)
	return binding.PointsAt(address, claim) && binding.Lists(claim.Status.Addresses, address)
}
