package rangedriver

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// addressReconciler reports conflicts, and lets deleted addresses go.
type addressReconciler struct {
	*driver
	events herald
}

// ownAddress returns an address and its class, if the address is this driver's. The class may be gone.
func (d *driver) ownAddress(ctx context.Context, reader client.Reader, name string) (*v1alpha1.IPAddress, *v1alpha1.IPAddressClass, error) {
	address, err := get[v1alpha1.IPAddress](ctx, reader, named(name))
	if address == nil {
		return nil, nil, err
	}
	class, err := get[v1alpha1.IPAddressClass](ctx, d.client, named(address.Spec.ClassName))
	if err == nil && class == nil && reader == d.live {
		class, err = get[v1alpha1.IPAddressClass](ctx, reader, named(address.Spec.ClassName))
	}
	if err != nil || !isOurs(class) && !controllerutil.ContainsFinalizer(address, Finalizer) {
		return nil, nil, err
	}
	return address, class, nil
}

// attaches reports whether a class's IPs reach Services through this driver.
func (d *driver) attaches(class *v1alpha1.IPAddressClass) bool {
	return class != nil && d.backend.KnownPools().Of(class.Name) != nil
}

func (r *addressReconciler) reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	address, class, err := r.ownAddress(ctx, r.client, key.Name)
	if address == nil {
		return 0, err
	}
	// While the core holds it, a live claim does, and may attach it yet.
	if address.DeletionTimestamp != nil && address.Status.AssociatedTo == nil && !slices.Contains(address.Finalizers, v1alpha1.AddressFinalizer) {
		// Once the object is gone, any claim can get its IP.
		if wait := r.drains.remaining("", address.IP()); wait > 0 {
			return wait, nil
		}
		return 0, patch(ctx, r.client, address, func() { controllerutil.RemoveFinalizer(address, Finalizer) })
	}
	offender, err := r.offender(ctx, address, r.attaches(class))
	switch {
	case err != nil:
		return 0, err
	case offender != nil:
		return r.setConflict(ctx, address, offender)
	case address.Status.Phase == v1alpha1.AddressConflict:
		return 0, r.clearConflict(ctx, address)
	}
	return 0, nil
}

// offender returns the oldest Service that shows the IP and has no right to it.
func (r *addressReconciler) offender(ctx context.Context, address *v1alpha1.IPAddress, attaches bool) (*corev1.Service, error) {
	showing, err := servicesWith(ctx, r.client, byIP, address.IP().String())
	var oldest *corev1.Service
	for i := range showing {
		switch service := &showing[i]; {
		case serviceOf(address) == client.ObjectKeyFromObject(service):
		case address.Status.AssociatedTo == nil && address.Spec.ClaimRef != nil && claimNamedBy(service) == claimOf(address):
		case !attaches && service.Namespace == claimOf(address).Namespace: // The tenant has to pin it by hand.
		case oldest == nil || byAge(service, oldest) < 0:
			oldest = service
		}
	}
	return oldest, err
}

func (r *addressReconciler) setConflict(ctx context.Context, address *v1alpha1.IPAddress, offender *corev1.Service) (time.Duration, error) {
	key := client.ObjectKeyFromObject(offender)
	n := noticeOf(ReasonConflict, "Service %s shows %s, and no claim gives it that IP: take the IP off that Service, or delete it.", key, address.IP())
	switch said := meta.FindStatusCondition(address.Status.Conditions, conditionConflict); address.Status.Phase {
	case "", v1alpha1.AddressPending, v1alpha1.AddressLost:
		return 0, nil // Nobody can have it, and a twin that left Pending could displace the other.
	case v1alpha1.AddressConflict:
		if said != nil && said.Message == n.message {
			return 0, nil
		}
	}
	// The cache may still show an IP on a Service that has just been detached.
	live, err := get[corev1.Service](ctx, r.live, key)
	if err != nil || !slices.Contains(shown(live), address.IP()) || claimNamedBy(live) != claimNamedBy(offender) {
		return soon, err
	}
	err = patchStatus(ctx, r.client, address, func() {
		address.Status.Phase = v1alpha1.AddressConflict
		meta.SetStatusCondition(&address.Status.Conditions, metav1.Condition{
			Type: conditionConflict, Status: metav1.ConditionTrue, Reason: n.reason, Message: n.message, ObservedGeneration: address.Generation,
		})
	})
	if err == nil {
		r.events.say(address, offender, corev1.EventTypeWarning, n)
	}
	return 0, err
}

// clearConflict hands the phase back. From Pending, the core works out the right one.
func (r *addressReconciler) clearConflict(ctx context.Context, address *v1alpha1.IPAddress) error {
	err := patchStatus(ctx, r.client, address, func() {
		address.Status.Phase = v1alpha1.AddressPending
		if address.Spec.ClaimRef != nil && meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionBound) {
			address.Status.Phase = v1alpha1.AddressBound
		}
		meta.RemoveStatusCondition(&address.Status.Conditions, conditionConflict)
	})
	if err == nil {
		r.events.say(address, nil, corev1.EventTypeNormal, noticeOf(ReasonConflictCleared, "No other Service shows %s any more.", address.IP()))
	}
	return err
}
