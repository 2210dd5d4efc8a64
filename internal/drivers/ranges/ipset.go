package ranges

import (
	"math/big"
	"slices"

	"go4.org/netipx"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Build returns the set of a builder that was given only valid IPs, for which it cannot fail.
func Build(builder *netipx.IPSetBuilder) *netipx.IPSet {
	set, _ := builder.IPSet()
	return set
}

// SetOf returns the IPs of ranges.
func SetOf(runs []v1alpha1.Range) *netipx.IPSet {
	var ips netipx.IPSetBuilder
	for _, run := range runs {
		ips.AddRange(netipx.IPRangeFrom(run.First, run.Last))
	}
	return Build(&ips)
}

// Union returns the IPs that are in any of the sets.
func Union(sets ...*netipx.IPSet) *netipx.IPSet {
	var ips netipx.IPSetBuilder
	for _, set := range sets {
		ips.AddSet(set)
	}
	return Build(&ips)
}

// Without returns the IPs of a set that are in none of the others.
func Without(set *netipx.IPSet, others ...*netipx.IPSet) *netipx.IPSet {
	var ips netipx.IPSetBuilder
	ips.AddSet(set)
	for _, other := range others {
		ips.RemoveSet(other)
	}
	return Build(&ips)
}

// Common returns the IPs that are in both sets.
func Common(a, b *netipx.IPSet) *netipx.IPSet { return Without(a, Without(a, b)) }

// FirstOverlap returns the first run that two sets have in common, as text, or "".
func FirstOverlap(a, b *netipx.IPSet) string {
	switch runs := Common(a, b).Ranges(); {
	case len(runs) == 0:
		return ""
	case runs[0].From() == runs[0].To():
		return runs[0].From().String()
	default:
		return runs[0].String()
	}
}

func runsOf(set *netipx.IPSet, family v1alpha1.Family) []netipx.IPRange {
	return slices.DeleteFunc(set.Ranges(), func(run netipx.IPRange) bool { return v1alpha1.FamilyOf(run.From()) != family })
}

func sizeOf(runs []netipx.IPRange) *big.Int {
	total := big.NewInt(int64(len(runs)))
	for _, run := range runs {
		total.Add(total, new(big.Int).SetBytes(run.To().AsSlice()))
		total.Sub(total, new(big.Int).SetBytes(run.From().AsSlice()))
	}
	return total
}

// Size counts the IPs of a set.
func Size(set *netipx.IPSet) *big.Int { return sizeOf(set.Ranges()) }
