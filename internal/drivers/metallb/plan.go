package metallb

import (
	"net/netip"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"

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
	// promised are the IPs for which other classes have had pools give way.
	promised  []*netipx.IPSet
	addresses []v1alpha1.IPAddress
	// greedy is an attached Service that would take an IP of a second family, if the pool had one.
	greedy *corev1.Service
}

// poolPlan is what the pool should cover.
type poolPlan struct {
	// ips are all of that, and used the class's ranges and addresses. The rest is spare.
	ips, used *netipx.IPSet
	// inForce is unset if the parameters cannot be followed. Then the pool only grows, and the advertisement stays.
	inForce bool
	// problem is a driver.Problem that says why well-formed parameters cannot be followed.
	problem error
	// recheck is set if the plan rests on something whose changes do not wake the class.
	recheck bool
}

// plan is a pure function. It keeps excluded IPs in the pool as spare ones, since each hole can cost
// over a hundred entries, and MetalLB hands out nothing from this pool by itself.
func (f poolFacts) plan() poolPlan {
	attached := f.firstAttached()
	plan := poolPlan{problem: f.check(attached), ips: &netipx.IPSet{}, used: &netipx.IPSet{}}
	plan.inForce = f.parameters != nil && plan.problem == nil

	onlyAllocates := plan.inForce && f.settings == nil
	nothingToKeep := !plan.inForce && f.current == nil && attached == nil
	if onlyAllocates || nothingToKeep {
		return plan
	}
	var used, spare netipx.IPSetBuilder
	for i := range f.addresses {
		if ip := f.addresses[i].IP(); ip.IsValid() {
			used.Add(ip)
		}
	}
	switch {
	case plan.inForce:
		spare.AddSet(f.parameters.Outline)
	case f.current != nil:
		spare.AddSet(f.current.ips)
	}
	// An overlap would freeze all of MetalLB's pools. Another class's pool gives way only where it has IPs to spare.
	for _, other := range f.others {
		used.RemoveSet(other.used)
		spare.RemoveSet(other.ips)
	}
	switch {
	case plan.inForce:
		used.AddSet(f.parameters.Span)
	case f.current != nil:
		used.AddSet(f.current.used)
	}
	if f.greedy != nil {
		used.RemovePrefix(allOf(missingFamily(f.current.ips)))
		plan.recheck = true
	}
	plan.used = ranges.Build(&used)
	plan.ips = cover(plan.used, ranges.Without(ranges.Build(&spare), f.promised...))
	return plan
}

// cover returns the used IPs, with those of the spare ones that make its CIDRs wider.
func cover(used, spare *netipx.IPSet) *netipx.IPSet {
	var ips netipx.IPSetBuilder
	// Both lists are in order, and each CIDR of the used IPs lies in one CIDR of the union.
	needed := used.Prefixes()
	for _, subnet := range ranges.Union(used, spare).Prefixes() {
		for len(needed) > 0 && subnet.Overlaps(needed[0]) {
			ips.AddPrefix(subnet)
			needed = needed[1:]
		}
	}
	return ranges.Build(&ips)
}

// isAttached reports an address that the driver has put on a Service.
func isAttached(address *v1alpha1.IPAddress) bool {
	return address.Status.AssociatedTo != nil && slices.Contains(address.Finalizers, ranges.Finalizer)
}

// firstAttached returns nil if there is none.
func (f poolFacts) firstAttached() *v1alpha1.IPAddress {
	var first *v1alpha1.IPAddress
	for i := range f.addresses {
		if address := &f.addresses[i]; isAttached(address) && (first == nil || address.Name < first.Name) {
			first = address
		}
	}
	return first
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
		if common := ranges.FirstOverlap(other.used, f.parameters.Span); common != "" && (f.settings != nil || other.gate != "") {
			return driver.Problemf(ranges.ReasonOverlap, "MetalLB's pool %s has %s too: take it out of that pool, or exclude it here.", other.name, common)
		}
	}
	if f.greedy != nil {
		return secondFamilyProblem(f.greedy)
	}
	return nil
}

// missingFamily returns the family that a set of one family lacks.
func missingFamily(ips *netipx.IPSet) v1alpha1.Family {
	if ips.OverlapsPrefix(allIPv4) {
		return v1alpha1.FamilyIPv6
	}
	return v1alpha1.FamilyIPv4
}

func allOf(family v1alpha1.Family) netip.Prefix {
	if family == v1alpha1.FamilyIPv4 {
		return allIPv4
	}
	return allIPv6
}

func hasBothFamilies(ips *netipx.IPSet) bool {
	return ips.OverlapsPrefix(allIPv4) && ips.OverlapsPrefix(allIPv6)
}

func isEmpty(ips *netipx.IPSet) bool { return len(ips.Ranges()) == 0 }

func covers(all, part *netipx.IPSet) bool { return isEmpty(ranges.Without(part, all)) }
