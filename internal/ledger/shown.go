package ledger

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// An admin can take an address from a live claim, whose status then shows the
// IP for a little longer. Until it stops, the IP goes to no other claim.

// Intent is a write of a status to one version of a claim.
type Intent struct {
	Claim  *v1alpha1.IPAddressClaim
	Report binding.ClaimReport
}

// Intend asks leave to save a status that lists these addresses. If it says no,
// something has changed or is about to, and the claim will be woken.
//
// An intent that adds an IP lasts, like a tie, until the ledger sees that version
// of the claim go, or until Abandon. Meanwhile the IP goes to no other claim.
func (l *Ledger) Intend(intent *Intent, addresses []*v1alpha1.IPAddress) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	claim := intent.Claim
	if !l.Claims.current(claim) {
		return false
	}
	key, ips, adds := KeyOf(claim), shownBy(claim), false
	for _, address := range addresses {
		if binding.Lists(claim.Status.Addresses, address) {
			continue
		}
		if !l.stillBound(address, claim) || l.shownByOther(address.IP(), key) {
			return false
		}
		ips.Insert(address.IP())
		adds = true
	}
	if adds {
		l.intents[key] = intent
		l.show(key, ips)
	}
	return true
}

// Intent returns the claim's status write that may still land, or nil.
func (l *Ledger) Intent(key Key) *Intent {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.intents[key]
}

// Abandon ends an intent whose write is certain never to land.
func (l *Ledger) Abandon(intent *Intent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if key := KeyOf(intent.Claim); l.intents[key] == intent {
		delete(l.intents, key)
		l.show(key, shownBy(intent.Claim))
	}
}

func (l *Ledger) stillBound(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	known := l.address(address.Name)
	return known != nil && known.UID == address.UID && ptr.Equal(known.Spec.ClaimRef, new(binding.RefTo(claim)))
}

// shownBy returns the IPs in the status of a claim, if it is live.
func shownBy(claim *v1alpha1.IPAddressClaim) sets.Set[netip.Addr] {
	ips := sets.New[netip.Addr]()
	if claim == nil || claim.DeletionTimestamp != nil {
		return ips
	}
	for _, entry := range claim.Status.Addresses {
		if ip, err := v1alpha1.ParseIP(entry.Address); err == nil {
			ips.Insert(ip)
		}
	}
	return ips
}

func (l *Ledger) shownByOther(ip netip.Addr, key Key) bool {
	return slices.ContainsFunc(l.showers[ip], func(shower Key) bool { return shower != key })
}

func (l *Ledger) show(key Key, ips sets.Set[netip.Addr]) {
	for ip := range sets.New(l.shown[key]...).SymmetricDifference(ips) {
		if ips.Has(ip) {
			l.shown.add(key, ip)
			l.showers.add(ip, key)
		} else {
			l.shown.remove(key, ip)
			l.showers.remove(ip, key)
		}
		l.reconsider(ip, key)
	}
}
