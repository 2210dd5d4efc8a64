package ledger

import (
	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// Census is a set of callbacks, which run under the lock and must not call the ledger.
type Census struct {
	// Address sees each address. It is free if any claim of its class could have it now.
	Address func(address *v1alpha1.IPAddress, free bool, flaw binding.Flaw)
	Claim   func(*v1alpha1.IPAddressClaim)
}

// Take shows every address and claim to the census, and copies none.
func (l *Ledger) Take(census Census) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Judging a claim anew for each of its addresses would be quadratic.
	judged := map[Key]binding.Holdings{}
	for _, address := range l.Addresses.all() {
		var flaw binding.Flaw
		if address.Status.Phase == v1alpha1.AddressPending {
			key, _ := binding.ClaimKey(address)
			if _, done := judged[key]; !done && l.Claims.get(key) != nil {
				judged[key] = binding.Judge(l.claimFacts(key))
			}
			flaw = binding.FlawOf(address, l.twinOf(address), judged[key])
		}
		census.Address(address, l.isFree(address), flaw)
	}
	for _, claim := range l.Claims.all() {
		census.Claim(claim)
	}
}
