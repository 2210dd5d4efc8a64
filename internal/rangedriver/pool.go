package rangedriver

import (
	"context"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// poolFacts is all that decides what a class's pool covers.
type poolFacts struct {
	// asked is nil for parameters that cannot be used.
	asked     *parameters
	current   *metallb.Pool
	others    metallb.Pools
	addresses []v1alpha1.IPAddress
	// greedy is an attached Service that would take an IP of a second family, if the pool had one.
	greedy *corev1.Service
}

// poolPlan is what the pool should cover.
type poolPlan struct {
	outcome
	ips *netipx.IPSet
	// inForce is unset if the parameters cannot be followed. Then the pool only grows, and the advertisement stays.
	inForce bool
}

// keepPool brings a class's pool and advertisement up to date.
func (r *classReconciler) keepPool(ctx context.Context, class string, asked *parameters) (outcome, error) {
	pools, err := r.backend.Pools(ctx)
	if err != nil {
		return outcome{}, err
	}
	f := poolFacts{asked: asked, current: pools.Of(class), others: pools.Besides(class)}
	plan, err := r.planPool(ctx, r.client, class, f)
	if err == nil && f.current != nil && !covers(plan.ips, f.current.IPs) {
		// An address that the cache lacks would lose its entry, and its Service the IP.
		plan, err = r.planPool(ctx, r.live, class, f)
	}
	if err != nil {
		return outcome{}, err
	}
	// The advertisement goes first: only a pool that is left brings a deleted class back here.
	if plan.inForce {
		if err := r.backend.Advertise(ctx, class, asked.metalLB); err != nil {
			return outcome{}, err
		}
	}
	return plan.outcome, r.backend.SetPool(ctx, class, plan.ips)
}

func covers(all, part *netipx.IPSet) bool {
	return !slices.ContainsFunc(part.Ranges(), func(run netipx.IPRange) bool { return !all.ContainsRange(run) })
}

func (r *classReconciler) planPool(ctx context.Context, reader client.Reader, class string, f poolFacts) (poolPlan, error) {
	var err error
	if f.addresses, err = addressesWith(ctx, reader, byClass, class); err != nil {
		return poolPlan{}, err
	}
	plan := f.plan()
	if f.current == nil || bothFamilies(f.current.IPs) || !bothFamilies(plan.ips) {
		return plan, nil
	}
	for i := range f.addresses {
		service, err := get[corev1.Service](ctx, r.client, serviceOf(&f.addresses[i]))
		if err != nil {
			return poolPlan{}, err
		}
		if service != nil && metallb.Greedy(service) {
			f.greedy = service
			return f.plan(), nil
		}
	}
	return plan, nil
}

func bothFamilies(ips *netipx.IPSet) bool {
	return ips.OverlapsPrefix(everyIP[v1alpha1.FamilyIPv4]) && ips.OverlapsPrefix(everyIP[v1alpha1.FamilyIPv6])
}

func (f poolFacts) plan() poolPlan {
	attached := slices.IndexFunc(f.addresses, func(a v1alpha1.IPAddress) bool {
		return a.Status.AssociatedTo != nil && slices.Contains(a.Finalizers, Finalizer)
	})
	plan := poolPlan{outcome: outcome{warning: f.objection(attached)}}
	plan.inForce = f.asked != nil && plan.warning.reason == ""

	var ips netipx.IPSetBuilder
	if plan.inForce && f.asked.metalLB == nil || !plan.inForce && f.current == nil && attached < 0 {
		plan.ips = built(&ips)
		return plan
	}
	for i := range f.addresses {
		if ip := f.addresses[i].IP(); ip.IsValid() {
			ips.Add(ip)
		}
	}
	// An overlap would freeze all of MetalLB's pools.
	for _, other := range f.others {
		ips.RemoveSet(other.IPs)
	}
	switch {
	case plan.inForce:
		ips.AddSet(f.asked.span)
	case f.current != nil:
		ips.AddSet(f.current.IPs)
	}
	if f.greedy != nil {
		ips.RemovePrefix(everyIP[otherFamily(v1alpha1.Family(f.greedy.Spec.IPFamilies[0]))])
		plan.again = backendRetry
	}
	plan.ips = built(&ips)
	return plan
}

// objection says why well-formed parameters cannot be followed. It takes the index of an attached address, or -1.
func (f poolFacts) objection(attached int) notice {
	switch {
	case f.asked == nil:
		return notice{}
	case f.asked.metalLB == nil && attached >= 0:
		return noticeOf(ReasonServicesAttached, "Without parameters.metallb, Service %s would lose its IP: put that back, or detach it first.",
			serviceOf(&f.addresses[attached]))
	}
	for _, other := range f.others {
		// A class that only allocates may well lie in a pool of the admin's.
		if common := shared(other.IPs, f.asked.span); common != "" && (f.asked.metalLB != nil || other.Class != "") {
			return noticeOf(ReasonOverlap, "MetalLB's pool %s has %s too: take it out of that pool, or exclude it here.", other.Name, common)
		}
	}
	if f.greedy != nil && f.asked.span.OverlapsPrefix(everyIP[otherFamily(v1alpha1.Family(f.greedy.Spec.IPFamilies[0]))]) {
		return noticeOf(ReasonServicesAttached, "With a second family in the class, MetalLB would give Service %s an IP that is not its own: "+
			"set its ipFamilyPolicy to SingleStack first.", client.ObjectKeyFromObject(f.greedy))
	}
	return notice{}
}
