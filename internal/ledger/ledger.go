// Package ledger is the manager's in-memory view of addresses, claims and
// classes. It sees the manager's own writes before the informers do, hands each
// free address to one claim, and knows whom a change concerns.
//
// It has one mutex, does no I/O, and is never the source of truth.
package ledger

import (
	"net/netip"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// Ledger is safe for concurrent use. The objects that it returns are shared and must not be changed.
type Ledger struct {
	Addresses *Table[*v1alpha1.IPAddress]
	Claims    *Table[*v1alpha1.IPAddressClaim]
	Classes   *Table[*v1alpha1.IPAddressClass]
	// Namespaces are kept for their labels.
	Namespaces *Table[*metav1.PartialObjectMetadata]

	mu     sync.Mutex
	wakers Wakers
	// sortedClasses is replaced, never changed, since facts share it.
	sortedClasses binding.Classes

	addressesByClaim index[Key, string]
	addressesByIP    index[netip.Addr, string]
	addressesByClass map[string]sets.Set[string]
	claimsByNamed    index[string, Key]

	// showers are the live claims whose status shows an IP, or is about to.
	showers index[netip.Addr, Key]
	shown   index[Key, netip.Addr]
	intents map[Key]*Intent

	pools    map[poolKey]*pool
	waits    map[Key]map[poolKey]waiter
	arrivals uint64

	ties        map[string]*Tie
	tiesByClaim index[Key, string]
}

// New returns an empty ledger, which wakes nobody until Start.
func New() *Ledger {
	ignore := func(Key, Urgency) {}
	l := &Ledger{
		wakers:           Wakers{Claim: ignore, Address: ignore, Class: ignore},
		addressesByClaim: index[Key, string]{},
		addressesByIP:    index[netip.Addr, string]{},
		addressesByClass: map[string]sets.Set[string]{},
		claimsByNamed:    index[string, Key]{},
		showers:          index[netip.Addr, Key]{},
		shown:            index[Key, netip.Addr]{},
		intents:          map[Key]*Intent{},
		pools:            map[poolKey]*pool{},
		waits:            map[Key]map[poolKey]waiter{},
		ties:             map[string]*Tie{},
		tiesByClaim:      index[Key, string]{},
	}
	l.Addresses = newTable(&l.mu, l.addressChanged)
	l.Claims = newTable(&l.mu, l.claimChanged)
	l.Classes = newTable(&l.mu, l.classChanged)
	l.Namespaces = newTable(&l.mu, l.namespaceChanged)
	return l
}

func (l *Ledger) address(name string) *v1alpha1.IPAddress {
	return l.Addresses.get(Key{Name: name})
}
