package controller

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/kube"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// IPAddressClassReconciler keeps a deleted class until it has no address. A class's status is its driver's (SAFE-8).
type IPAddressClassReconciler struct {
	*core
	recorder *kube.Recorder
}

// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclasses,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddresses,verbs=list

// Reconcile takes one class through the steps of docs/contract.md.
func (r *IPAddressClassReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	class := r.classes.table.Get(req.NamespacedName)
	if class == nil {
		r.recorder.ClearWarning(req.NamespacedName)
		return ctrl.Result{}, nil
	}
	if class.DeletionTimestamp != nil {
		return ctrl.Result{}, r.reconcileDelete(ctx, class)
	}

	// CLASS-4: a setting that has no effect gets a Warning.
	if warning := binding.ClassWarning(class); warning.Reason != "" {
		r.recorder.WarnOnce(class, warning)
	} else {
		r.recorder.ClearWarning(req.NamespacedName)
	}

	// CLASS-1: a live class has the finalizer.
	_, err := r.classes.patch(ctx, class, func(class *v1alpha1.IPAddressClass) {
		controllerutil.AddFinalizer(class, v1alpha1.ClassFinalizer)
	})
	return ctrl.Result{}, err
}

func (r *IPAddressClassReconciler) reconcileDelete(ctx context.Context, class *v1alpha1.IPAddressClass) error {
	if !controllerutil.ContainsFinalizer(class, v1alpha1.ClassFinalizer) {
		r.recorder.ClearWarning(ledger.KeyOf(class))
		return nil
	}

	// CLASS-1: the class stays while it has an address, and an event names them.
	if addresses := r.ledger.AddressesOfClass(class.Name); len(addresses) > 0 {
		r.recorder.WarnOnce(class, binding.ClassInUse(class.Name, addresses))
		return nil
	}

	// SAFE-2: only the API server can confirm that it has none.
	var list v1alpha1.IPAddressList
	if err := r.live.List(ctx, &list, client.MatchingFields{v1alpha1.AddressClassField: class.Name}); err != nil {
		return fmt.Errorf("listing the class's addresses: %w", err)
	}
	if len(list.Items) > 0 {
		return kube.ErrCacheBehind
	}

	_, err := r.classes.patch(ctx, class, func(class *v1alpha1.IPAddressClass) {
		controllerutil.RemoveFinalizer(class, v1alpha1.ClassFinalizer)
	})
	return err
}

// SetupWithManager adds the controller to the manager.
func (r *IPAddressClassReconciler) SetupWithManager(mgr ctrl.Manager) error {
	const name, workers = "ipaddressclass", 1
	return ctrl.NewControllerManagedBy(mgr).
		Named(name).
		WatchesRawSource(r.ledgerSource(ledger.ClassFoundAtStart)). // Every class, once the leader has caught up.
		WatchesRawSource(r.ledgerSource(ledger.ClassChanged)).      // The class itself.
		WatchesRawSource(r.ledgerSource(ledger.ClassEmptied)).      // Its last address has gone.
		WithOptions(kube.NewQueue(name).ControllerOptions(workers)).
		Complete(kube.Adapt(r, kube.ReconcileTimeout))
}
