package driver

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// The rules for provisioning, as pure functions.

// asksFor reports whether the core has given this driver a claim that lists no address of a family
// that it asks for (obligation 1). It takes nil.
func (d Driver) asksFor(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family) bool {
	if claim == nil || claim.DeletionTimestamp != nil || claim.Annotations[v1alpha1.ProvisionerAnnotation] != d.Name {
		return false
	}
	// A restored claim arrives with a stamp, and waits for the addresses that it had (RESTORE-4).
	if claim.IsRestored() {
		return false
	}
	// The class is the one in the status, and the core must have seen any edit of the spec's.
	class := claim.Status.ClassName
	if class == "" || cmp.Or(claim.Spec.ClassName, class) != class {
		return false
	}
	// A half-bound claim keeps its stamp when its class is reserved for other namespaces.
	if meta.IsStatusConditionFalse(claim.Status.Conditions, v1alpha1.ConditionClassResolved) {
		return false
	}
	listed := slices.ContainsFunc(claim.Status.Addresses, func(entry v1alpha1.BoundAddress) bool {
		ip, _ := v1alpha1.ParseIP(entry.Address)
		return v1alpha1.FamilyOf(ip) == family
	})
	return !listed && slices.Contains(claim.Spec.Family.Expand(), family)
}

// isOnItsWay reports whether one of the addresses that point at a claim's name will serve the family.
// The claim's status lags behind them.
func isOnItsWay(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family, pointing []v1alpha1.IPAddress) bool {
	return slices.ContainsFunc(pointing, func(address v1alpha1.IPAddress) bool {
		uid := address.Spec.ClaimRef.UID
		forClaim := uid == claim.UID || uid == "" && address.Spec.ClassName == claim.Status.ClassName
		return forClaim && address.Family() == family && !isGoingAway(&address)
	})
}

// wouldBeSubstitute reports whether the core would refuse a new address because of spec.addressName
// (CLAIM-14). The named address is nil if it does not exist.
func wouldBeSubstitute(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family, named *v1alpha1.IPAddress) bool {
	if claim.Spec.AddressName == "" {
		return false
	}
	return claim.Spec.Family != v1alpha1.FamilyDual || named == nil || named.Family() == "" || named.Family() == family
}

// checkClass returns a Problem or ErrNotYet for a class that hands out no IP now. It takes nil.
func (d Driver) checkClass(class *v1alpha1.IPAddressClass) error {
	switch {
	case !d.isOurs(class):
		return ErrNotYet
	case class.DeletionTimestamp != nil:
		return Problemf(ReasonProvisioningFailed, "Class %s is being deleted, and hands out no new IPs: name another class.", class.Name)
	case Accepted(class) == metav1.ConditionFalse:
		return Problemf(ReasonProvisioningFailed, "The driver has not accepted class %s: ask an admin to read its condition Accepted.", class.Name)
	case Accepted(class) == metav1.ConditionUnknown:
		return ErrNotYet
	}
	return nil
}

// newAddress records a reservation, pre-bound to its claim (obligation 2).
func (d Driver) newAddress(a *allocation, class *v1alpha1.IPAddressClass) *v1alpha1.IPAddress {
	address := &v1alpha1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ObjectName(a.reservation.IP), Annotations: map[string]string{v1alpha1.CarvedAnnotation: class.Name}},
		Spec: v1alpha1.IPAddressSpec{
			ClassName: class.Name, Address: a.reservation.IP.String(), ReclaimPolicy: class.Spec.ReclaimPolicy,
			Source:   v1alpha1.AddressSource{FromClass: &v1alpha1.FromClassSource{}},
			ClaimRef: &v1alpha1.ClaimReference{Namespace: a.claim.Namespace, Name: a.claim.Name, UID: a.claimUID},
		},
	}
	if a.reservation.ID != "" {
		address.Spec.Source = v1alpha1.AddressSource{ProviderRef: &v1alpha1.ProviderReference{ID: a.reservation.ID}}
		address.Annotations = map[string]string{KeyAnnotation: a.key()}
	}
	if a.reservation.ID != "" || d.serves(class) {
		address.Finalizers = []string{d.Finalizer()}
	}
	return address
}
