package binding

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// migratedCondition returns an address's RefusedByClaim or a claim's IPLost condition, or nil.
//
// The first release has neither, and keeps both facts as the opening words of the Bound message.
// This is the only function that looks inside a message, and it changes nothing: the next status
// write saves what it returns. The words below are that release's, and must never be edited.
func migratedCondition(conditions []metav1.Condition, kind string) *metav1.Condition {
	bound := meta.FindStatusCondition(conditions, v1alpha1.ConditionBound)
	if bound == nil {
		return nil
	}
	// After a rollback, the release rewrites Bound and keeps the condition, which is then stale.
	// We write the two together, and Bound opens with the condition's message, whatever the words.
	stored := meta.FindStatusCondition(conditions, kind)
	if stored != nil && strings.HasPrefix(bound.Message, stored.Message) {
		return stored
	}

	implied := func(reason, message string) *metav1.Condition {
		return &metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}
	}
	switch {
	case kind == v1alpha1.ConditionRefusedByClaim && strings.HasPrefix(bound.Message, "Refused by claim "):
		return implied(v1alpha1.ReasonPreBindingRefused, bound.Message)
	case kind == v1alpha1.ConditionIPLost && strings.HasPrefix(bound.Message, "Lost IP "):
		sentence, _, _ := strings.Cut(bound.Message, ". ")
		return implied(v1alpha1.ReasonAddressLost, strings.TrimSuffix(sentence, ".")+".")
	}
	return nil
}
