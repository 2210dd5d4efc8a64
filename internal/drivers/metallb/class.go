package metallb

import (
	"cmp"
	"context"
	"errors"

	"go4.org/netipx"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// ConfigureClass brings a class's pool and advertisement up to date.
func (lb *LoadBalancer) ConfigureClass(ctx context.Context, class string, parameters *ranges.Parameters) (driver.ClassStatus, error) {
	f := poolFacts{parameters: parameters}
	var status driver.ClassStatus
	if parameters != nil && parameters.Settings != nil {
		var err error
		if f.settings, err = parseSettings(parameters.Settings); err != nil {
			return status, err
		}
		status.LoadBalancerClass = f.settings.LoadBalancerClass
	}
	plan, err := lb.configure(ctx, class, f)
	switch {
	case errors.Is(err, errUnusable) && f.settings == nil && plan.ips == nil:
		return status, nil // The class does not need MetalLB.
	case errors.Is(err, errUnusable) && f.settings == nil && plan.problem != nil:
		return driver.ClassStatus{RecheckAfter: recheckTime}, plan.problem
	case errors.Is(err, errUnusable):
		return driver.ClassStatus{RecheckAfter: recheckTime}, unusable(err)
	case err != nil:
		return status, err
	}
	if plan.recheck {
		status.RecheckAfter = recheckTime
	}
	return status, plan.problem
}

func (lb *LoadBalancer) configure(ctx context.Context, class string, f poolFacts) (poolPlan, error) {
	all, err := lb.listPools(ctx)
	if err != nil {
		return poolPlan{}, err
	}
	f.current, f.others, f.promised = all.of(class), all.besides(class), lb.promisedToOthers(class)
	plan, err := lb.planPool(ctx, lb.client, class, f)
	if err == nil && f.current != nil && !covers(plan.used, f.current.used) {
		// An address that the cache lacks would lose its entry, and its Service the IP.
		plan, err = lb.planPool(ctx, lb.live, class, f)
	}
	if err != nil {
		return poolPlan{}, err
	}

	change := newChange(class, f, plan)
	problem, err := lb.checkChange(ctx, change)
	if problem != nil {
		plan.problem, plan.recheck = cmp.Or(plan.problem, error(problem)), true
	}
	if problem != nil || err != nil {
		return plan, err
	}
	lb.promise(class, change.taken())
	if err := lb.apply(ctx, change); err != nil {
		return plan, err
	}
	if plan.inForce {
		lb.noteNamedPool(class, cmp.Or(f.settings, &settings{}).Pool)
	}
	lb.noteWritten(class, !isEmpty(plan.ips))
	// No claim gets an IP that the admission policy does not guard yet.
	if f.settings != nil && plan.problem == nil {
		err = lb.guard.ensure(ctx, change.poolsAfter())
	}
	return plan, err
}

// planPool reads the class's addresses from the reader, and their Services from the cache.
func (lb *LoadBalancer) planPool(ctx context.Context, reader client.Reader, class string, f poolFacts) (poolPlan, error) {
	var addresses v1alpha1.IPAddressList
	err := reader.List(ctx, &addresses, client.MatchingFields{v1alpha1.AddressClassField: class}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return poolPlan{}, err
	}
	f.addresses = addresses.Items
	switch {
	case f.settings != nil && f.settings.Pool != "":
		plan := f.planNamed(class, f.others.named(f.settings.Pool))
		if plan.problem == nil {
			err = lb.checkNamedFamilies(ctx, class, f, &plan)
		}
		return plan, err
	case f.current == nil && f.settings == nil && lb.namedPoolOf(class) != "":
		// The class has used a pool of the admin's until now, and gets none of ours for a mistake or a missing pool.
		plan := f.plan()
		plan.ips, plan.used = &netipx.IPSet{}, &netipx.IPSet{}
		return plan, nil
	}
	plan := f.plan()
	if f.current == nil || hasBothFamilies(f.current.ips) || !hasBothFamilies(plan.ips) {
		return plan, nil
	}
	// The pool is about to get its second family.
	// A class that is not in force hands out none of its IPs.
	offered := &netipx.IPSet{}
	if plan.inForce {
		offered = ranges.Union(f.parameters.Hosts, ranges.Without(plan.used, f.parameters.Span))
	}
	if f.greedy, err = lb.findGreedy(ctx, class, f, missingFamily(f.current.ips), offered); err != nil {
		return poolPlan{}, err
	}
	return f.plan(), nil
}

func (lb *LoadBalancer) noteWritten(class string, hasPool bool) {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	delete(lb.promised, class)
	delete(lb.written, class)
	if hasPool {
		lb.written[class] = true
	}
}

func (lb *LoadBalancer) promise(class string, ips *netipx.IPSet) {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	lb.promised[class] = ranges.Union(lb.promised[class], ips)
}

func (lb *LoadBalancer) promisedToOthers(class string) []*netipx.IPSet {
	lb.mu.Lock()
	defer lb.mu.Unlock()
	var promised []*netipx.IPSet
	for other, ips := range lb.promised {
		if other != class {
			promised = append(promised, ips)
		}
	}
	return promised
}
