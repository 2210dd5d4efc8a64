package driver

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// serviceFacts is all that decides what to do for one Service.
type serviceFacts struct {
	key types.NamespacedName
	// service is nil if it is gone.
	service *corev1.Service
	// claim describes the one that it names.
	claim claimFacts
	// associated are this driver's addresses whose associatedTo names it.
	associated []*v1alpha1.IPAddress
	// pinWait and ingressWait are how long to hold off those writes, because somebody keeps undoing them.
	pinWait, ingressWait time.Duration
}

// plan is what to do for one Service, in the order of its fields.
type plan struct {
	key     types.NamespacedName
	service *corev1.Service
	// attachment has no addresses if the Service is to have none.
	attachment Attachment
	// associate are the attachment's addresses that lack associatedTo or the driver's finalizer.
	associate []*v1alpha1.IPAddress
	// pin is set if the Pinner would change the Service for the addresses of pinTo. pinWasReset means that somebody undid that.
	pin, pinWasReset bool
	pinTo            []*v1alpha1.IPAddress
	// writeIngress is set if the attachment's IPs are to be put in the Service's status.
	writeIngress bool
	// detach are associated with the Service, which is not entitled to them.
	detach []*v1alpha1.IPAddress
	// dissociate are those of detach that the Service no longer shows.
	dissociate []*v1alpha1.IPAddress
	warning    *Problem
	// retryAfter is set if a write is held off.
	retryAfter time.Duration
}

// planFor compares what a Service is entitled to with what it has. It is a pure function.
func (d Driver) planFor(f serviceFacts) plan {
	p := plan{key: f.key, service: f.service}
	if claimNamedBy(f.service).Name != "" {
		attachment, err := d.entitle(f.claim, f.service)
		p.attachment, p.warning = attachment, cmp.Or(asProblem(err), attachment.warning)
	}
	for _, address := range p.attachment.Addresses {
		if address.Status.AssociatedTo == nil || d.lacksFinalizer(address) {
			p.associate = append(p.associate, address)
		}
	}

	var lingering []*v1alpha1.IPAddress
	for _, address := range f.associated {
		if slices.ContainsFunc(p.attachment.Addresses, func(kept *v1alpha1.IPAddress) bool { return kept.Name == address.Name }) {
			continue
		}
		p.detach = append(p.detach, address)
		if showsIP(f.service, address) {
			lingering = append(lingering, address)
		} else {
			p.dissociate = append(p.dissociate, address)
		}
	}

	if d.Pinner != nil && f.service != nil {
		d.planPin(f, &p)
		if advice := d.Pinner.Advise(p.attachment.Addresses, lingering); advice != nil {
			p.warning = advice
		}
	}
	return p
}

// planPin decides on the writes to the Service itself.
func (d Driver) planPin(f serviceFacts, p *plan) {
	addresses := p.attachment.Addresses
	pinned := f.service.DeepCopy()
	d.Pinner.Pin(pinned, addresses)
	p.pinTo, p.pin = addresses, !maps.Equal(pinned.Labels, f.service.Labels) || !maps.Equal(pinned.Annotations, f.service.Annotations)
	if len(addresses) == 0 {
		return
	}
	p.pinWasReset = len(p.associate) == 0 && d.lostPartOfPin(f.service, pinned)
	if p.pinWasReset && f.pinWait > 0 {
		// What is left of a pin may keep the IPs on. If it does not, it could only get the Service others.
		showsAll := !slices.ContainsFunc(addresses, func(a *v1alpha1.IPAddress) bool { return !showsIP(f.service, a) })
		p.pinTo, p.pin = nil, d.Pinner.IsPinned(f.service) && (!showsAll || p.attachment.Widening)
		p.pinWasReset, p.retryAfter = false, f.pinWait
		return
	}
	if len(f.service.Status.LoadBalancer.Ingress) == 0 && d.Pinner.NeedsIngress(p.attachment) && d.checkNobodyElseShows(f.claim, p.attachment) == nil {
		p.writeIngress, p.retryAfter = f.ingressWait == 0, f.ingressWait
	}
}

// lostPartOfPin tells that from a pin for other IPs, and from one that has too much.
func (d Driver) lostPartOfPin(service, pinned *corev1.Service) bool {
	if before := d.Pinner.PinnedIPs(service); len(before) > 0 && !slices.Equal(before, d.Pinner.PinnedIPs(pinned)) {
		return false
	}
	lacks := func(has, wanted map[string]string) bool { return !maps.Equal(has, labels.Merge(has, wanted)) }
	return lacks(service.Labels, pinned.Labels) || lacks(service.Annotations, pinned.Annotations)
}

// lacksFinalizer overlooks a deleted address, to which none can be added.
func (d Driver) lacksFinalizer(address *v1alpha1.IPAddress) bool {
	return address.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(address, d.Finalizer())
}

// writes reports whether the plan changes an address or the Service.
func (p plan) writes() bool {
	return len(p.associate) > 0 || p.pin || p.writeIngress || len(p.dissociate) > 0
}

// newIPs are those that the Service is entitled to, and that are associated with none yet.
func (p plan) newIPs() []netip.Addr {
	var ips []netip.Addr
	for _, address := range p.attachment.Addresses {
		if address.Status.AssociatedTo == nil {
			ips = append(ips, address.IP())
		}
	}
	return ips
}
