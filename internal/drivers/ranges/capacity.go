package ranges

import (
	"context"
	"math/big"
	"net/netip"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// CountCapacity counts the ranges, and the addresses that lie outside them. A class that is not open keeps its last count.
func (p *provisioner) CountCapacity(ctx context.Context, class *v1alpha1.IPAddressClass) (*v1alpha1.ClassCapacity, error) {
	parameters := p.allocator.parametersOf(class)
	if parameters == nil {
		return nil, nil
	}
	addresses, err := p.addressesOf(ctx, class.Name)
	if err != nil {
		return nil, err
	}
	outside, available := map[v1alpha1.Family]int64{}, map[v1alpha1.Family]int64{}
	counted := sets.New[netip.Addr]()
	for i := range addresses {
		ip := addresses[i].IP()
		// No Service can use an address that the admin's own pool lacks.
		if parameters.namesPool && !parameters.Outline.Contains(ip) {
			continue
		}
		if driver.IsFree(&addresses[i]) {
			available[v1alpha1.FamilyOf(ip)]++
		}
		if !parameters.Hosts.Contains(ip) && !counted.Has(ip) {
			counted.Insert(ip)
			outside[v1alpha1.FamilyOf(ip)]++
		}
	}

	capacity := &v1alpha1.ClassCapacity{}
	for family, entry := range map[v1alpha1.Family]**v1alpha1.FamilyCapacity{v1alpha1.FamilyIPv4: &capacity.IPv4, v1alpha1.FamilyIPv6: &capacity.IPv6} {
		total, free := p.allocator.count(poolKey{class.Name, family})
		if total == nil {
			return nil, nil // It was closed just now.
		}
		total.Add(total, big.NewInt(outside[family]))
		free.Add(free, big.NewInt(available[family]))
		if total.Sign() > 0 {
			*entry = &v1alpha1.FamilyCapacity{Total: total.String(), Free: free.String()}
		}
	}
	return capacity, nil
}

// addressesOf returns the cache's own objects, which must not be changed.
func (p *provisioner) addressesOf(ctx context.Context, class string) ([]v1alpha1.IPAddress, error) {
	var list v1alpha1.IPAddressList
	err := p.handle.Manager.GetClient().List(ctx, &list, client.MatchingFields{v1alpha1.AddressClassField: class}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}
