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

// FirstOverlap returns the first run that two sets have in common, as text, or "".
func FirstOverlap(a, b *netipx.IPSet) string {
	var common netipx.IPSetBuilder
	common.AddSet(a)
	common.Intersect(b)
	switch runs := Build(&common).Ranges(); {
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

func sizeOf(runs []netipx.IPRange) float64 {
	total := big.NewInt(int64(len(runs)))
	for _, run := range runs {
		total.Add(total, new(big.Int).SetBytes(run.To().AsSlice()))
		total.Sub(total, new(big.Int).SetBytes(run.From().AsSlice()))
	}
	size, _ := total.Float64()
	return size
}
