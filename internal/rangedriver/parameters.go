package rangedriver

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"slices"

	"go4.org/netipx"
	"sigs.k8s.io/json"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// parameters is a class's spec.parameters, understood.
type parameters struct {
	// span is the ranges less the exclusions. hosts also lacks the network and broadcast addresses.
	span, hosts *netipx.IPSet
	metalLB     *metallb.Settings
}

func parseParameters(class *v1alpha1.IPAddressClass) (parameters, error) {
	var written struct {
		Addresses []string          `json:"addresses"`
		Exclude   []string          `json:"exclude"`
		MetalLB   *metallb.Settings `json:"metallb"`
	}
	if raw := class.Spec.Parameters; raw != nil && len(raw.Raw) > 0 {
		unknown, err := json.UnmarshalStrict(raw.Raw, &written)
		if err != nil {
			return parameters{}, fmt.Errorf("addresses and exclude must be lists of strings, and metallb an object of strings (%w)", err)
		}
		if len(unknown) > 0 {
			return parameters{}, fmt.Errorf(
				"%.200s: the keys are addresses, exclude, metallb.advertise and metallb.loadBalancerClass", unknown[0].Error())
		}
	}
	if written.Addresses == nil {
		return parameters{}, errors.New("addresses is missing: list IPs, CIDRs or ranges, or write [] for a class of hand-made addresses")
	}
	var span, hosts netipx.IPSetBuilder
	for i, text := range slices.Concat(written.Addresses, written.Exclude) {
		run, err := v1alpha1.ParseRange(text)
		switch excluded := i - len(written.Addresses); {
		case err != nil && excluded >= 0:
			return parameters{}, fmt.Errorf("exclude[%d]: %w", excluded, err)
		case err != nil:
			return parameters{}, fmt.Errorf("addresses[%d]: %w", i, err)
		case excluded >= 0:
			span.RemoveRange(netipx.IPRangeFrom(run.First, run.Last))
			hosts.RemoveRange(netipx.IPRangeFrom(run.First, run.Last))
		default:
			span.AddRange(netipx.IPRangeFrom(run.First, run.Last))
			hosts.AddRange(netipx.IPRangeFrom(run.Hosts().First, run.Hosts().Last))
		}
	}
	parsed := parameters{span: built(&span), hosts: built(&hosts), metalLB: written.MetalLB}
	if parsed.metalLB != nil {
		return parsed, parsed.metalLB.Normalize()
	}
	return parsed, nil
}

func built(builder *netipx.IPSetBuilder) *netipx.IPSet {
	set, _ := builder.IPSet() // It fails only on invalid input, and all of ours is parsed.
	return set
}

// shared returns the first run that two sets have in common, as text, or "".
func shared(a, b *netipx.IPSet) string {
	var common netipx.IPSetBuilder
	common.AddSet(a)
	common.Intersect(b)
	switch runs := built(&common).Ranges(); {
	case len(runs) == 0:
		return ""
	case runs[0].From() == runs[0].To():
		return runs[0].From().String()
	default:
		return runs[0].String()
	}
}

// everyIP has all IPs of each family.
var everyIP = map[v1alpha1.Family]netip.Prefix{
	v1alpha1.FamilyIPv4: netip.PrefixFrom(netip.IPv4Unspecified(), 0),
	v1alpha1.FamilyIPv6: netip.PrefixFrom(netip.IPv6Unspecified(), 0),
}

func runsOf(set *netipx.IPSet, family v1alpha1.Family) []netipx.IPRange {
	return slices.DeleteFunc(set.Ranges(), func(run netipx.IPRange) bool { return v1alpha1.FamilyOf(run.From()) != family })
}

func otherFamily(family v1alpha1.Family) v1alpha1.Family {
	if family == v1alpha1.FamilyIPv4 {
		return v1alpha1.FamilyIPv6
	}
	return v1alpha1.FamilyIPv4
}

func sizeOf(runs []netipx.IPRange) float64 {
	total := big.NewInt(int64(len(runs)))
	for _, run := range runs {
		total.Add(total, new(big.Int).SetBytes(run.To().AsSlice()))
		total.Sub(total, new(big.Int).SetBytes(run.From().AsSlice()))
	}
	size, _ := total.Float64()
	return size
}
