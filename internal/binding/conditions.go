package binding

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func condition(of metav1.Object, kind string, isTrue bool, reason, message string, now time.Time) metav1.Condition {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message,
		ObservedGeneration: of.GetGeneration(), LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	}
}

// removeCondition looks first, because meta.RemoveStatusCondition copies the list even if the type is not in it.
func removeCondition(conditions *[]metav1.Condition, kind string) {
	if meta.FindStatusCondition(*conditions, kind) != nil {
		meta.RemoveStatusCondition(conditions, kind)
	}
}

// boundMessageChanges reports whether users would see a new text, which is what an event marks (SAFE-7).
func boundMessageChanges(conditions []metav1.Condition, message string) bool {
	bound := meta.FindStatusCondition(conditions, v1alpha1.ConditionBound)
	return bound == nil || bound.Message != message
}
