package controller

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclasses,verbs=get;list;watch;patch

type classReconciler struct {
	*core
	events *recorder
}

func (r *classReconciler) reconcile(ctx context.Context, key ledger.Key) (time.Time, error) {
	switch class := r.classes.table.Get(key); {
	case class != nil && class.DeletionTimestamp == nil:
		return time.Time{}, r.protect(ctx, class)
	case class != nil && controllerutil.ContainsFinalizer(class, v1alpha1.ClassFinalizer):
		return time.Time{}, r.letGoOnceEmpty(ctx, class)
	}
	r.events.clear(key)
	return time.Time{}, nil
}

func (r *classReconciler) protect(ctx context.Context, class *v1alpha1.IPAddressClass) error {
	if mistake := binding.ClassMistake(class); mistake.Reason != "" {
		r.events.warnOnce(class, mistake)
	} else {
		r.events.clear(ledger.KeyOf(class))
	}
	_, err := r.classes.patch(ctx, class, func(class *v1alpha1.IPAddressClass) {
		controllerutil.AddFinalizer(class, v1alpha1.ClassFinalizer)
	})
	return err
}

func (r *classReconciler) letGoOnceEmpty(ctx context.Context, class *v1alpha1.IPAddressClass) error {
	if addresses := r.ledger.AddressesOfClass(class.Name); len(addresses) > 0 {
		r.events.warnOnce(class, binding.ClassInUse(class.Name, addresses))
		return nil
	}
	var list v1alpha1.IPAddressList
	if err := r.live.List(ctx, &list, client.MatchingFields{v1alpha1.AddressClassField: class.Name}); err != nil {
		return fmt.Errorf("listing the class's addresses: %w", err)
	}
	if len(list.Items) > 0 {
		return errCacheBehind
	}
	_, err := r.classes.patch(ctx, class, func(class *v1alpha1.IPAddressClass) {
		controllerutil.RemoveFinalizer(class, v1alpha1.ClassFinalizer)
	})
	return err
}
