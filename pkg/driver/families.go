package driver

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// The rules for which of a claim's addresses a Service gets, as pure functions.

// matchFamilies picks one address for each family of the Service. Only a PreferDualStack Service can do with
// fewer, and widening says whether its other address is on its way.
func (f claimFacts) matchFamilies(service *corev1.Service) (addresses []*v1alpha1.IPAddress, widening bool, err error) {
	var missing v1alpha1.Family
	for _, ipFamily := range service.Spec.IPFamilies {
		family := v1alpha1.Family(ipFamily)
		if i := slices.IndexFunc(f.addresses, func(a *v1alpha1.IPAddress) bool { return a.Family() == family }); i >= 0 {
			addresses = append(addresses, f.addresses[i])
		} else {
			missing = family
		}
	}
	switch {
	case missing == "" && len(addresses) > 0:
		return addresses, false, nil
	case prefersBoth(service) && len(addresses) > 0:
		return addresses, f.expects(missing, service), nil
	case missing == "" || f.asksFor(missing) || len(addresses) > 0 && f.expects(missing, service):
		return nil, false, ErrNotYet // It is on its way, or the claim says why not.
	case f.class != nil && f.class.Status.Capacity != nil && f.class.Status.Capacity.Of(missing) == nil:
		return nil, false, Problemf(ReasonAttachFailed, "The Service needs an %s address, and class %s has none: "+
			"make the Service SingleStack or PreferDualStack with the family of claim %s, or use another claim.", missing, f.class.Name, f.claim.Name)
	}
	return nil, false, Problemf(ReasonAttachFailed, "The Service needs an %s address, and claim %s asks for none: "+
		"set the claim's spec.family to Dual, or make the Service SingleStack with the claim's family.", missing, f.claim.Name)
}

func prefersBoth(service *corev1.Service) bool {
	return ptr.Deref(service.Spec.IPFamilyPolicy, "") == corev1.IPFamilyPolicyPreferDualStack
}

func (f claimFacts) asksFor(family v1alpha1.Family) bool {
	return slices.Contains(f.claim.Spec.Family.Expand(), family)
}

// expects reports whether the claim is about to get an address of a second family for the Service.
func (f claimFacts) expects(family v1alpha1.Family, service *corev1.Service) bool {
	// kubectl ipaddr adopt brings the Service's IPs under a claim one by one, and has the claim name the first until it is done.
	beingAdopted := f.claim.Spec.AddressName != "" &&
		slices.ContainsFunc(IngressIPs(service), func(ip netip.Addr) bool { return v1alpha1.FamilyOf(ip) == family })
	switch {
	case beingAdopted || slices.Contains(f.arriving, family):
		return true
	case f.class == nil || f.claim.Status.ClassName != f.class.Name:
		return false
	case meta.IsStatusConditionFalse(f.claim.Status.Conditions, v1alpha1.ConditionClassResolved):
		return false
	case f.class.Status.Capacity == nil:
		return f.asksFor(family)
	}
	// The core widens a Service's auto-claim (AUTO-11).
	return f.class.HasFree(family) && (f.asksFor(family) || metav1.IsControlledBy(f.claim, service))
}
