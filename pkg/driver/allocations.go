package driver

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// claimFamily is one family of one claim.
type claimFamily struct {
	claim  types.NamespacedName
	family v1alpha1.Family
}

// allocation is the work on one address that a claim lacks, until the cache shows that address.
// It is kept in memory only. After a restart, the key finds the reservation again.
type allocation struct {
	claimFamily
	claimUID types.UID
	class    string
	// skipped counts the keys that led to an IP which is somebody else's.
	skipped int

	// reservation is Allocate's answer to the call that began at calledAt. It has no IP before that.
	reservation Reservation
	calledAt    time.Time
	// notBefore is when the provider surely shows the effect of the last call.
	notBefore time.Time
	// collidedAt is when the IP was first found on an address that is about to go.
	collidedAt time.Time
	// sent is the address whose creation may have taken effect. While it is set, the claim gets no other IP.
	sent *v1alpha1.IPAddress
}

// key has the class in it, so that a claim whose class is edited does not get the old class's IP.
func (a *allocation) key() string {
	key := fmt.Sprintf("%s-%s-%.4x", a.claimUID, strings.ToLower(string(a.family)), sha256.Sum256([]byte(a.class)))
	if a.skipped > 0 {
		key = fmt.Sprintf("%s-%d", key, a.skipped)
	}
	return key
}

// isFor reports whether the allocation still serves the claim as it now is.
func (a *allocation) isFor(claim *v1alpha1.IPAddressClaim) bool {
	return a.claimUID == claim.UID && (a.class == claim.Status.ClassName || a.sent != nil)
}

// allocations has those under way. Each belongs to its claim's reconcile, and nothing else changes it.
type allocations struct {
	mu     sync.Mutex
	byName map[claimFamily]*allocation
	// unused has the reservations of allocations that ended with no address, until they are given back.
	unused map[claimFamily][]Reservation
}

func newAllocations() *allocations {
	return &allocations{byName: map[claimFamily]*allocation{}, unused: map[claimFamily][]Reservation{}}
}

func (all *allocations) get(of claimFamily) *allocation {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byName[of]
}

func (all *allocations) add(a *allocation) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byName[a.claimFamily] = a
}

func (all *allocations) end(a *allocation) {
	all.dropUnused(a.claimFamily, a.reservation) // The same key may have found it again.
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byName, a.claimFamily)
	if a.reservation.ID != "" && a.sent == nil {
		all.unused[a.claimFamily] = append(all.unused[a.claimFamily], a.reservation)
	}
}

func (all *allocations) unusedOf(of claimFamily) []Reservation {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Clone(all.unused[of])
}

func (all *allocations) dropUnused(of claimFamily, reservation Reservation) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.unused[of] = slices.DeleteFunc(all.unused[of], func(unused Reservation) bool { return unused.ID == reservation.ID })
	if len(all.unused[of]) == 0 {
		delete(all.unused, of)
	}
}

// mayFind reports whether an allocation under way could be given the reservation with that key.
func (all *allocations) mayFind(key string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, a := range all.byName {
		if strings.HasPrefix(key, string(a.claimUID)) {
			return true
		}
	}
	return false
}
