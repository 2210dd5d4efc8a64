package metallb

import (
	"cmp"
	"context"
	"math/big"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// In a pool of both families, a PreferDualStack Service needs an IP of each. So a class gets a second family
// only if all such Services would get that IP from their claims.

// findGreedy returns a PreferDualStack Service of the class that would not, or nil. Offered are the IPs of the class, free or not.
func (lb *LoadBalancer) findGreedy(ctx context.Context, class string, f poolFacts, family v1alpha1.Family, offered *netipx.IPSet,
) (*corev1.Service, error) {
	var list corev1.ServiceList
	if err := lb.client.List(ctx, &list, client.MatchingLabels{GateLabel: gateOf(class)}); err != nil {
		return nil, err
	}
	services := slices.DeleteFunc(list.Items, func(s corev1.Service) bool { return !prefersBoth(&s) || len(lb.PinnedIPs(&s)) != 1 })
	if len(services) == 0 {
		return nil, nil
	}
	slices.SortFunc(services, func(a, b corev1.Service) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var claims v1alpha1.IPAddressClaimList
	if err := lb.client.List(ctx, &claims, client.MatchingFields{v1alpha1.AddressClassField: class}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	free, holders := f.countFree(family, offered), f.holders(family)
	// Claims that ask for the family already are served before those that are yet to widen.
	needy := sets.New[client.ObjectKey]()
	for i := range claims.Items {
		if slices.Contains(claims.Items[i].Spec.Family.Expand(), family) {
			needy.Insert(client.ObjectKeyFromObject(&claims.Items[i]))
		}
	}
	for i := range services {
		needy.Insert(claimKey(&services[i]))
	}
	enoughForAll := free.Cmp(big.NewInt(int64(needy.Difference(holders).Len()))) >= 0

	for i := range services {
		service, claim := &services[i], &v1alpha1.IPAddressClaim{}
		if err := lb.client.Get(ctx, claimKey(service), claim); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		isDual := claim.Spec.Family == v1alpha1.FamilyDual
		hasIt := isDual && holders.Has(claimKey(service))
		isServed := claim.Status.ClassName == class && !meta.IsStatusConditionFalse(claim.Status.Conditions, v1alpha1.ConditionClassResolved)
		getsIt := enoughForAll && isServed && (isDual || metav1.IsControlledBy(claim, service))
		takesTwo := len(service.Spec.IPFamilies) == 2 && len(ownPins(service)) == 0
		if !takesTwo || !hasIt && !getsIt {
			return service, nil
		}
	}
	return nil, nil
}

// countFree counts the offered IPs of a family that any claim could get.
func (f poolFacts) countFree(family v1alpha1.Family, offered *netipx.IPSet) *big.Int {
	if isEmpty(offered) {
		return new(big.Int) // There may be no parameters then.
	}
	var free netipx.IPSetBuilder
	free.AddPrefix(allOf(family))
	free.Intersect(offered)
	free.RemoveSet(f.parameters.Taken(f.addresses))
	return ranges.Size(ranges.Build(&free))
}

// holders returns the claims that have an address of a family.
func (f poolFacts) holders(family v1alpha1.Family) sets.Set[client.ObjectKey] {
	holders := sets.New[client.ObjectKey]()
	for i := range f.addresses {
		address := &f.addresses[i]
		if ref := address.Spec.ClaimRef; ref != nil && address.Family() == family && address.Status.Phase != v1alpha1.AddressReleased {
			holders.Insert(client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	return holders
}

func claimKey(service *corev1.Service) client.ObjectKey {
	return client.ObjectKey{Namespace: service.Namespace, Name: service.Annotations[v1alpha1.ServiceClaimAnnotation]}
}

func secondFamilyProblem(greedy *corev1.Service) *driver.Problem {
	return driver.Problemf(ranges.ReasonServicesAttached, "With a second family in the class, MetalLB would give Service %s an IP that is not its own: "+
		"set its ipFamilyPolicy to SingleStack or its claim's family to Dual, or take the second family out again.", client.ObjectKeyFromObject(greedy))
}

// checkNamedFamilies is for a pool of the admin's, which the driver cannot keep from getting a second family. It refuses
// the class instead. The class's capacity then goes on reporting one family, and with that checkGreedy leaves the Services their IPs.
func (lb *LoadBalancer) checkNamedFamilies(ctx context.Context, name string, f poolFacts, plan *poolPlan) error {
	var class v1alpha1.IPAddressClass
	if err := lb.client.Get(ctx, client.ObjectKey{Name: name}, &class); err != nil {
		return client.IgnoreNotFound(err)
	}
	hasIPv4, hasIPv6 := class.Status.Capacity.Of(v1alpha1.FamilyIPv4) != nil, class.Status.Capacity.Of(v1alpha1.FamilyIPv6) != nil
	if hasIPv4 == hasIPv6 || !hasBothFamilies(f.parameters.Hosts) {
		return nil
	}
	newFamily := v1alpha1.FamilyIPv4
	if hasIPv4 {
		newFamily = v1alpha1.FamilyIPv6
	}
	greedy, err := lb.findGreedy(ctx, name, f, newFamily, f.parameters.Hosts)
	if greedy != nil {
		problem := secondFamilyProblem(greedy)
		problem.Message += " Do so soon: MetalLB keeps trying, and if its controller restarts meanwhile, it is slow to serve any Service."
		plan.problem, plan.recheck = problem, true
	}
	return err
}
