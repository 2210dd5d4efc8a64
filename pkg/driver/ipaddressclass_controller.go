package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
	"sdn.cozystack.io/address-controller/internal/kube"
)

const statusTimeout = 5 * time.Second

// classReconciler has the backend validate and configure each class, and reports that in the conditions Accepted and Ready.
type classReconciler struct {
	*shared
	queue    *kube.Queue
	recorder *kube.Recorder
}

func newClassReconciler(s *shared) *classReconciler {
	return &classReconciler{shared: s, queue: kube.NewQueue("pool"), recorder: s.newRecorder("Accept")}
}

// SetupWithManager wakes all of the driver's classes when one changes, since two can compete for the
// same IPs. For that reason there is one worker.
func (r *classReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("pool").
		Watches(&v1alpha1.IPAddressClass{}, r.onOurClass(r.forClass), skipRecounts()).
		WithOptions(r.queue.ControllerOptions(1)).
		Complete(r.adapt(r))
}

func (r *classReconciler) forClass(ctx context.Context, class string) []ctrl.Request {
	var classes v1alpha1.IPAddressClassList
	_ = r.client.List(ctx, &classes, client.UnsafeDisableDeepCopy)
	ours := slices.DeleteFunc(classes.Items, func(class v1alpha1.IPAddressClass) bool { return !r.isOurs(&class) })
	return append(requestFor(clusterScoped(class)), requestsFor(ours)...)
}

// Reconcile also runs for a class that is gone, of which the backend may have something left.
func (r *classReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	class, err := kube.Get[v1alpha1.IPAddressClass](ctx, r.live, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	if !r.isOurs(class) {
		if r.ClassConfigurer == nil {
			return ctrl.Result{}, nil
		}
		return ctrl.Result{}, r.calls.do("RemoveClass", func() error { return r.ClassConfigurer.RemoveClass(ctx, request.Name) })
	}

	status, verdict, err := r.judge(ctx, class)
	if err == nil {
		return ctrl.Result{RequeueAfter: verdict.retryAfter}, r.updateStatus(ctx, class, status, verdict.problem)
	}
	// A verdict on this very spec outlasts a failure. Without one, the class would wait in silence.
	if Accepted(class) == metav1.ConditionUnknown && !kube.IsStale(err) && !isThrottled(err) {
		err = errors.Join(err, r.updateStatus(ctx, class, ClassStatus{},
			Problemf(ReasonDriverError, "The driver could not set up the class, and keeps trying: read its log.")))
	}
	return ctrl.Result{}, err
}

func (r *classReconciler) judge(ctx context.Context, class *v1alpha1.IPAddressClass) (ClassStatus, outcome, error) {
	var status ClassStatus
	verdict, err := verdictOf(r.calls.do("ValidateClass", func() error { return r.Provisioner.ValidateClass(ctx, class) }))
	if err != nil || r.ClassConfigurer == nil {
		return status, verdict, err
	}
	configured, err := verdictOf(r.calls.do("ConfigureClass", func() (err error) {
		status, err = r.ClassConfigurer.ConfigureClass(ctx, class, verdict.problem == nil)
		return err
	}))
	return status, verdict.and(configured).and(outcome{retryAfter: status.RecheckAfter}), err
}

// verdictOf tells a Problem, which is a verdict on the class, from a failure to reach one.
func verdictOf(err error) (outcome, error) {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return outcome{problem: problem, retryAfter: problem.RetryAfter}, nil
	}
	return outcome{}, err
}

func (r *classReconciler) updateStatus(ctx context.Context, class *v1alpha1.IPAddressClass, status ClassStatus, problem *Problem) error {
	// A backend that hangs has used up the reconcile's time, and the class must still say so.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statusTimeout)
	defer cancel()
	capacity, err := r.countCapacity(ctx, class)
	if err != nil {
		return err
	}
	accepted := acceptedCondition(class, status, problem)
	// Tools such as Flux and Helm look for this name.
	ready := accepted
	ready.Type = v1alpha1.ConditionReady

	var changed bool
	err = kube.PatchStatus(ctx, r.client, class, func() {
		changed = meta.SetStatusCondition(&class.Status.Conditions, accepted)
		meta.SetStatusCondition(&class.Status.Conditions, ready)
		class.Status.ObservedGeneration = class.Generation
		if problem == nil || status.Ranges != nil {
			class.Status.LoadBalancerClass, class.Status.Ranges = status.LoadBalancerClass, status.Ranges
		}
		// Auto-claim learns the class's families along with the verdict. Later counts go by the clock.
		if changed {
			class.Status.Capacity = capacity
		}
	})
	if err == nil && changed {
		r.recorder.Record(class, cmp.Or(problem, status.Warning).warning())
	}
	return err
}

func acceptedCondition(class *v1alpha1.IPAddressClass, status ClassStatus, problem *Problem) metav1.Condition {
	accepted := metav1.Condition{Type: v1alpha1.ConditionAccepted, ObservedGeneration: class.Generation}
	if problem != nil {
		accepted.Status, accepted.Reason, accepted.Message = metav1.ConditionFalse, problem.Reason, problem.warning().Note
		return accepted
	}
	accepted.Status, accepted.Reason, accepted.Message = metav1.ConditionTrue, ReasonAccepted, "The parameters are in force."
	for _, addition := range []string{status.Warning.warning().Note, events.Shorten(status.Note, events.MaxNote)} {
		if addition != "" {
			accepted.Message += " " + addition
		}
	}
	return accepted
}
