package ledger

import (
	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// Visitor is a set of callbacks, which run under the lock and must not call the ledger.
type Visitor struct {
	// Address sees each address. It is free if any claim of its class could have it now.
	Address func(address *v1alpha1.IPAddress, free bool, rejected binding.RejectReason)
	Claim   func(*v1alpha1.IPAddressClaim)
	Class   func(*v1alpha1.IPAddressClass)
}

// Visit calls the visitor for every address, claim and class, and copies none.
func (l *Ledger) Visit(visitor Visitor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Judging a claim anew for each of its addresses would be quadratic.
	judged := map[Key]binding.Holdings{}
	for _, address := range l.Addresses.all() {
		var rejected binding.RejectReason
		if address.Status.Phase == v1alpha1.AddressPending {
			key, _ := binding.ClaimKey(address)
			if _, done := judged[key]; !done && l.Claims.get(key) != nil {
				judged[key] = binding.Judge(l.claimFacts(key))
			}
			rejected = binding.RejectReasonOf(address, l.twinOf(address), judged[key])
		}
		visitor.Address(address, l.isFree(address), rejected)
	}
	for _, claim := range l.Claims.all() {
		visitor.Claim(claim)
	}
	for _, class := range l.Classes.all() {
		visitor.Class(class)
	}
}
