package metallb

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// What MetalLB's speakers demand of a pool under a BGPAdvertisement. Its webhook for pools checks none of this.

// advertisement is a BGPAdvertisement.
type advertisement struct {
	name string
	advertisementSpec
}

type advertisementSpec struct {
	AggregationLength      *int                   `json:"aggregationLength"`
	AggregationLengthV6    *int                   `json:"aggregationLengthV6"`
	LocalPref              int64                  `json:"localPref"`
	IPAddressPools         []string               `json:"ipAddressPools"`
	IPAddressPoolSelectors []metav1.LabelSelector `json:"ipAddressPoolSelectors"`
	NodeSelectors          []metav1.LabelSelector `json:"nodeSelectors"`
	Peers                  []string               `json:"peers"`
}

// selects is true of every pool if the advertisement chooses none.
func (a advertisement) selects(p pool) bool {
	if len(a.IPAddressPools) == 0 && len(a.IPAddressPoolSelectors) == 0 {
		return true
	}
	return slices.Contains(a.IPAddressPools, p.name) || matchesAny(a.IPAddressPoolSelectors, p.labels)
}

func (a advertisement) isOn(node corev1.Node) bool {
	return len(a.NodeSelectors) == 0 || matchesAny(a.NodeSelectors, node.Labels)
}

func matchesAny(selectors []metav1.LabelSelector, set labels.Set) bool {
	return slices.ContainsFunc(selectors, func(written metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		return err == nil && selector.Matches(set)
	})
}

// aggregationOf returns the prefix length of the routes that it announces for the family of an IP.
func (a advertisement) aggregationOf(ip netip.Addr) int {
	if ip.Is4() {
		return ptr.Deref(a.AggregationLength, ip.BitLen())
	}
	return ptr.Deref(a.AggregationLengthV6, ip.BitLen())
}

func selecting(all []advertisement, p pool) []advertisement {
	return slices.DeleteFunc(slices.Clone(all), func(a advertisement) bool { return !a.selects(p) })
}

func cannotAnnounce(format string, args ...any) *driver.Problem {
	return driver.Problemf(ranges.ReasonCannotAnnounce, "MetalLB's speakers would stop reading their configuration, for all pools. %s",
		fmt.Sprintf(format, args...))
}

// checkBGP returns a Problem if the speakers could not read their configuration after the change.
func (lb *LoadBalancer) checkBGP(ctx context.Context, c change) (*driver.Problem, error) {
	list := newList(bgpKind)
	if err := lb.client.List(ctx, list, client.InNamespace(lb.Namespace)); err != nil {
		return nil, err
	}
	var before []advertisement
	for i := range list.Items {
		before = append(before, advertisement{list.Items[i].GetName(), readSpec[advertisementSpec](&list.Items[i])})
	}
	after := c.advertisementsAfter(before)
	if len(after) == 0 {
		return nil, nil
	}
	var nodes corev1.NodeList
	if err := lb.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for _, p := range append(pools{c.after}, c.trimmed...) {
		if problem := checkAdvertised(p, selecting(after, p), nodes.Items); problem != nil {
			return problem, nil
		}
	}

	announcing := selecting(after, c.after)
	if len(announcing) == 0 || !c.after.ips.OverlapsPrefix(allIPv6) {
		return nil, nil
	}
	inPlace := c.before != nil && c.before.ips.OverlapsPrefix(allIPv6) && len(selecting(before, *c.before)) > 0
	// The change cannot make that worse, and may be what mends the configuration. The class is checked again after it.
	if inPlace && !c.before.ips.Equal(c.after.ips) {
		return nil, nil
	}
	return lb.checkIPv6OverBGP(ctx, announcing[0].name, inPlace, c.settings != nil && c.settings.AllowIPv6OverBGP)
}

// advertisementsAfter keeps the fields that an admin has added to the class's own, as the write does.
func (c change) advertisementsAfter(before []advertisement) []advertisement {
	if c.keepsAdvertisement {
		return before
	}
	own := advertisement{name: c.after.name}
	var after []advertisement
	for _, a := range before {
		if a.name == own.name {
			own = a
		} else {
			after = append(after, a)
		}
	}
	if c.settings != nil && c.settings.Advertise == "BGP" {
		own.IPAddressPools = []string{c.after.name}
		after = append(after, own)
	}
	return after
}

// checkAdvertised is a pure function. It takes the advertisements that select the pool.
func checkAdvertised(p pool, advertisements []advertisement, nodes []corev1.Node) *driver.Problem {
	subnets := p.ips.Prefixes()
	for i, a := range advertisements {
		for _, subnet := range subnets {
			if length := a.aggregationOf(subnet.Addr()); subnet.Bits() > length {
				return cannotAnnounce("Pool %s would have the entry %s, and BGPAdvertisement %s announces whole /%d blocks. "+
					"Give the class that whole block, or remove the range or address in it, or raise that aggregation length.", p.name, subnet, a.name, length)
			}
		}
		for _, b := range advertisements[:i] {
			if a.LocalPref != b.LocalPref && sendSameRoute(a, b, subnets, nodes) {
				return cannotAnnounce("BGPAdvertisements %s and %s would both announce pool %s, with different values of localPref. "+
					"Set metallb.advertise to None, or have only one of them select the pool.", b.name, a.name, p.name)
			}
		}
	}
	return nil
}

// sendSameRoute reports whether some node would send one peer the same route for both advertisements.
func sendSameRoute(a, b advertisement, subnets []netip.Prefix, nodes []corev1.Node) bool {
	sameRoute := slices.ContainsFunc(subnets, func(s netip.Prefix) bool { return a.aggregationOf(s.Addr()) == b.aggregationOf(s.Addr()) })
	samePeer := len(a.Peers) == 0 || len(b.Peers) == 0 || slices.ContainsFunc(a.Peers, func(peer string) bool { return slices.Contains(b.Peers, peer) })
	sameNode := slices.ContainsFunc(nodes, func(node corev1.Node) bool { return a.isOn(node) && b.isOn(node) })
	return sameRoute && samePeer && sameNode
}
