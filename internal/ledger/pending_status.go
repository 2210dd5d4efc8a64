package ledger

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// SAFE-9: an admin can take an address from a live claim, whose status then lists
// the IP for a little longer. Until it stops, the IP goes to no other claim.

// PendingStatus is a write of a status to one version of a claim.
type PendingStatus struct {
	Claim  *v1alpha1.IPAddressClaim
	Report binding.ClaimReport
}

// BeginStatus reports whether a status that lists these addresses may be saved. If not,
// something has changed or is about to, and the claim will be woken.
//
// A status that adds an IP is pending, like a bind, until the ledger sees that version
// of the claim go, or until AbortStatus. Meanwhile the IP goes to no other claim (SAFE-9).
func (l *Ledger) BeginStatus(status *PendingStatus, addresses []*v1alpha1.IPAddress) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	claim := status.Claim
	if !l.Claims.current(claim) {
		return false
	}
	key, ips, adds := KeyOf(claim), listedIPs(claim), false
	for _, address := range addresses {
		if binding.Lists(claim.Status.Addresses, address) {
			continue
		}
		if !l.stillBound(address, claim) || l.listedByOther(address.IP(), key) {
			return false
		}
		ips.Insert(address.IP())
		adds = true
	}
	if adds {
		l.statuses[key] = status
		l.setListedIPs(key, ips)
	}
	return true
}

// PendingStatus returns the claim's status write that may still be applied, or nil.
func (l *Ledger) PendingStatus(key Key) *PendingStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.statuses[key]
}

// AbortStatus ends a pending status whose write is certain never to be applied.
func (l *Ledger) AbortStatus(status *PendingStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if key := KeyOf(status.Claim); l.statuses[key] == status {
		delete(l.statuses, key)
		l.setListedIPs(key, listedIPs(status.Claim))
	}
}

// stillBound keeps a status from listing an address whose claimRef has moved on (SAFE-6).
func (l *Ledger) stillBound(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	known := l.address(address.Name)
	return known != nil && known.UID == address.UID && ptr.Equal(known.Spec.ClaimRef, new(binding.RefTo(claim)))
}

// listedIPs returns the IPs in the status of a claim, if it is live.
func listedIPs(claim *v1alpha1.IPAddressClaim) sets.Set[netip.Addr] {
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

func (l *Ledger) listedByOther(ip netip.Addr, key Key) bool {
	return slices.ContainsFunc(l.claimsByListedIP[ip], func(other Key) bool { return other != key })
}

func (l *Ledger) setListedIPs(key Key, ips sets.Set[netip.Addr]) {
	for ip := range sets.New(l.listedIPsByClaim[key]...).SymmetricDifference(ips) {
		if ips.Has(ip) {
			l.listedIPsByClaim.add(key, ip)
			l.claimsByListedIP.add(ip, key)
		} else {
			l.listedIPsByClaim.remove(key, ip)
			l.claimsByListedIP.remove(ip, key)
		}
		l.ipUseChanged(ip, key)
	}
}
