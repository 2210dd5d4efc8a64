package driver

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// The rules for Services that name the same claim, as pure functions. They share it if they have the
// same sharing key, and otherwise stand in line. associatedTo names one of those that share it.

func (d Driver) sharingKey(service *corev1.Service) string {
	if d.Pinner == nil || service == nil {
		return ""
	}
	return d.Pinner.SharingKey(service)
}

func (d Driver) pinnedIPs(service *corev1.Service) []netip.Addr {
	if d.Pinner == nil {
		return nil
	}
	return d.Pinner.PinnedIPs(service)
}

// isSharing reports whether a Service with a sharing key has been given the address's IP.
func (d Driver) isSharing(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	return d.sharingKey(service) != "" && (slices.Contains(d.pinnedIPs(service), address.IP()) || showsIP(service, address))
}

// A standing orders the Services that name a claim. Where two cannot share it, the higher one has it.
type standing int

const (
	waiting standing = iota
	// associatedOnly is a Service that is about to get its pin, or has lost it.
	associatedOnly
	attached
	// sharing comes before attached, so that a Service which drops its key leaves the share, and does not end it.
	sharing
	sharingAndAssociated
)

func (d Driver) standingOf(f claimFacts, service *corev1.Service) standing {
	associated := f.isAssociatedWith(service)
	shares := slices.ContainsFunc(f.addresses, func(a *v1alpha1.IPAddress) bool { return d.isSharing(service, a) })
	switch {
	case shares && associated:
		return sharingAndAssociated
	case shares:
		return sharing
	case associated && (d.Pinner == nil || d.Pinner.IsPinned(service)):
		return attached
	case associated:
		return associatedOnly
	}
	return waiting
}

// findSharers returns the Services that come before this one, or a Problem if it cannot share the claim with one of them.
func (d Driver) findSharers(f claimFacts, service *corev1.Service) ([]*corev1.Service, error) {
	// One that shares the IP already keeps it while the association passes from a Service that has left.
	canOutlast := d.standingOf(f, service) >= sharing
	idle := true
	for _, address := range f.addresses {
		if address.Status.AssociatedTo == nil {
			continue
		}
		idle = false
		holder := AssociatedService(address)
		hasLeft := !slices.ContainsFunc(f.naming, func(other corev1.Service) bool { return other.Name == holder.Name })
		switch {
		case holder.Namespace != service.Namespace:
			return nil, f.inUseBy("another workload")
		case holder.Name != service.Name && hasLeft && !canOutlast:
			return nil, f.inUseBy("Service " + holder.Name)
		}
	}

	var sharers []*corev1.Service
	for i := range f.naming {
		rival := &f.naming[i]
		if rival.Name == service.Name {
			continue
		}
		holdsLock := f.isAssociatedWith(rival) && !canOutlast
		if !holdsLock && !d.comesFirst(f, rival, service, idle) {
			continue
		}
		if problem := d.whyNotShared(f, service, rival); problem != nil {
			return nil, problem
		}
		sharers = append(sharers, rival)
	}
	return sharers, nil
}

// comesFirst reports whether a rival could use the claim, and has the better right. The line matters only while the claim is idle.
func (d Driver) comesFirst(f claimFacts, rival, service *corev1.Service, idle bool) bool {
	theirs, own := d.standingOf(f, rival), d.standingOf(f, service)
	switch {
	case theirs < own:
		return false
	case theirs == waiting && !idle:
		return false
	case theirs == own && !f.isAhead(rival, service):
		return false
	}
	_, err := d.fit(f, rival)
	return err == nil
}

func (d Driver) whyNotShared(f claimFacts, service, rival *corev1.Service) *Problem {
	owner := metav1.GetControllerOfNoCopy(f.claim)
	switch key := d.sharingKey(service); {
	case key == "" && d.sharingKey(rival) == "":
		return f.inUseBy("Service " + rival.Name)
	case key != d.sharingKey(rival):
		return Problemf(ReasonClaimInUse, "Claim %s serves Service %s, which does not have the same sharing key. "+
			"To share the IP, give both the same key; or give this Service a claim of its own.", f.claim.Name, rival.Name)
	case owner != nil && owner.Kind == "Service":
		return Problemf(ReasonClaimInUse, "Claim %s is deleted with Service %s, and so cannot be shared: first run kubectl ipaddr keep service/%s -n %s",
			f.claim.Name, owner.Name, owner.Name, service.Namespace)
	case owner != nil:
		return Problemf(ReasonClaimInUse, "Claim %s is deleted with its owner, %s %s, and so cannot be shared: "+
			"remove its owner reference, as kubectl ipaddr keep does for a Service.", f.claim.Name, owner.Kind, owner.Name)
	}
	return nil
}

// mayShowAsSharer reports whether a Service shares an address with its holder, or has just stopped. The holder is nil if it is gone.
func (d Driver) mayShowAsSharer(service, holder *corev1.Service, address *v1alpha1.IPAddress) bool {
	if service.Namespace != AssociatedService(address).Namespace {
		return false
	}
	if holder == nil {
		return d.sharingKey(service) != ""
	}
	return d.sharingKey(holder) != "" || d.sharingKey(service) != "" && claimNamedBy(service) == claimOf(address)
}
