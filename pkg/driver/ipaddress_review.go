package driver

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// review saves what the AddressReviewer finds. An address is withheld while a claim still has it,
// since the core would bind it to a waiting claim the moment that it is Available.
func (r *addressReconciler) review(ctx context.Context, address *v1alpha1.IPAddress, class *v1alpha1.IPAddressClass) error {
	if r.AddressReviewer == nil || !address.IP().IsValid() {
		return nil
	}
	review, err := r.AddressReviewer.ReviewAddress(ctx, address, class)
	if err != nil {
		return err
	}
	var clashChanged bool
	err = kube.PatchStatus(ctx, r.client, address, func() {
		setProblemCondition(address, v1alpha1.ConditionWithheld, review.Withheld)
		clashChanged = setProblemCondition(address, v1alpha1.ConditionClash, review.Clash)
	})
	if err == nil && clashChanged {
		r.recorder.Record(address, review.Clash.warning())
	}
	return err
}

// setProblemCondition removes the condition for nil. It reports whether anything changed.
func setProblemCondition(address *v1alpha1.IPAddress, kind string, problem *Problem) bool {
	if problem == nil {
		return meta.RemoveStatusCondition(&address.Status.Conditions, kind)
	}
	return meta.SetStatusCondition(&address.Status.Conditions, metav1.Condition{
		Type: kind, Status: metav1.ConditionTrue, Reason: problem.Reason, Message: problem.warning().Note,
	})
}
