package driver

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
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
}

// plan is what to do for one Service, in the order of its fields.
type plan struct {
	key     types.NamespacedName
	service *corev1.Service
	// attachment has no addresses if the Service is to have none.
	attachment Attachment
	// associate are the attachment's addresses that lack associatedTo or the driver's finalizer.
	associate []*v1alpha1.IPAddress
	// pin is set if the Pinner would change the Service.
	pin bool
	// detach are associated with the Service, which is not entitled to them.
	detach []*v1alpha1.IPAddress
	// dissociate are those of detach that the Service no longer shows.
	dissociate []*v1alpha1.IPAddress
	warning    *Problem
}

// planFor compares what a Service is entitled to with what it has. It is a pure function.
func (d Driver) planFor(f serviceFacts) plan {
	p := plan{key: f.key, service: f.service}
	if claimNamedBy(f.service).Name != "" {
		attachment, err := d.entitle(f.claim, f.service)
		p.attachment, p.warning = attachment, asProblem(err)
	}
	for _, address := range p.attachment.Addresses {
		if AssociatedService(address) != f.key || d.lacksFinalizer(address) {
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
		pinned := f.service.DeepCopy()
		d.Pinner.Pin(pinned, p.attachment.Addresses)
		p.pin = !maps.Equal(pinned.Labels, f.service.Labels) || !maps.Equal(pinned.Annotations, f.service.Annotations)
		if advice := d.Pinner.Advise(p.attachment.Addresses, lingering); advice != nil {
			p.warning = advice
		}
	}
	return p
}

// lacksFinalizer overlooks a deleted address, to which none can be added.
func (d Driver) lacksFinalizer(address *v1alpha1.IPAddress) bool {
	return address.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(address, d.Finalizer())
}

// writes reports whether the plan changes an address or the pin.
func (p plan) writes() bool { return len(p.associate) > 0 || p.pin || len(p.dissociate) > 0 }

// newIPs are those that the Service is entitled to, and not yet associated with.
func (p plan) newIPs() []netip.Addr {
	var ips []netip.Addr
	for _, address := range p.attachment.Addresses {
		if AssociatedService(address) != p.key {
			ips = append(ips, address.IP())
		}
	}
	return ips
}
