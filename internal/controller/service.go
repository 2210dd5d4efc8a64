package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclaims,verbs=create

// An owner reference that blocks the owner's deletion needs this right.
// +kubebuilder:rbac:groups="",resources=services/finalizers,verbs=update

// serviceReconciler gives a claim to LoadBalancer Services that name none.
type serviceReconciler struct {
	// cached reads trimmed Services, which must never be written back.
	cached client.Client
	live   client.Reader
	keys   binding.SourceKeys
	events *recorder
}

func (r *serviceReconciler) reconcile(ctx context.Context, key ledger.Key) (time.Time, error) {
	// The cache says whether there is anything to do, and the API server what.
	service, cached, err := r.decide(ctx, r.cached, key)
	step := cached
	if cached.Annotate || cached.Warning.Reason != "" && !r.events.warned(service, cached.Warning) {
		service, step, err = r.decide(ctx, r.live, key)
	}
	switch {
	case err != nil:
	case step.Annotate:
		err = r.autoClaim(ctx, service, step.Create)
	case step.Warning.Reason != "":
		r.events.warnOnce(service, step.Warning)
	default:
		r.events.clear(key)
	}
	// No event tells of the end of a claim that came and went between two relists.
	if err == nil && (step.Annotate != cached.Annotate || step.Warning != cached.Warning) {
		err = errCacheBehind
	}
	return time.Time{}, err
}

func (r *serviceReconciler) decide(ctx context.Context, reader client.Reader, key ledger.Key) (*corev1.Service, binding.ServiceStep, error) {
	facts := binding.ServiceFacts{Service: &corev1.Service{}, Keys: r.keys}
	if err := reader.Get(ctx, key, facts.Service); err != nil {
		return nil, binding.ServiceStep{}, client.IgnoreNotFound(err)
	}
	// The annotation is free text, and the client refuses to ask for some names.
	if name := binding.ClaimNameOf(facts.Service); len(validation.IsDNS1123Subdomain(name)) == 0 {
		claim := &v1alpha1.IPAddressClaim{}
		if err := reader.Get(ctx, ledger.Key{Namespace: key.Namespace, Name: name}, claim); err == nil {
			facts.Claim = claim
		} else if !apierrors.IsNotFound(err) {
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
	return facts.Service, binding.AutoClaim(facts), nil
}

func (r *serviceReconciler) autoClaim(ctx context.Context, service *corev1.Service, create *v1alpha1.IPAddressClaim) error {
	err := r.claimAndAnnotate(ctx, service, create)
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil
	case refused(err):
		r.events.warnOnce(service, binding.Warning(v1alpha1.ReasonAutoClaimRefused,
			fmt.Sprintf("The API server refused the auto-claim, which will be tried again: %v", err)))
	}
	return err
}

func (r *serviceReconciler) claimAndAnnotate(ctx context.Context, service *corev1.Service, claim *v1alpha1.IPAddressClaim) error {
	if claim != nil {
		if err := r.cached.Create(ctx, claim); err != nil {
			return err
		}
	}
	annotated := service.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, v1alpha1.ServiceClaimAnnotation, service.Name)
	err := r.cached.Patch(ctx, annotated, client.MergeFromWithOptions(service, client.MergeFromWithOptimisticLock{}))
	// After an unclear answer, only the Service can tell.
	if err == nil || !outraced(err) && !refused(err) && r.live.Get(ctx, ledger.KeyOf(service), annotated) == nil &&
		metav1.HasAnnotation(annotated.ObjectMeta, v1alpha1.ServiceClaimAnnotation) {
		r.events.record(service, binding.Normal(v1alpha1.ReasonAutoClaimed, fmt.Sprintf(
			"Uses claim %s, which is deleted with this Service, and its addresses with it.", service.Name)), nil)
	}
	return err
}
