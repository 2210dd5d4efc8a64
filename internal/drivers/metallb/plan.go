package metallb

import (
	"net/netip"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

var (
	allIPv4 = netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	allIPv6 = netip.PrefixFrom(netip.IPv6Unspecified(), 0)
)

// poolFacts is all that decides what a class's pool covers.
type poolFacts struct {
	// parameters is nil if they cannot be used, and settings also if the class only allocates.
	parameters *ranges.Parameters
	settings   *settings
	current    *pool
	others     pools
	addresses  []v1alpha1.IPAddress
	// greedy is an attached Service that would take an IP of a second family, if the pool had one.
	greedy *corev1.Service
}

// poolPlan is what the pool should cover.
type poolPlan struct {
	ips *netipx.IPSet
	// inForce is unset if the parameters cannot be followed. Then the pool only grows, and the advertisement stays.
	inForce bool
	// problem is a driver.Problem that says why well-formed parameters cannot be followed.
	problem error
	// recheck is set if the plan rests on a Service, whose changes do not wake the class.
	recheck bool
}

// plan is a pure function.
func (f poolFacts) plan() poolPlan {
	attached := f.firstAttached()
	plan := poolPlan{problem: f.check(attached)}
	plan.inForce = f.parameters != nil && plan.problem == nil

	var ips netipx.IPSetBuilder
	onlyAllocates := plan.inForce && f.settings == nil
	nothingToKeep := !plan.inForce && f.current == nil && attached == nil
	if onlyAllocates || nothingToKeep {
		plan.ips = ranges.Build(&ips)
		return plan
	}
	for i := range f.addresses {
		if ip := f.addresses[i].IP(); ip.IsValid() {
			ips.Add(ip)
		}
	}
	// An overlap would freeze all of MetalLB's pools.
	for _, other := range f.others {
		ips.RemoveSet(other.ips)
	}
	switch {
	case plan.inForce:
		ips.AddSet(f.parameters.Span)
	case f.current != nil:
		ips.AddSet(f.current.ips)
	}
	if f.greedy != nil {
		ips.RemovePrefix(otherFamilyOf(f.greedy))
		plan.recheck = true
	}
	plan.ips = ranges.Build(&ips)
	return plan
}

// firstAttached returns an address that the driver has put on a Service, or nil.
func (f poolFacts) firstAttached() *v1alpha1.IPAddress {
	for i := range f.addresses {
		if address := &f.addresses[i]; address.Status.AssociatedTo != nil && slices.Contains(address.Finalizers, ranges.Finalizer) {
			return address
		}
	}
	return nil
}

func (f poolFacts) check(attached *v1alpha1.IPAddress) error {
	if f.parameters == nil {
		return nil
	}
	if f.settings == nil && attached != nil {
		return driver.Problemf(ranges.ReasonServicesAttached,
			"Without parameters.metallb, Service %s would lose its IP: put that back, or detach it first.", driver.AssociatedService(attached))
	}
	for _, other := range f.others {
		// A class that only allocates may well lie in a pool of the admin's.
		if common := ranges.FirstOverlap(other.ips, f.parameters.Span); common != "" && (f.settings != nil || other.class != "") {
			return driver.Problemf(ranges.ReasonOverlap, "MetalLB's pool %s has %s too: take it out of that pool, or exclude it here.", other.name, common)
		}
	}
	if f.greedy != nil && f.parameters.Span.OverlapsPrefix(otherFamilyOf(f.greedy)) {
		return driver.Problemf(ranges.ReasonServicesAttached, "With a second family in the class, MetalLB would give Service %s "+
			"an IP that is not its own: set its ipFamilyPolicy to SingleStack first.", client.ObjectKeyFromObject(f.greedy))
	}
	return nil
}

// otherFamilyOf returns all IPs of the family that a single-family Service lacks.
func otherFamilyOf(service *corev1.Service) netip.Prefix {
	if service.Spec.IPFamilies[0] == corev1.IPv4Protocol {
		return allIPv6
	}
	return allIPv4
}

func hasBothFamilies(ips *netipx.IPSet) bool {
	return ips.OverlapsPrefix(allIPv4) && ips.OverlapsPrefix(allIPv6)
}

func covers(all, part *netipx.IPSet) bool {
	return !slices.ContainsFunc(part.Ranges(), func(run netipx.IPRange) bool { return !all.ContainsRange(run) })
}
