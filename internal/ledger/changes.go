package ledger

import (
	"cmp"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// The tables call these functions under the lock. Each updates the indexes, and reports whom the change concerns.

func (l *Ledger) addressChanged(before, after *v1alpha1.IPAddress) {
	if before != nil {
		l.unindexAddress(before)
		l.setFree(before, false)
		// SAFE-4: a bind that was sent for that version has been applied by now, or never will be.
		if bind := l.binds[before.Name]; bind != nil {
			l.removeBind(bind)
			l.notify(ClaimBindEnded, bind.claim(), NormalPriority)
		}
	}
	if after != nil {
		l.indexAddress(after)
		l.notify(AddressChanged, KeyOf(after), NormalPriority)
	}
	for _, address := range []*v1alpha1.IPAddress{before, after} {
		if address == nil {
			continue
		}
		l.notifyClaimsOf(ClaimAddressChanged, address, Key{})
		l.ipUseChanged(address.IP(), Key{})
		l.wakeWaiters(poolOf(address))
	}
	// CLASS-1: a deleted class may go now.
	if before != nil && l.addressesByClass[before.Spec.ClassName].Len() == 0 {
		l.notify(ClassEmptied, Key{Name: before.Spec.ClassName}, NormalPriority)
	}
}

func (l *Ledger) claimChanged(before, after *v1alpha1.IPAddressClaim) {
	key := KeyOf(cmp.Or(after, before))
	if before != nil {
		l.claimsByAddressName.remove(before.Spec.AddressName, key)
	}
	if after != nil && after.Spec.AddressName != "" {
		l.claimsByAddressName.add(after.Spec.AddressName, key)
	}
	// SAFE-9: a status that was sent for the old version has been applied by now, or never will be.
	delete(l.statuses, key)
	l.setListedIPs(key, listedIPs(after))
	// ADDR-6: what the claim lists decides which of two twins counts.
	for _, name := range l.addressesByClaim[key] {
		if ip := l.address(name).IP(); len(l.addressesByIP[ip]) > 1 {
			l.ipUseChanged(ip, key)
		}
	}
	l.notify(ClaimChanged, key, NormalPriority)
}

func (l *Ledger) classChanged(before, after *v1alpha1.IPAddressClass) {
	l.sortedClasses = nil
	for _, class := range l.Classes.all() {
		l.sortedClasses = append(l.sortedClasses, class)
	}
	slices.SortFunc(l.sortedClasses, func(a, b *v1alpha1.IPAddressClass) int { return cmp.Compare(a.Name, b.Name) })

	name := cmp.Or(after, before).Name
	l.notify(ClassChanged, Key{Name: name}, NormalPriority)
	if binding.SameToClaims(before, after) {
		return
	}
	// CLAIM-8: a claim is tried again when classes change.
	l.notifyClaims(ClaimClassChanged, func(claim *v1alpha1.IPAddressClaim) bool {
		return claim.Spec.ClassName == name || claim.Status.ClassName == name || claim.Status.ClassName == ""
	})
	// ADDR-10, CLAIM-11: the release delay and the stamp follow the class of the address.
	for address := range l.addressesByClass[name] {
		l.notify(AddressClassChanged, Key{Name: address}, LowPriority)
		if key, claimed := binding.ClaimKey(l.address(address)); claimed {
			l.notify(ClaimClassChanged, key, LowPriority)
		}
	}
}

// namespaceChanged has claims tried again when new labels change what a class allows (CLASS-5).
func (l *Ledger) namespaceChanged(before, after *metav1.PartialObjectMetadata) {
	name := cmp.Or(after, before).Name
	if slices.ContainsFunc(l.sortedClasses, func(class *v1alpha1.IPAddressClass) bool {
		return class.Allows(name, labelsOf(before)) != class.Allows(name, labelsOf(after))
	}) {
		l.notifyClaims(ClaimNamespaceChanged, func(claim *v1alpha1.IPAddressClaim) bool { return claim.Namespace == name })
	}
}

func labelsOf(namespace *metav1.PartialObjectMetadata) map[string]string {
	if namespace == nil {
		return nil
	}
	return namespace.Labels
}

// ipUseChanged updates every address that records an IP (ADDR-6, SAFE-9). The claim that
// is the cause, if any, is not reported: a write that keeps failing would spin.
func (l *Ledger) ipUseChanged(ip netip.Addr, cause Key) {
	for _, name := range l.addressesByIP[ip] {
		address := l.address(name)
		l.setFree(address, l.isFree(address))
		l.wakeWaiters(poolOf(address))
		l.notify(AddressIPUseChanged, KeyOf(address), NormalPriority)
		l.notifyClaimsOf(ClaimIPUseChanged, address, cause)
	}
}

// notifyClaimsOf reports the claim that an address points at (CLAIM-5), and those that name it (CLAIM-14).
func (l *Ledger) notifyClaimsOf(change Change, address *v1alpha1.IPAddress, except Key) {
	if key, claimed := binding.ClaimKey(address); claimed && key != except {
		l.notify(change, key, NormalPriority)
	}
	for _, key := range l.claimsByAddressName[address.Name] {
		if key != except {
			l.notify(change, key, NormalPriority)
		}
	}
}
