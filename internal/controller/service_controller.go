package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/events"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// ServiceReconciler gives a claim to LoadBalancer Services that name none.
type ServiceReconciler struct {
	// cached reads trimmed Services, which must never be written back.
	cached   client.Client
	live     client.Reader
	keys     binding.SourceKeys
	recorder *kube.Recorder
	workers  int
	// collected has a collectedClaim for each Service, by its key, whose restored auto-claim has a dead owner.
	collected sync.Map
	// rewrites counts how often each Service's annotation had to be put back.
	rewrites kube.Rewrites
}

// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclaims,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclasses;ipaddresses,verbs=list;watch

// An owner reference that blocks the owner's deletion needs this right.
// +kubebuilder:rbac:groups="",resources=services/finalizers,verbs=update

// Reconcile takes one Service through the steps of docs/contract.md.
func (r *ServiceReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// The cache says whether there is anything to do.
	service, cachedStep, err := r.decide(ctx, r.cached, req.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}

	// AUTO-7: do not go round and round with a program that removes the annotation.
	if cachedStep.MayLoop(service) {
		if wait := r.rewrites.Wait(service); wait > 0 {
			return ctrl.Result{RequeueAfter: wait}, nil
		}
	}

	// SAFE-2: if there is, the API server says what.
	step := cachedStep
	newWarning := step.Warning.Reason != "" && !r.recorder.HasWarned(service, step.Warning)
	if step.Writes() || newWarning {
		service, step, err = r.decide(ctx, r.live, req.NamespacedName)
		if err != nil {
			return ctrl.Result{}, err
		}
	}

	switch {
	case step.Writes():
		// AUTO-4, AUTO-6, AUTO-7, RESTORE-9: create the claim if it is missing, and annotate the Service.
		// AUTO-11, AUTO-12: or have the claim follow the Service.
		if err := r.autoClaim(ctx, service, step); err != nil {
			return ctrl.Result{}, err
		}
	case step.Warning.Reason != "":
		// AUTO-3, AUTO-5, AUTO-8: say once what is in the way.
		r.recorder.WarnOnce(service, step.Warning)
	default:
		r.recorder.ClearWarning(req.NamespacedName)
	}

	// AUTO-5: retry while the cache disagrees. No watch tells of a claim that came and went between two relists.
	if step.Writes() != cachedStep.Writes() || step.Warning != cachedStep.Warning {
		return ctrl.Result{}, kube.ErrCacheBehind
	}
	return ctrl.Result{}, nil
}

// SetupWithManager adds the controller and its indexes to the manager.
func (r *ServiceReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	if err := r.addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&corev1.Service{}).
		Watches(&v1alpha1.IPAddressClaim{}, handler.EnqueueRequestsFromMapFunc(r.servicesOfClaim)).
		Watches(&v1alpha1.IPAddress{}, handler.EnqueueRequestsFromMapFunc(serviceOfRestoredAddress)).
		Watches(&v1alpha1.IPAddressClass{}, handler.EnqueueRequestsFromMapFunc(r.servicesOfClass), builder.WithPredicates(offerChanged())).
		WithOptions(controller.Options{MaxConcurrentReconciles: r.workers, RateLimiter: kube.NewRateLimiter()}).
		Complete(kube.Adapt(r, kube.ReconcileTimeout))
}

// decide gathers the facts from one reader, and asks the rules.
func (r *ServiceReconciler) decide(ctx context.Context, reader client.Reader, key client.ObjectKey) (*corev1.Service, binding.ServiceStep, error) {
	service, err := kube.Get[corev1.Service](ctx, reader, key)
	if err != nil {
		return nil, binding.ServiceStep{}, err
	}
	if service == nil {
		r.collected.Delete(key)
		r.rewrites.Forget(key)
		return nil, binding.ServiceStep{}, nil
	}
	facts := binding.ServiceFacts{Service: service, Keys: r.keys}
	// AUTO-8: the annotation is free text, and what is no name is a missing claim.
	if name := binding.ClaimNameOf(service); len(validation.IsDNS1123Subdomain(name)) == 0 {
		facts.Claim, err = kube.Get[v1alpha1.IPAddressClaim](ctx, reader, client.ObjectKey{Namespace: key.Namespace, Name: name})
		if err != nil {
			return nil, binding.ServiceStep{}, err
		}
	}
	if facts.Claim == nil {
		if err := r.addRestoreFacts(ctx, &facts); err != nil {
			return nil, binding.ServiceStep{}, err
		}
	}
	var classes v1alpha1.IPAddressClassList
	if err := r.cached.List(ctx, &classes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, binding.ServiceStep{}, err
	}
	for i := range classes.Items {
		facts.Classes = append(facts.Classes, &classes.Items[i])
	}
	slices.SortFunc(facts.Classes, func(a, b *v1alpha1.IPAddressClass) int { return cmp.Compare(a.Name, b.Name) })
	return service, binding.AutoClaim(facts), nil
}

// autoClaim makes the step's writes. It handles refusals as AUTO-9 says.
func (r *ServiceReconciler) autoClaim(ctx context.Context, service *corev1.Service, step binding.ServiceStep) error {
	var err error
	if step.Create != nil {
		err = r.cached.Create(ctx, step.Create)
	}
	if step.Change != nil {
		err = r.changeSpec(ctx, step.Change)
	}
	if err == nil && step.Annotate {
		err = r.annotate(ctx, service)
	}
	if err == nil && step.MayLoop(service) {
		r.noteRewrite(service)
	}
	if kube.WasApplied(err) {
		r.recorder.Record(service, step.Done)
	}
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil
	case kube.IsRefused(err):
		r.recorder.WarnOnceByReason(service, events.Warning(v1alpha1.ReasonAutoClaimRefused,
			fmt.Sprintf("The API server refused the auto-claim, which will be tried again: %v", err)))
	}
	return err
}

// noteRewrite warns only a Service that has an IP to lose.
func (r *ServiceReconciler) noteRewrite(service *corev1.Service) {
	warningIsDue := r.rewrites.Note(service)
	if warningIsDue && service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		r.recorder.Record(service, events.Warning(v1alpha1.ReasonMetadataReset,
			kube.DescribeReset(service, "the annotation "+v1alpha1.ServiceClaimAnnotation)))
	}
}

// changeSpec writes under the resourceVersion at which the claim was judged.
func (r *ServiceReconciler) changeSpec(ctx context.Context, changed *v1alpha1.IPAddressClaim) error {
	before := changed.DeepCopy()
	before.Spec.ClassName, before.Spec.Family = "", ""
	return r.cached.Patch(ctx, changed, kube.CompareAndSwap(before))
}

// annotate names the claim on the Service, under the Service's resourceVersion (AUTO-6).
func (r *ServiceReconciler) annotate(ctx context.Context, service *corev1.Service) error {
	annotated := service.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, v1alpha1.ServiceClaimAnnotation, service.Name)
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, v1alpha1.ServiceAutoClaimedAnnotation, service.Name)
	err := r.cached.Patch(ctx, annotated, kube.CompareAndSwap(service))

	// SAFE-7: after an unclear answer, only the Service can tell whether there is a change to mark.
	if err != nil && !kube.IsStale(err) && !kube.IsRefused(err) {
		current, _ := kube.Get[corev1.Service](ctx, r.live, client.ObjectKeyFromObject(service))
		if current != nil && binding.NamesClaim(current) {
			return fmt.Errorf("%w, but %w", kube.ErrApplied, err)
		}
	}
	return err
}
