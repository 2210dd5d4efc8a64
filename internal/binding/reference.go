package binding

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// ClaimKey returns the claim that an address points at, if any.
func ClaimKey(address *v1alpha1.IPAddress) (types.NamespacedName, bool) {
	if address == nil || address.Spec.ClaimRef == nil {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: address.Spec.ClaimRef.Namespace, Name: address.Spec.ClaimRef.Name}, true
}

// RefTo returns the claimRef that binds an address to the claim.
func RefTo(claim *v1alpha1.IPAddressClaim) v1alpha1.ClaimReference {
	return v1alpha1.ClaimReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
}

// PointsAt reports whether the address is bound or pre-bound to this very
// claim, and not to an earlier one of its name (CLAIM-2).
func PointsAt(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	ref := address.Spec.ClaimRef
	return claim != nil && ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name &&
		(ref.UID == "" || ref.UID == claim.UID)
}

// BilledTo returns the namespace whose claim holds the address or has left it Released, or "".
func BilledTo(address *v1alpha1.IPAddress) string {
	phase := address.Status.Phase
	if hasUID(address) && (phase == v1alpha1.AddressBound || phase == v1alpha1.AddressReleased || inDriverPhase(address)) {
		return address.Spec.ClaimRef.Namespace
	}
	return ""
}

// Entry returns an address as a claim's status lists it (CLAIM-16).
func Entry(address *v1alpha1.IPAddress) v1alpha1.BoundAddress {
	return v1alpha1.BoundAddress{Name: address.Name, Address: address.IP().String()}
}

// records compares the IP as well as the name, since an object can be created
// again under its old name with another IP (CLAIM-17).
func records(entry v1alpha1.BoundAddress, address *v1alpha1.IPAddress) bool {
	if entry.Name != address.Name {
		return false
	}
	ip, err := v1alpha1.ParseIP(entry.Address)
	return err == nil && ip == address.IP()
}

// Lists reports whether the entries include the address.
func Lists(entries []v1alpha1.BoundAddress, address *v1alpha1.IPAddress) bool {
	return slices.ContainsFunc(entries, func(entry v1alpha1.BoundAddress) bool { return records(entry, address) })
}

func hasUID(a *v1alpha1.IPAddress) bool { return a.Spec.ClaimRef != nil && a.Spec.ClaimRef.UID != "" }

func associated(a *v1alpha1.IPAddress) bool { return a.Status.AssociatedTo != nil }

// inDriverPhase reports a phase that the core neither enters nor leaves (ADDR-4).
func inDriverPhase(a *v1alpha1.IPAddress) bool {
	return a.Status.Phase == v1alpha1.AddressConflict || a.Status.Phase == v1alpha1.AddressLost
}
