package metallb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// A class can name a pool of the admin's. The driver reads that pool, and never writes it.

// ReadPool implements ranges.LoadBalancer.
func (lb *LoadBalancer) ReadPool(ctx context.Context, class string, raw json.RawMessage) (ranges.Pool, error) {
	s, err := parseSettings(raw)
	if err != nil {
		return ranges.Pool{}, err
	}
	lb.noteNamedPool(class, s.Pool)
	all, err := lb.listPools(ctx)
	if errors.Is(err, errUnusable) {
		return ranges.Pool{}, unusable(err)
	}
	if err != nil {
		return ranges.Pool{}, err
	}
	p := all.named(s.Pool)
	if p == nil {
		return ranges.Pool{}, driver.Problemf(ranges.ReasonPoolNotFound,
			"There is no IPAddressPool %s in namespace %s: create it, or correct metallb.pool or --metallb-namespace.", s.Pool, lb.Namespace)
	}
	if problem := p.checkNameable(class); problem != nil {
		return ranges.Pool{}, problem
	}
	return ranges.Pool{Ranges: parseEntries(p.spec.Addresses), Unusable: p.avoided()}, nil
}

func (p pool) checkNameable(class string) *driver.Problem {
	switch {
	case p.own:
		return driver.Problemf(driver.ReasonInvalidParameters, "Pool %s is the driver's own pool for class %s: name a pool of yours.", p.name, p.gate)
	case p.name == poolName(class):
		return driver.Problemf(driver.ReasonInvalidParameters,
			"The driver would take pool %s for its own pool of class %s: give the class another name.", p.name, class)
	case p.gate != "" && p.gate != gateOf(class):
		return driver.Problemf(ranges.ReasonOverlap, "Pool %s is closed for class %s: use that class, or another pool.", p.name, p.gate)
	}
	return nil
}

// avoided returns the IPs that avoidBuggyIPs keeps from every Service: those that end in .0 or .255.
func (p pool) avoided() *netipx.IPSet {
	var ips netipx.IPSetBuilder
	for _, run := range p.ips.Ranges() {
		if !p.spec.AvoidBuggyIPs || !run.From().Is4() {
			continue
		}
		for ip := run.From(); run.Contains(ip); {
			block := netipx.RangeOfPrefix(netip.PrefixFrom(ip, 24))
			ips.Add(block.From())
			ips.Add(block.To())
			ip = block.To().Next()
		}
	}
	return ranges.Build(&ips)
}

func gateSelectors(class string) []metav1.LabelSelector {
	return []metav1.LabelSelector{{MatchLabels: map[string]string{GateLabel: gateOf(class)}}}
}

func (p pool) assignsByItself() bool { return ptr.Deref(p.spec.AutoAssign, true) }

func (p pool) isGatedFor(class string) bool {
	return equality.Semantic.DeepEqual(p.spec.ServiceAllocation.ServiceSelectors, gateSelectors(class))
}

// isGated reports whether MetalLB takes the pool's IPs off a Service that loses the gate label.
func (p pool) isGated() bool { return p.own || p.gate != "" && p.isGatedFor(p.gate) }

// checkClosed returns a Problem while MetalLB could give the pool's IPs to Services that have no claim.
func (p pool) checkClosed(class string) error {
	var lacks []string
	if p.assignsByItself() {
		lacks = append(lacks, "autoAssign: false")
	}
	if p.labels[PoolLabel] != gateOf(class) {
		lacks = append(lacks, fmt.Sprintf("the label %s=%s", PoolLabel, gateOf(class)))
	}
	if !p.isGatedFor(class) {
		lacks = append(lacks, fmt.Sprintf("matchLabels {%s: %s} as its only Service selector", GateLabel, gateOf(class)))
	}
	if len(lacks) == 0 {
		return nil
	}
	return driver.Problemf(ranges.ReasonPoolNotClosed, "The class hands out no new IP while pool %s is open to Services without a claim. It lacks %s. "+
		"To close it, and keep the IPs of its Services, run kubectl ipaddr migrate --pool %s --class %s",
		p.name, strings.Join(lacks, ", and "), p.name, class)
}

// planNamed leaves the class no pool of the driver's, unless that would take an IP from a Service.
// An address outside the named pool gets no entry anywhere, since that would keep the admin from adding it to the pool.
func (f poolFacts) planNamed(class string, named *pool) poolPlan {
	none := &netipx.IPSet{}
	plan := poolPlan{ips: none, used: none, inForce: true}
	attached := slices.IndexFunc(f.addresses, func(a v1alpha1.IPAddress) bool {
		return isAttached(&a) && f.current != nil && f.current.ips.Contains(a.IP())
	})
	switch {
	case attached >= 0:
		return poolPlan{ips: f.current.ips, used: f.current.used, problem: driver.Problemf(ranges.ReasonServicesAttached,
			"With metallb.pool, Service %s would lose its IP: put addresses back, or use a new class for that pool.",
			driver.AssociatedService(&f.addresses[attached]))}
	case named == nil:
		plan.problem = driver.Problemf(ranges.ReasonPoolNotFound, "IPAddressPool %s has just been deleted.", f.settings.Pool)
	default:
		rest := slices.DeleteFunc(slices.Clone(f.others), func(p pool) bool { return p.name == named.name })
		plan.problem = named.checkClosed(class)
		if problem := checkGuardSize(guardSize(rest) + named.guardSize()); problem != nil {
			plan.problem = problem
		}
	}
	return plan
}

func (lb *LoadBalancer) noteNamedPool(class, name string) {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	delete(lb.namedPools, class)
	if name != "" {
		lb.namedPools[class] = name
	}
}

// namedPoolOf returns the name of the admin's pool that a class uses, or "".
func (lb *LoadBalancer) namedPoolOf(class string) string {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	return lb.namedPools[class]
}

// belongsTo reports a class's pool, whether the driver made it or the class names it.
func (lb *LoadBalancer) belongsTo(p *pool, class string) bool {
	return p.gate == gateOf(class) || p.gate == "" && p.name == lb.namedPoolOf(class)
}
