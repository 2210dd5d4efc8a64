package rangedriver

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// backendRetry is how often a class tries again for what no watch reports, such as MetalLB's being installed.
const backendRetry = 10 * time.Second

// classReconciler judges a class, keeps its pool, and opens it for allocation.
// It has one worker, so two classes never take one range at once.
type classReconciler struct {
	*driver
	events herald
}

// reconcile also runs for a class that is gone, whose pool may be left.
func (r *classReconciler) reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	class, err := get[v1alpha1.IPAddressClass](ctx, r.live, key)
	if err != nil {
		return 0, err
	}
	if !isOurs(class) {
		r.allocator.close(key.Name)
		_, err := r.keepPool(ctx, key.Name, &parameters{})
		return 0, ignoreUnusable(err)
	}
	if !r.allocator.isOpen(class) {
		r.allocator.close(key.Name)
	}

	parsed, objection, err := r.judge(ctx, class)
	if err != nil {
		return 0, err
	}
	kept, err := r.keepPool(ctx, class.Name, parsed)
	switch {
	case ignoreUnusable(err) != nil:
		return 0, err
	case objection.reason != "":
	case err != nil && parsed.metalLB != nil:
		objection, kept.again = noticeOf(ReasonBackendUnusable, "%v.", err), backendRetry
	default:
		objection = kept.warning
	}

	if objection.reason == "" && class.DeletionTimestamp == nil {
		r.allocator.open(class, *parsed)
	} else {
		r.allocator.close(class.Name)
	}
	return kept.again, r.report(ctx, class, parsed, objection)
}

func isOurs(class *v1alpha1.IPAddressClass) bool {
	return class != nil && class.Spec.Provisioner == Provisioner
}

func ignoreUnusable(err error) error {
	if errors.Is(err, metallb.ErrUnusable) {
		return nil
	}
	return err
}

// verdictOn returns whether the class, as it now is, has been accepted.
func verdictOn(class *v1alpha1.IPAddressClass) metav1.ConditionStatus {
	if found := meta.FindStatusCondition(class.Status.Conditions, v1alpha1.ConditionAccepted); found != nil &&
		found.ObservedGeneration == class.Generation {
		return found.Status
	}
	return metav1.ConditionUnknown
}

// judge returns a class's parameters, or else why it has none that can be used.
func (r *classReconciler) judge(ctx context.Context, class *v1alpha1.IPAddressClass) (*parameters, notice, error) {
	parsed, mistake := parseParameters(class)
	if mistake != nil {
		return nil, noticeOf(ReasonInvalidParameters, "spec.parameters: %v.", mistake), nil
	}
	// Live, since the cache may lack the verdict of the last pass.
	var classes v1alpha1.IPAddressClassList
	if err := r.live.List(ctx, &classes); err != nil {
		return nil, notice{}, err
	}
	for i := range classes.Items {
		rival := &classes.Items[i]
		if !isOurs(rival) || rival.Name == class.Name || !outranks(rival, class) {
			continue
		}
		if theirs, mistake := parseParameters(rival); mistake == nil && theirs.span.Overlaps(parsed.span) {
			return nil, noticeOf(ReasonOverlap, "Class %s has %s too: change or exclude that.", rival.Name, shared(theirs.span, parsed.span)), nil
		}
	}
	return &parsed, notice{}, nil
}

// outranks says which of two overlapping classes keeps the range: the one that has it, else the older.
func outranks(rival, class *v1alpha1.IPAddressClass) bool {
	theirs, ours := verdictOn(rival), verdictOn(class)
	switch {
	case theirs == metav1.ConditionFalse:
		return false
	case (theirs == metav1.ConditionTrue) != (ours == metav1.ConditionTrue):
		return theirs == metav1.ConditionTrue
	}
	return byAge(rival, class) < 0
}

func (r *classReconciler) report(ctx context.Context, class *v1alpha1.IPAddressClass, parsed *parameters, objection notice) error {
	accepted := metav1.Condition{
		Type: v1alpha1.ConditionAccepted, Status: metav1.ConditionTrue, ObservedGeneration: class.Generation,
		Reason: ReasonAccepted, Message: "The parameters are in force.",
	}
	if objection.reason != "" {
		accepted.Status, accepted.Reason, accepted.Message = metav1.ConditionFalse, objection.reason, objection.message
	}
	var changed bool
	err := patchStatus(ctx, r.client, class, func() {
		changed = meta.SetStatusCondition(&class.Status.Conditions, accepted)
		if objection.reason != "" {
			return
		}
		class.Status.LoadBalancerClass = ""
		if parsed.metalLB != nil {
			class.Status.LoadBalancerClass = parsed.metalLB.LoadBalancerClass
		}
	})
	if err == nil && changed && objection.reason != "" {
		r.events.say(class, nil, corev1.EventTypeWarning, objection)
	}
	return err
}
