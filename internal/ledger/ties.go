package ledger

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// Tie is a write of Ref to one version of an address, which may or may not have
// landed. It lasts until the ledger sees that version go, or until Untie.
// Meanwhile the claim takes no other address, and no other claim takes this one.
type Tie struct {
	Address *v1alpha1.IPAddress
	Ref     v1alpha1.ClaimReference
	// rivals asked for the address meanwhile.
	rivals sets.Set[Key]
}

func (t *Tie) claim() Key { return Key{Namespace: t.Ref.Namespace, Name: t.Ref.Name} }

// Tie ties a claim to an address that it names or that is pre-bound to it. It
// returns nil if the address has changed or another claim has it; the claim is
// woken when that is over.
func (l *Ledger) Tie(claim *v1alpha1.IPAddressClaim, address *v1alpha1.IPAddress) *Tie {
	l.mu.Lock()
	defer l.mu.Unlock()
	if other := l.ties[address.Name]; other != nil {
		other.rivals.Insert(KeyOf(claim))
		return nil
	}
	if !l.Addresses.current(address) || l.shownByOther(address.IP(), KeyOf(claim)) {
		return nil
	}
	defer l.balance(poolOf(address))
	return l.tie(claim, address)
}

// Ties returns the ties of the claim of that name, which may be gone by now.
func (l *Ledger) Ties(key Key) []*Tie {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ties []*Tie
	for _, name := range l.tiesByClaim[key] {
		ties = append(ties, l.ties[name])
	}
	return ties
}

// Untie ends a tie whose write is certain never to land.
func (l *Ledger) Untie(tie *Tie) {
	l.mu.Lock()
	defer l.mu.Unlock()
	address := tie.Address
	if l.ties[address.Name] != tie {
		return
	}
	l.untie(tie)
	l.setFree(address, l.isFree(address))
	l.balance(poolOf(address))
	// Not the claim itself: it retries with a backoff, and would spin if woken.
	for key := range tie.rivals {
		l.wakers.Claim(key, Urgent)
	}
}

func (l *Ledger) tie(claim *v1alpha1.IPAddressClaim, address *v1alpha1.IPAddress) *Tie {
	tie := &Tie{Address: address, Ref: binding.RefTo(claim), rivals: sets.New[Key]()}
	l.ties[address.Name] = tie
	l.tiesByClaim.add(tie.claim(), address.Name)
	l.setFree(address, false)
	return tie
}

func (l *Ledger) untie(tie *Tie) {
	delete(l.ties, tie.Address.Name)
	l.tiesByClaim.remove(tie.claim(), tie.Address.Name)
}
