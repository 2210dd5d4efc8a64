package binding

import "sdn.cozystack.io/address-controller/api/v1alpha1"

// Candidate reports whether any claim of its class and family may bind an
// address, going by the object alone (CLAIM-12, CLAIM-15, ADDR-3).
func Candidate(address *v1alpha1.IPAddress) bool {
	return whyNotFree(address).Cause == NoObjection && !associated(address) && address.IP().IsValid()
}

// whyNotFree says why an address is not what CLAIM-12 calls free.
func whyNotFree(address *v1alpha1.IPAddress) Objection {
	notFree := func(why string) Objection { return Objection{Cause: CauseNotFree, Why: why} }
	switch phase := address.Status.Phase; {
	case address.DeletionTimestamp != nil:
		return notFree("it is being deleted")
	case inDriverPhase(address):
		return notFree("its driver reports it as " + string(phase))
	case address.Spec.ClaimRef != nil && phase == v1alpha1.AddressReleased:
		return notFree("it is Released, and not usable until its claimRef is cleared")
	case address.Spec.ClaimRef != nil:
		return notFree("it belongs to another claim")
	case phase != v1alpha1.AddressAvailable:
		return notFree("it is not Available yet")
	case isWithheld(address):
		return notFree("its driver withholds it from new claims")
	}
	return Objection{}
}

// Wants is what a claim should bind next.
type Wants struct {
	// Addresses are those to take back, or else accepted pre-bindings that lack the UID, and the named address.
	Addresses []*v1alpha1.IPAddress
	// Families are to be served from the free addresses of the claim's class.
	Families []v1alpha1.Family
}

// Wanted returns what a live claim should bind next.
func Wanted(f ClaimFacts, h Holdings) Wants {
	var wants Wants
	// CLAIM-17: a loss is saved before any replacement.
	if len(h.Vanished) > 0 {
		return wants
	}
	// RESTORE-3, REBIND-1: what it had before comes first.
	if len(h.Returning) > 0 {
		return Wants{Addresses: h.Returning}
	}
	// CLAIM-3: a pre-binding is accepted by writing the UID.
	for _, address := range h.Held {
		if !hasUID(address) {
			wants.Addresses = append(wants.Addresses, address)
		}
	}
	// CLAIM-8, CLASS-2: without a class, the claim waits. RESTORE-4: so it does until its record is renewed.
	if h.Class.Class == nil || h.Restore.record != nil {
		return wants
	}
	// CLAIM-12, CLAIM-14: each family that it lacks is served by a free address, or by the named one.
	for _, family := range Unbound(f.Claim, h.Held) {
		switch {
		case !f.awaitsNamed(family):
			wants.Families = append(wants.Families, family)
		case f.whyNotNamed(h).Cause == NoObjection:
			wants.Addresses = append(wants.Addresses, f.Named)
		}
	}
	return wants
}

// awaitsNamed reports whether only the named address may serve a family. That goes
// for every family until the named one is known to serve one of them (CLAIM-14).
func (f ClaimFacts) awaitsNamed(family v1alpha1.Family) bool {
	if f.Claim.Spec.AddressName == "" {
		return false
	}
	return f.Named == nil || !asksFor(f.Claim, f.Named.Family()) || f.Named.Family() == family
}

// whyNotNamed says why the claim cannot bind the address that it names (CLAIM-14, CLAIM-15).
func (f ClaimFacts) whyNotNamed(h Holdings) Objection {
	if f.Named == nil {
		if ip, err := v1alpha1.ParseIP(f.Claim.Spec.AddressName); err == nil {
			return object(CauseNotFound, "spec.addressName takes an object name, such as %s", v1alpha1.ObjectName(ip))
		}
		return object(CauseNotFound, "it does not exist")
	}
	if objection := f.whyUnusable(f.Named); objection.Cause != NoObjection {
		return objection
	}
	if objection := f.whyMismatched(f.Named, h.Class.Name); objection.Cause != NoObjection {
		return objection
	}
	if announcedElsewhere(f.Named, f.Claim) {
		return announcedObjection
	}
	if f.Awaited.Has(f.Named.Name) {
		return awaitedObjection
	}
	if PointsAt(f.Named, f.Claim) && f.Named.DeletionTimestamp == nil {
		return object(CauseNotFree, "its pre-binding is not accepted yet")
	}
	return whyNotFree(f.Named)
}
