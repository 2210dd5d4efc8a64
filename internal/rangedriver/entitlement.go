package rangedriver

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// claimFacts is all that decides which Service gets a claim's IPs.
type claimFacts struct {
	claim *v1alpha1.IPAddressClaim
	// held are the addresses of this driver that the live claim holds, those that it lists first.
	held []*v1alpha1.IPAddress
	// class is that of the first one, if it exists.
	class *v1alpha1.IPAddressClass
	pools metallb.Pools
	// naming are the Services that name the claim, and showing those that show one of its IPs.
	naming, showing []corev1.Service
}

// entitlement is the addresses that a Service is to have, and what it should be told.
type entitlement struct {
	addresses []*v1alpha1.IPAddress
	// gate is the class whose pool has them.
	gate    string
	warning notice
}

func (e entitlement) ips() []netip.Addr {
	var ips []netip.Addr
	for _, address := range e.addresses {
		ips = append(ips, address.IP())
	}
	return ips
}

func denied(format string, args ...any) entitlement {
	return entitlement{warning: noticeOf(ReasonAttachFailed, format, args...)}
}

func byAge(a, b metav1.Object) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}

// entitle decides for a Service that names the claim. The one that has the claim keeps it.
func (f claimFacts) entitle(service *corev1.Service) entitlement {
	e, key := f.fit(service), client.ObjectKeyFromObject(service)
	if len(e.addresses) == 0 {
		return e
	}
	for _, address := range f.held {
		switch holder := serviceOf(address); {
		case address.Status.AssociatedTo == nil || holder == key:
		case holder.Namespace == service.Namespace:
			return f.waitFor("Service " + holder.Name)
		default:
			return f.waitFor("another workload")
		}
	}
	if f.associatedWith(service) {
		return e
	}
	for i := range f.naming {
		if rival := &f.naming[i]; rival.Name != service.Name && f.ahead(rival, service) && len(f.fit(rival).addresses) > 0 {
			return f.waitFor("Service " + rival.Name)
		}
	}
	return e
}

func (f claimFacts) waitFor(holder string) entitlement {
	return entitlement{warning: noticeOf(ReasonClaimInUse,
		"Claim %s serves %s. This Service takes over when that lets go; or give it a claim of its own.", f.claim.Name, holder)}
}

func (f claimFacts) associatedWith(service *corev1.Service) bool {
	return slices.ContainsFunc(f.held, func(a *v1alpha1.IPAddress) bool { return serviceOf(a) == client.ObjectKeyFromObject(service) })
}

// ahead orders the line: a Service that shows one of the IPs already, then the older.
func (f claimFacts) ahead(a, b *corev1.Service) bool {
	shows := func(service *corev1.Service) bool {
		return slices.ContainsFunc(f.held, func(a *v1alpha1.IPAddress) bool { return slices.Contains(shown(service), a.IP()) })
	}
	if shows(a) != shows(b) {
		return shows(a)
	}
	return byAge(a, b) < 0
}

// fit decides as if no other Service named the claim.
func (f claimFacts) fit(service *corev1.Service) entitlement {
	switch {
	case len(f.held) == 0 || service.DeletionTimestamp != nil:
		return entitlement{}
	case service.Spec.Type != corev1.ServiceTypeLoadBalancer:
		return denied("Only a LoadBalancer Service can have a claim's IP: change spec.type, or remove the annotation %s.",
			v1alpha1.ServiceClaimAnnotation)
	}
	e := f.matchFamilies(service)
	if len(e.addresses) == 0 {
		return e
	}
	class, ips := e.addresses[0].Spec.ClassName, e.ips()
	if obstacle := metallb.Obstacle(service, ips); obstacle != "" {
		return denied("%s", obstacle)
	}
	if pool := f.pools.Covering(ips[0]); pool != nil && metallb.Greedy(service) && bothFamilies(pool.IPs) {
		return denied("Under PreferDualStack with one cluster IP, MetalLB would add an IP that is not the claim's: set ipFamilyPolicy to SingleStack.")
	}
	// No state of the class, and no thief, may take an IP from a Service that has it.
	if !metallb.Gated(service) || slices.ContainsFunc(e.addresses, func(a *v1alpha1.IPAddress) bool {
		return serviceOf(a) != client.ObjectKeyFromObject(service)
	}) {
		if refusal, admitted := f.admit(service, class, ips); !admitted {
			return refusal
		}
	}
	e.gate = class
	for _, ip := range ips {
		if pool := f.pools.Besides(class).Covering(ip); pool != nil {
			e.gate, e.warning = cmp.Or(pool.Class, class), noticeOf(ReasonForeignPool, "%s", metallb.Handover(ip, pool, class))
		}
	}
	return e
}

// matchFamilies picks one address for each family of the Service, as MetalLB gives all or none.
func (f claimFacts) matchFamilies(service *corev1.Service) entitlement {
	var e entitlement
	for _, ipFamily := range service.Spec.IPFamilies {
		family := v1alpha1.Family(ipFamily)
		switch i := slices.IndexFunc(f.held, func(a *v1alpha1.IPAddress) bool { return a.Family() == family }); {
		case i >= 0:
			e.addresses = append(e.addresses, f.held[i])
		case slices.Contains(f.claim.Spec.Family.Expand(), family):
			return entitlement{} // It is on its way, or the claim says why not.
		default:
			return denied("The Service needs an %s address, and claim %s asks for none: set the claim's spec.family to Dual, "+
				"or make the Service SingleStack with the claim's family.", family, f.claim.Name)
		}
	}
	if len(e.addresses) == 2 && e.addresses[0].Spec.ClassName != e.addresses[1].Spec.ClassName {
		return denied("MetalLB needs both IPs from one class, and those of claim %s are from two: use another claim.", f.claim.Name)
	}
	return e
}

// admit makes the checks for a new attachment.
func (f claimFacts) admit(service *corev1.Service, class string, ips []netip.Addr) (refusal entitlement, admitted bool) {
	if f.onlyAllocates() {
		return denied("Class %s only allocates: ask an admin to add parameters.metallb, or put the IP on the Service yourself.", class), false
	}
	for i := range f.showing {
		other := &f.showing[i]
		if client.ObjectKeyFromObject(other) == client.ObjectKeyFromObject(service) || f.associatedWith(other) {
			continue
		}
		if slices.ContainsFunc(shown(other), func(ip netip.Addr) bool { return slices.Contains(ips, ip) }) {
			return denied("Another Service shows the IP of claim %s: ask an admin, who finds its name on the address.", f.claim.Name), false
		}
	}
	for _, ip := range ips {
		switch pool := f.pools.Covering(ip); {
		case pool == nil:
			return f.withoutPool(class), false
		case pool.Class != class && !slices.Contains(shown(service), ip):
			return entitlement{warning: noticeOf(ReasonForeignPool, "%s", metallb.Handover(ip, pool, class))}, false
		}
	}
	switch has := ptr.Deref(service.Spec.LoadBalancerClass, ""); {
	case f.class == nil || has == f.class.Status.LoadBalancerClass:
		return entitlement{}, true
	case verdictOn(f.class) == metav1.ConditionUnknown:
		return entitlement{}, false
	case f.class.Status.LoadBalancerClass == "":
		return denied("Class %s serves Services with no loadBalancerClass: create the Service again without one.", class), false
	}
	return denied("Class %s serves Services with loadBalancerClass %s: create the Service again with that.",
		class, f.class.Status.LoadBalancerClass), false
}

// withoutPool explains an IP that no pool covers, unless the pool is about to.
func (f claimFacts) withoutPool(class string) entitlement {
	switch {
	case f.class == nil:
		return denied("Class %s does not exist: ask an admin to create it again.", class)
	case verdictOn(f.class) == metav1.ConditionFalse:
		return denied("The driver has not accepted class %s: ask an admin to read its condition Accepted.", class)
	}
	return entitlement{}
}

func (f claimFacts) onlyAllocates() bool {
	if f.class == nil || f.pools.Of(f.class.Name) != nil {
		return false
	}
	parsed, err := parseParameters(f.class)
	return err == nil && parsed.metalLB == nil
}
