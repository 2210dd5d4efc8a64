package metallb

import (
	"cmp"
	"context"
	"math/big"
	"net/netip"
	"slices"

	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// In a pool of both families, a PreferDualStack Service needs an IP of each. So a class gets a second family
// only if all such Services would get that IP from their claims.

// findGreedy returns a PreferDualStack Service of the class that would not, or nil. Offered are all IPs that the class would hand out.
func (lb *LoadBalancer) findGreedy(ctx context.Context, class string, newFamily netip.Prefix, offered *netipx.IPSet) (*corev1.Service, error) {
	var list corev1.ServiceList
	if err := lb.client.List(ctx, &list, client.MatchingLabels{GateLabel: gateOf(class)}); err != nil {
		return nil, err
	}
	services := slices.DeleteFunc(list.Items, func(s corev1.Service) bool { return !prefersBoth(&s) || len(lb.PinnedIPs(&s)) != 1 })
	slices.SortFunc(services, func(a, b corev1.Service) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	var family netipx.IPSetBuilder
	family.AddPrefix(newFamily)
	enoughForAll := ranges.Size(ranges.Common(offered, ranges.Build(&family))).Cmp(big.NewInt(int64(len(services)))) >= 0
	for i := range services {
		service, claim := &services[i], &v1alpha1.IPAddressClaim{}
		key := client.ObjectKey{Namespace: service.Namespace, Name: service.Annotations[v1alpha1.ServiceClaimAnnotation]}
		if err := lb.client.Get(ctx, key, claim); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		claimWidens := claim.Spec.Family == v1alpha1.FamilyDual || metav1.IsControlledBy(claim, service)
		takesTwo := len(service.Spec.IPFamilies) == 2 && len(ownPins(service)) == 0
		if !enoughForAll || !claimWidens || !takesTwo {
			return service, nil
		}
	}
	return nil, nil
}

func secondFamilyProblem(greedy *corev1.Service) *driver.Problem {
	return driver.Problemf(ranges.ReasonServicesAttached, "With a second family in the class, MetalLB would give Service %s an IP that is not its own: "+
		"set its ipFamilyPolicy to SingleStack or its claim's family to Dual, or take the second family out again.", client.ObjectKeyFromObject(greedy))
}

// checkNamedFamilies is for a pool of the admin's, which the driver cannot keep from getting a second family. It refuses
// the class instead. The class's capacity then goes on reporting one family, and with that checkGreedy leaves the Services their IPs.
func (lb *LoadBalancer) checkNamedFamilies(ctx context.Context, name string, parameters *ranges.Parameters, plan *poolPlan) error {
	var class v1alpha1.IPAddressClass
	if err := lb.client.Get(ctx, client.ObjectKey{Name: name}, &class); err != nil {
		return client.IgnoreNotFound(err)
	}
	hasIPv4, hasIPv6 := class.Status.Capacity.Of(v1alpha1.FamilyIPv4) != nil, class.Status.Capacity.Of(v1alpha1.FamilyIPv6) != nil
	if hasIPv4 == hasIPv6 || !hasBothFamilies(parameters.Hosts) {
		return nil
	}
	newFamily := allIPv4
	if hasIPv4 {
		newFamily = allIPv6
	}
	greedy, err := lb.findGreedy(ctx, name, newFamily, parameters.Hosts)
	if greedy != nil {
		plan.problem, plan.recheck = secondFamilyProblem(greedy), true
	}
	return err
}
