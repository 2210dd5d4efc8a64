package ranges

import (
	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// The rules for two classes that ask for the same IPs, as pure functions. A class keeps the ranges with which it
// was last accepted until it is accepted with others. Its status.ranges record them, so that a typo gives none away.

// maxRecordedRuns keeps the record far below the size that an object may have.
const maxRecordedRuns = 4096

// recordOf is never nil. It is empty for ranges that are too scattered, and then the spec stands in for it while it is accepted.
func recordOf(span *netipx.IPSet) []string {
	record := []string{}
	if runs := span.Ranges(); len(runs) <= maxRecordedRuns {
		for _, run := range runs {
			record = append(record, run.String())
		}
	}
	return record
}

func recorded(class *v1alpha1.IPAddressClass) *netipx.IPSet {
	var ips netipx.IPSetBuilder
	for _, text := range class.Status.Ranges {
		if run, err := netipx.ParseIPRange(text); err == nil {
			ips.AddRange(run)
		}
	}
	return Build(&ips)
}

// checkRivals returns a Problem if a class asks for IPs that belong to another.
func checkRivals(class *v1alpha1.IPAddressClass, span *netipx.IPSet, all []v1alpha1.IPAddressClass, balancer Settings) error {
	own := recorded(class)
	if len(class.Status.Ranges) == 0 && driver.Accepted(class) == metav1.ConditionTrue {
		own = span
	}
	gained := Without(span, own)
	for i := range all {
		rival := &all[i]
		if rival.Spec.Provisioner != Name || rival.Name == class.Name {
			continue
		}
		theirs, held := rangesOf(rival, balancer)
		contested := gained
		switch older := driver.IsOlder(rival, class); {
		case held && older:
			contested = span
		case !held && !older:
			continue
		}
		if common := FirstOverlap(theirs, contested); common != "" {
			return driver.Problemf(ReasonOverlap, "Class %s has %s too: change or exclude that. A class keeps its ranges until it is accepted with others.",
				rival.Name, common)
		}
	}
	return nil
}

// rangesOf returns the IPs that a class holds, or else those that it asks for if it has yet to be judged.
func rangesOf(class *v1alpha1.IPAddressClass, balancer Settings) (ips *netipx.IPSet, held bool) {
	if len(class.Status.Ranges) > 0 {
		return recorded(class), true
	}
	verdict := meta.FindStatusCondition(class.Status.Conditions, v1alpha1.ConditionAccepted)
	parameters, err := ParseParameters(class, balancer)
	if err != nil || verdict != nil && verdict.Status != metav1.ConditionTrue {
		return &netipx.IPSet{}, false
	}
	// It has no record if it had no ranges when it was accepted, or if an earlier version accepted it.
	return parameters.Span, driver.Accepted(class) == metav1.ConditionTrue
}
