package controller

import (
	"context"
	"time"

	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddresses,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddresses/status,verbs=update

type addressReconciler struct {
	*core
	events *recorder
	// ipLocks keep two records of one IP from both getting past Pending. Take one before a claim's lock.
	ipLocks keymutex.KeyMutex
}

func (r *addressReconciler) reconcile(ctx context.Context, key ledger.Key) (time.Time, error) {
	address := r.addresses.table.Get(key)
	if address == nil {
		return time.Time{}, nil
	}
	defer lock(r.ipLocks, address.IP().String())()
	if claim, claimed := binding.ClaimKey(address); claimed {
		defer lock(r.claimLocks, claim.String())()
	}

	for confirmed := binding.Leave; ; {
		facts := r.ledger.AddressFacts(key.Name)
		if facts.Address == nil || facts.Address.ResourceVersion != address.ResourceVersion {
			return time.Time{}, nil // The change has woken it again.
		}
		step := binding.NextStep(facts, time.Now())
		if step.Confirm && step.Action != confirmed {
			if err := r.confirm(ctx, address, step); err != nil {
				return time.Time{}, err
			}
			confirmed = step.Action
			continue
		}
		after, err := r.take(ctx, address, step)
		if landed(err) && step.Event.Reason != "" {
			log.FromContext(ctx).Info(step.Event.Note, "reason", step.Event.Reason)
			r.events.record(address, step.Event, nil)
			r.count(step)
		}
		if err != nil || step.Action != binding.Protect {
			return step.WakeAt, err
		}
		address = after
	}
}

// confirm reads live what a step that cannot be undone rests on.
func (r *addressReconciler) confirm(ctx context.Context, address *v1alpha1.IPAddress, step binding.AddressStep) error {
	if step.Action == binding.Recycle {
		if err := r.classes.refresh(ctx, ledger.Key{Name: address.Spec.ClassName}); err != nil {
			return err
		}
	}
	claim, _ := binding.ClaimKey(address)
	return r.claims.refresh(ctx, claim)
}

func (r *addressReconciler) take(ctx context.Context, address *v1alpha1.IPAddress, step binding.AddressStep) (*v1alpha1.IPAddress, error) {
	switch step.Action {
	case binding.Protect:
		return r.addresses.patch(ctx, address, func(a *v1alpha1.IPAddress) { controllerutil.AddFinalizer(a, v1alpha1.AddressFinalizer) })
	case binding.Unprotect:
		return r.addresses.patch(ctx, address, func(a *v1alpha1.IPAddress) { controllerutil.RemoveFinalizer(a, v1alpha1.AddressFinalizer) })
	case binding.SetPhase:
		return r.addresses.updateStatus(ctx, address, func(a *v1alpha1.IPAddress) { binding.SetAddressPhase(a, step.Phase, step.Message, time.Now()) })
	case binding.StopClock:
		return r.addresses.updateStatus(ctx, address, func(a *v1alpha1.IPAddress) { binding.StopReleaseClock(a, time.Now()) })
	case binding.Recycle:
		return r.addresses.patch(ctx, address, func(a *v1alpha1.IPAddress) { a.Spec.ClaimRef = nil })
	case binding.Delete:
		return address, r.addresses.delete(ctx, address)
	default:
		return address, nil
	}
}

func (r *addressReconciler) count(step binding.AddressStep) {
	switch {
	case step.Action == binding.Recycle:
		r.activity.reclaims.WithLabelValues(causeReleaseDelay, outcomeRecycled).Inc()
	case step.Action == binding.Delete:
		r.activity.reclaims.WithLabelValues(causeSafetyNet, outcomeDeleted).Inc()
	case step.Event.Reason == v1alpha1.ReasonReclaimed:
		r.activity.reclaims.WithLabelValues(causeSafetyNet, outcomeReleased).Inc()
	}
}
