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

// Intend asks leave to save a status that lists these addresses, and keeps their
// IPs from other claims until the claim's next version. If it says no, something
// has changed or is about to, and the claim will be woken.
func (l *Ledger) Intend(claim *v1alpha1.IPAddressClaim, addresses []*v1alpha1.IPAddress) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.Claims.current(claim) {
		return false
	}
	key, ips := KeyOf(claim), shownBy(claim)
	added := slices.DeleteFunc(slices.Clone(addresses), func(address *v1alpha1.IPAddress) bool {
		return binding.Lists(claim.Status.Addresses, address)
	})
	allowed := !slices.ContainsFunc(added, func(address *v1alpha1.IPAddress) bool {
		return !l.stillBound(address, claim) || l.shownByOther(address.IP(), key)
	})
	l.intending.Delete(key)
	if allowed {
		for _, address := range added {
			ips.Insert(address.IP())
			l.intending.Insert(key)
		}
	}
	l.show(key, ips)
	return allowed
}

func (l *Ledger) stillBound(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	known := l.address(address.Name)
	return known != nil && known.UID == address.UID && ptr.Equal(known.Spec.ClaimRef, new(binding.RefTo(claim)))
}

// Intending reports whether a status write of the claim may have landed unseen.
func (l *Ledger) Intending(key Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.intending.Has(key)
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
	return l.showers[ip].Len() > 1 || l.showers[ip].Len() == 1 && !l.showers[ip].Has(key)
}

func (l *Ledger) show(key Key, ips sets.Set[netip.Addr]) {
	for ip := range l.shown[key].SymmetricDifference(ips) {
		if ips.Has(ip) {
			l.shown.add(key, ip)
			l.showers.add(ip, key)
		} else {
			l.shown.remove(key, ip)
			l.showers.remove(ip, key)
		}
		l.reconsider(ip)
	}
}
