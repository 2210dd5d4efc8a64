package metallb

import (
	"context"
	"slices"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/labels"

	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// change is all that a class is about to write. It is checked as a whole, since a speaker that cannot
// read its configuration keeps the last one, and after a restart announces nothing for any pool.
type change struct {
	class string
	// settings is nil if the class is to have no advertisement. keepsAdvertisement overrules it.
	settings           *settings
	keepsAdvertisement bool

	// before is nil if the class has no pool yet, and after has no IPs if it is to have none.
	before *pool
	after  pool
	// others are all other pools as they are, and trimmed those that give up spare IPs, as they will be.
	others, trimmed pools
}

func newChange(class string, f poolFacts, plan poolPlan) change {
	c := change{class: class, settings: f.settings, keepsAdvertisement: !plan.inForce, before: f.current, others: f.others}
	c.after = pool{name: poolName(class), gate: gateOf(class), own: true, ips: plan.ips, used: plan.used}
	if f.current != nil {
		c.after.labels = f.current.labels
	}
	c.after.labels = labels.Merge(c.after.labels, labels.Set{PoolLabel: gateOf(class)})
	for _, other := range f.others {
		if other.own && other.ips.Overlaps(plan.ips) {
			other.ips = cover(other.used, ranges.Without(other.spare(), plan.ips))
			c.trimmed = append(c.trimmed, other)
		}
	}
	return c
}

// taken returns the IPs that other pools give up.
func (c change) taken() *netipx.IPSet {
	if len(c.trimmed) == 0 {
		return &netipx.IPSet{}
	}
	return c.after.ips
}

func (c change) poolsAfter() pools {
	all := slices.DeleteFunc(slices.Clone(c.others), func(p pool) bool { return c.trimmed.named(p.name) != nil })
	if !isEmpty(c.after.ips) {
		all = append(all, c.after)
	}
	return append(all, c.trimmed...)
}

// checkChange returns a Problem if the change must not be made.
func (lb *LoadBalancer) checkChange(ctx context.Context, c change) (*driver.Problem, error) {
	if isEmpty(c.after.ips) {
		return nil, nil
	}
	// A class that does not add to the guard's size is not to blame for it.
	grows := c.before == nil || c.after.guardSize() > min(c.before.guardSize(), maxGuardEntries)
	if problem := checkGuardSize(guardSize(c.poolsAfter())); problem != nil && (grows || len(c.trimmed) > 0) {
		return problem, nil
	}
	return lb.checkBGP(ctx, c)
}

// apply writes in an order in which MetalLB can read its configuration after every step.
func (lb *LoadBalancer) apply(ctx context.Context, c change) error {
	for _, other := range c.trimmed {
		if err := lb.trimPool(ctx, other, c.others.named(other.name).ips); err != nil {
			return err
		}
	}
	if c.keepsAdvertisement {
		return lb.setPool(ctx, c.class, c.after)
	}
	// The old pool may be unfit for BGP.
	if c.settings != nil && c.settings.Advertise == "BGP" {
		if err := lb.setPool(ctx, c.class, c.after); err != nil {
			return err
		}
		return lb.advertise(ctx, c.class, c.settings)
	}
	// So may the new one. And only a pool that is left brings a deleted class back here.
	if err := lb.advertise(ctx, c.class, c.settings); err != nil {
		return err
	}
	return lb.setPool(ctx, c.class, c.after)
}
