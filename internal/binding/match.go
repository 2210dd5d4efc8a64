package binding

import (
	"fmt"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Candidate reports whether any claim of its class and family may take an
// address, going by the object alone.
func Candidate(address *v1alpha1.IPAddress) bool {
	return whyTaken(address) == "" && !associated(address) && address.IP().IsValid()
}

func whyTaken(address *v1alpha1.IPAddress) string {
	switch phase := address.Status.Phase; {
	case address.DeletionTimestamp != nil:
		return "it is being deleted"
	case inDriverPhase(address):
		return fmt.Sprintf("its driver reports it as %s", phase)
	case address.Spec.ClaimRef != nil && phase == v1alpha1.AddressReleased:
		return "it is Released, and not usable until its claimRef is cleared"
	case address.Spec.ClaimRef != nil:
		return "it belongs to another claim"
	case phase != v1alpha1.AddressAvailable:
		return "it is not Available yet"
	}
	return ""
}

// Wants is what a claim should bind next.
type Wants struct {
	// Addresses are accepted pre-bindings that lack the UID, and the named address.
	Addresses []*v1alpha1.IPAddress
	// Families are to be served from the free addresses of the claim's class.
	Families []v1alpha1.Family
}

// Wanted returns what a live claim should bind next.
func Wanted(f ClaimFacts, h Holdings) Wants {
	var wants Wants
	if len(h.Vanished) > 0 {
		return wants
	}
	for _, address := range h.Held {
		if !hasUID(address) {
			wants.Addresses = append(wants.Addresses, address)
		}
	}
	if h.Class.Class == nil {
		return wants
	}
	for _, family := range Unbound(f.Claim, h.Held) {
		switch {
		case !f.awaitsNamed(family):
			wants.Families = append(wants.Families, family)
		case f.whyNotNamed(h) == "":
			wants.Addresses = append(wants.Addresses, f.Named)
		}
	}
	return wants
}

// whyNotNamed says why the claim cannot bind the address that it names, or returns "".
func (f ClaimFacts) whyNotNamed(h Holdings) string {
	if f.Named == nil {
		if ip, err := v1alpha1.ParseIP(f.Claim.Spec.AddressName); err == nil {
			return "spec.addressName takes an object name, such as " + v1alpha1.ObjectName(ip)
		}
		return "it does not exist"
	}
	if why := f.defect(f.Named); why != "" {
		return why
	}
	if why := f.mismatch(f.Named, h.Class.Name); why != "" {
		return why
	}
	if announcedElsewhere(f.Named, f.Claim) {
		return whyAnnounced
	}
	if PointsAt(f.Named, f.Claim) && f.Named.DeletionTimestamp == nil {
		return "its pre-binding is not accepted yet"
	}
	return whyTaken(f.Named)
}

// Stamp returns the provisioner annotation that a claim should carry, or "" for none.
func Stamp(claim *v1alpha1.IPAddressClaim, h Holdings) string {
	switch {
	case h.Class.Class != nil:
		return h.Class.Class.Spec.Provisioner
	case len(h.Held) == 0:
		return ""
	}
	return claim.Annotations[v1alpha1.ProvisionerAnnotation]
}
