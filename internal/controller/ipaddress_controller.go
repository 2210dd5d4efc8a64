package controller

import (
	"context"
	"time"

	"k8s.io/utils/keymutex"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/kube"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// IPAddressReconciler keeps an address's finalizer and phase, and reclaims one whose claim is gone.
type IPAddressReconciler struct {
	*core
	recorder *kube.Recorder
	workers  int
	// ipLocks keep two records of one IP from both getting past Pending (ADDR-6). Take one before a claim's lock.
	ipLocks keymutex.KeyMutex
}

// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddresses,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddresses/status,verbs=update
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclaims;ipaddressclasses,verbs=get

// Reconcile takes one address through the steps of docs/contract.md.
func (r *IPAddressReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	address := r.addresses.table.Get(req.NamespacedName)
	if address == nil {
		return ctrl.Result{}, nil
	}
	defer lock(r.ipLocks, address.IP().String())()
	if claim, claimed := binding.ClaimKey(address); claimed {
		defer lock(r.claimLocks, claim.String())()
	}

	confirmed := binding.NoAction
	for {
		// SAFE-1: the locks are for this version. A change has queued the address again.
		facts := r.ledger.AddressFacts(req.Name)
		if facts.Address == nil || facts.Address.ResourceVersion != address.ResourceVersion {
			return ctrl.Result{}, nil
		}

		// ADDR-1 to ADDR-14: decide on the finalizer, the phase, the safety net and the release delay.
		step := binding.NextStep(facts, time.Now())

		// SAFE-2: before a step that cannot be undone, ask the API server and decide again.
		if step.Confirm && step.Action != confirmed {
			if err := r.confirm(ctx, address, step); err != nil {
				return ctrl.Result{}, err
			}
			confirmed = step.Action
			continue
		}

		// SAFE-7: write only what differs, and record the event once that is saved.
		saved, err := r.apply(ctx, address, step)
		if kube.WasApplied(err) {
			r.record(ctx, address, step)
		}
		if err != nil {
			return ctrl.Result{}, err
		}

		// ADDR-2, RESTORE-1: the phase follows the finalizer and the record at once. Any other step is the last.
		if step.Action != binding.AddFinalizer && step.Action != binding.SetRecord {
			return kube.RequeueAt(step.RequeueAt), nil
		}
		address = saved
	}
}

// SetupWithManager adds the controller to the manager.
func (r *IPAddressReconciler) SetupWithManager(mgr ctrl.Manager) error {
	const name = "ipaddress"
	return ctrl.NewControllerManagedBy(mgr).
		Named(name).
		WatchesRawSource(r.ledgerSource(ledger.AddressFoundAtStart)).    // Every address, once the leader has caught up.
		WatchesRawSource(r.ledgerSource(ledger.AddressChanged)).         // The address itself.
		WatchesRawSource(r.ledgerSource(ledger.AddressIPUseChanged)).    // A twin, or a claim that lists its IP.
		WatchesRawSource(r.ledgerSource(ledger.AddressClaimReconciled)). // The claim that it points at.
		WatchesRawSource(r.ledgerSource(ledger.AddressClassChanged)).    // Its class.
		WithOptions(kube.NewQueue(name).ControllerOptions(r.workers)).
		Complete(kube.Adapt(r, kube.ReconcileTimeout))
}

// confirm reads live what a step rests on: the claim (SAFE-2), and the class's current delay (ADDR-10).
func (r *IPAddressReconciler) confirm(ctx context.Context, address *v1alpha1.IPAddress, step binding.AddressStep) error {
	if step.Action == binding.Recycle {
		if err := r.classes.refresh(ctx, ledger.Key{Name: address.Spec.ClassName}); err != nil {
			return err
		}
	}
	claim, _ := binding.ClaimKey(address)
	return r.claims.refresh(ctx, claim)
}

// apply makes the step's write. None creates an address or touches associatedTo (SAFE-8).
func (r *IPAddressReconciler) apply(ctx context.Context, address *v1alpha1.IPAddress, step binding.AddressStep) (*v1alpha1.IPAddress, error) {
	switch step.Action {
	case binding.AddFinalizer:
		return r.addresses.patch(ctx, address, func(a *v1alpha1.IPAddress) {
			controllerutil.AddFinalizer(a, v1alpha1.AddressFinalizer)
			binding.SetAddressRecord(a, step.Record)
		})
	case binding.SetRecord:
		return r.addresses.patch(ctx, address, func(a *v1alpha1.IPAddress) { binding.SetAddressRecord(a, step.Record) })
	case binding.RemoveFinalizer:
		return r.addresses.patch(ctx, address, func(a *v1alpha1.IPAddress) { controllerutil.RemoveFinalizer(a, v1alpha1.AddressFinalizer) })
	case binding.SetPhase:
		return r.addresses.updateStatus(ctx, address, func(a *v1alpha1.IPAddress) { binding.SetAddressStatus(a, step, time.Now()) })
	case binding.StopClock:
		return r.addresses.updateStatus(ctx, address, func(a *v1alpha1.IPAddress) { binding.StopReleaseClock(a, time.Now()) })
	case binding.Recycle:
		return r.addresses.patch(ctx, address, binding.ClearClaimRef)
	case binding.Delete:
		return address, r.addresses.delete(ctx, address)
	default:
		return address, nil
	}
}

// record gives a step that has an event its log line, event and metric.
func (r *IPAddressReconciler) record(ctx context.Context, address *v1alpha1.IPAddress, step binding.AddressStep) {
	if step.Event.Reason == "" {
		return
	}
	log.FromContext(ctx).Info(step.Event.Note, "reason", step.Event.Reason)
	r.recorder.Record(address, step.Event)
	switch {
	case step.Action == binding.Recycle:
		r.activity.reclaims.WithLabelValues(causeReleaseDelay, outcomeRecycled).Inc()
	case step.Action == binding.Delete && address.Spec.ClaimRef != nil:
		r.activity.reclaims.WithLabelValues(causeSafetyNet, outcomeDeleted).Inc()
	case step.Event.Reason == v1alpha1.ReasonReclaimed:
		r.activity.reclaims.WithLabelValues(causeSafetyNet, outcomeReleased).Inc()
	}
}
