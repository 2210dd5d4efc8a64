package driver

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// addressReconciler tears down deleted addresses (obligation 4), and sets and clears Conflict and Lost (obligation 6).
type addressReconciler struct {
	*shared
	queue    *kube.Queue
	recorder *kube.Recorder
}

func newAddressReconciler(s *shared) *addressReconciler {
	return &addressReconciler{shared: s, queue: kube.NewQueue("conflict"), recorder: s.newRecorder("Watch")}
}

// SetupWithManager wakes an address when it, a Service that shows its IP, or its class changes.
// takeInventory wakes it when the Lister has news of it.
func (r *addressReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("conflict").
		For(&v1alpha1.IPAddress{}).
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, service client.Object) []ctrl.Request {
			return requestsFor(r.addressesShownBy(ctx, service.(*corev1.Service)))
		})).
		Watches(&v1alpha1.IPAddressClass{}, r.onOurClass(r.forClass), skipRecounts()).
		WithOptions(r.queue.ControllerOptions(r.Workers)).
		Complete(r.adapt(r))
}

func (r *addressReconciler) forClass(ctx context.Context, class string) []ctrl.Request {
	addresses, _ := listAddresses(ctx, r.client, byClass, class)
	return requestsFor(addresses)
}

func (s *shared) addressesShownBy(ctx context.Context, service *corev1.Service) []v1alpha1.IPAddress {
	var all []v1alpha1.IPAddress
	for _, ip := range IngressIPs(service) {
		addresses, _ := listAddresses(ctx, s.client, byIP, ip.String())
		all = append(all, addresses...)
	}
	return all
}

// Reconcile looks after one address of this driver.
func (r *addressReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	address, class, err := r.getOwnAddress(ctx, r.client, request.Name)
	if address == nil {
		r.recorder.ClearWarning(request.NamespacedName)
		return ctrl.Result{}, err
	}
	if isGoingAway(address) && address.Status.AssociatedTo == nil {
		return r.tearDown(ctx, address)
	}
	if err := r.review(ctx, address, class); err != nil {
		return ctrl.Result{}, err
	}
	return r.reportTrouble(ctx, address, class)
}

// reportTrouble sets and clears the phases Lost and Conflict.
func (r *addressReconciler) reportTrouble(ctx context.Context, address *v1alpha1.IPAddress, class *v1alpha1.IPAddressClass) (ctrl.Result, error) {
	// Lost is the Lister's to tell, and outranks Conflict.
	listed := r.inventory.entryOf(address)
	switch {
	case listed.lost:
		return ctrl.Result{}, r.saveTrouble(ctx, address, v1alpha1.AddressLost, nil, Problemf(ReasonReservationLost,
			"The provider has no reservation %q for %s: get it back, or delete this address.", providerID(address), address.IP()))
	case address.Status.Phase == v1alpha1.AddressLost && listed.found:
		return ctrl.Result{}, r.saveRecovery(ctx, address,
			events.Normal(ReasonReservationFound, fmt.Sprintf("The provider has %s again.", address.IP())))
	case address.Status.Phase == v1alpha1.AddressLost:
		return ctrl.Result{}, nil
	}

	showing, err := listServices(ctx, r.client, byIP, address.IP().String())
	if err != nil {
		return ctrl.Result{}, err
	}
	if showing, err = r.withoutSharers(ctx, address, showing); err != nil {
		return ctrl.Result{}, err
	}
	if intruder := findIntruder(address, showing, r.serves(class)); intruder != nil {
		return r.reportIntruder(ctx, address, intruder)
	}
	if listed.conflictsWith != "" {
		return ctrl.Result{}, r.saveTrouble(ctx, address, v1alpha1.AddressConflict, nil, Problemf(ReasonConflict,
			"The provider reports that %q uses %s, and no claim gives it that IP: take the IP off it.", listed.conflictsWith, address.IP()))
	}
	// After a start, a conflict that only the provider shows stands until the provider has been asked.
	awaitsList := r.Lister != nil && providerID(address) != "" && !listed.found
	if address.Status.Phase == v1alpha1.AddressConflict && !awaitsList {
		return ctrl.Result{}, r.saveRecovery(ctx, address,
			events.Normal(ReasonConflictCleared, fmt.Sprintf("No other Service shows %s any more.", address.IP())))
	}
	return ctrl.Result{}, nil
}

// tearDown releases the reservation of a deleted address that is detached, and lets the address go.
func (r *addressReconciler) tearDown(ctx context.Context, address *v1alpha1.IPAddress) (ctrl.Result, error) {
	if !controllerutil.ContainsFinalizer(address, r.Finalizer()) {
		return ctrl.Result{}, nil
	}
	// Once the object is gone, any claim can get its IP.
	if wait := r.drains.remaining("", address.IP()); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	left, err := r.releaseReservation(ctx, address)
	if left.problem != nil {
		r.recorder.WarnOnce(address, left.problem.warning())
	}
	if err != nil || left.retryAfter > 0 {
		return ctrl.Result{RequeueAfter: left.retryAfter}, err
	}
	return ctrl.Result{}, kube.Patch(ctx, r.client, address, func() { controllerutil.RemoveFinalizer(address, r.Finalizer()) })
}

// releaseReservation asks for a retry unless the address may go.
func (r *addressReconciler) releaseReservation(ctx context.Context, address *v1alpha1.IPAddress) (outcome, error) {
	if providerID(address) == "" {
		return outcome{}, nil
	}
	sameIP, ipErr := listAddresses(ctx, r.client, byIP, address.IP().String())
	sameID, idErr := r.addressesWithID(ctx, providerID(address))
	showing, showingErr := listServices(ctx, r.client, byIP, address.IP().String())
	if err := errors.Join(ipErr, idErr, showingErr); err != nil {
		return outcome{}, err
	}
	if !mustRelease(address, append(sameIP, sameID...)) {
		return outcome{}, nil
	}
	if len(showing) > 0 {
		return outcomeOf(Problemf(ReasonReleaseFailed, "Service %s still shows %s: take the IP off that Service, or delete it.",
			client.ObjectKeyFromObject(&showing[0]), address.IP()), nil)
	}
	// A release cannot be taken back, so the cache's word is not enough.
	live, err := kube.Get[v1alpha1.IPAddress](ctx, r.live, client.ObjectKeyFromObject(address))
	if live == nil || live.ResourceVersion != address.ResourceVersion {
		return outcome{retryAfter: cacheRetry}, err
	}
	err = r.release(ctx, reservationOf(address))
	return outcomeOf(err, Problemf(ReasonReleaseFailed, "The driver could not release %s, and keeps trying: read its log.", address.IP()))
}

func (r *addressReconciler) reportIntruder(ctx context.Context, address *v1alpha1.IPAddress, intruder *corev1.Service) (ctrl.Result, error) {
	key := client.ObjectKeyFromObject(intruder)
	problem := Problemf(ReasonConflict,
		"Service %s shows %s, and no claim gives it that IP: take the IP off that Service, or delete it.", key, address.IP())
	if !setTrouble(address.DeepCopy(), v1alpha1.AddressConflict, problem) {
		return ctrl.Result{}, nil
	}
	// The cache may still show an IP on a Service that has just been detached.
	live, err := kube.Get[corev1.Service](ctx, r.live, key)
	if err != nil || !showsIP(live, address) || claimNamedBy(live) != claimNamedBy(intruder) {
		return ctrl.Result{RequeueAfter: cacheRetry}, err
	}
	return ctrl.Result{}, r.saveTrouble(ctx, address, v1alpha1.AddressConflict, intruder, problem)
}

func (r *addressReconciler) saveTrouble(
	ctx context.Context, address *v1alpha1.IPAddress, phase v1alpha1.AddressPhase, related runtime.Object, problem *Problem,
) error {
	var changed bool
	err := kube.PatchStatus(ctx, r.client, address, func() { changed = setTrouble(address, phase, problem) })
	if err == nil && changed {
		r.recorder.RecordAbout(address, related, problem.warning())
	}
	return err
}

func (r *addressReconciler) saveRecovery(ctx context.Context, address *v1alpha1.IPAddress, event events.Event) error {
	err := kube.PatchStatus(ctx, r.client, address, func() { clearTrouble(address) })
	if err == nil {
		r.recorder.Record(address, event)
	}
	return err
}
