package rangedriver

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// watch tells the allocator and the queues of every change, and returns once they know all that the cache has.
func (d *driver) watch(ctx context.Context, informers cache.Informers) error {
	if !informers.WaitForCacheSync(ctx) {
		return ctx.Err()
	}
	return errors.Join(
		follow(ctx, informers, d.addressChanged), follow(ctx, informers, d.serviceChanged),
		follow(ctx, informers, d.claimChanged), follow(ctx, informers, d.classChanged))
}

// follow calls changed with nil before an object's creation, and after its removal.
func follow[T any, P pointer[T]](ctx context.Context, informers cache.Informers, changed func(ctx context.Context, before, after P)) error {
	informer, err := informers.GetInformer(ctx, P(new(T)))
	if err != nil {
		return err
	}
	handler, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { changed(ctx, nil, added.(P)) },
		UpdateFunc: func(before, after any) { changed(ctx, before.(P), after.(P)) },
		DeleteFunc: func(deleted any) {
			if tombstone, missed := deleted.(toolscache.DeletedFinalStateUnknown); missed {
				deleted = tombstone.Obj
			}
			changed(ctx, deleted.(P), nil)
		},
	})
	if err == nil && !toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		return ctx.Err()
	}
	return err
}

// The handlers below drop the errors of lists, which a synced cache gives only when it stops.

func (d *driver) addressChanged(ctx context.Context, before, after *v1alpha1.IPAddress) {
	d.allocator.swap(recorded(before), recorded(after))
	concernsPool := before == nil || after == nil || before.UID != after.UID || before.Spec.ClassName != after.Spec.ClassName ||
		serviceOf(before) != serviceOf(after)
	for _, address := range []*v1alpha1.IPAddress{before, after} {
		if address == nil {
			continue
		}
		d.addresses.add(named(address.Name))
		d.claims.add(claimOf(address))
		d.services.add(serviceOf(address))
		d.wakeServicesNaming(ctx, claimOf(address))
		// Inside the ranges of a class in good order, an address changes nothing about the pool.
		if concernsPool && !d.allocator.carves(address.Spec.ClassName, address.IP()) {
			class, _ := get[v1alpha1.IPAddressClass](ctx, d.client, named(address.Spec.ClassName))
			if isOurs(class) || slices.Contains(address.Finalizers, Finalizer) {
				d.classes.add(named(address.Spec.ClassName))
			}
		}
	}
}

func (d *driver) serviceChanged(ctx context.Context, before, after *corev1.Service) {
	d.allocator.swap(shown(before), shown(after))
	for _, service := range []*corev1.Service{before, after} {
		if service == nil {
			continue
		}
		d.services.add(client.ObjectKeyFromObject(service))
		d.wakeServicesNaming(ctx, claimNamedBy(service))
		for _, ip := range shown(service) {
			addresses, _ := addressesWith(ctx, d.client, byIP, ip.String())
			for i := range addresses {
				d.addresses.add(named(addresses[i].Name))
				d.wakeServicesNaming(ctx, claimOf(&addresses[i]))
			}
		}
	}
}

func (d *driver) claimChanged(ctx context.Context, before, after *v1alpha1.IPAddressClaim) {
	if after == nil {
		after = before
	}
	d.claims.add(client.ObjectKeyFromObject(after))
	d.wakeServicesNaming(ctx, client.ObjectKeyFromObject(after))
}

func (d *driver) classChanged(ctx context.Context, before, after *v1alpha1.IPAddressClass) {
	if !isOurs(after) {
		after = before
	}
	if !isOurs(after) {
		return
	}
	var claims v1alpha1.IPAddressClaimList
	_ = d.client.List(ctx, &claims, client.MatchingFields{byClass: after.Name}, client.UnsafeDisableDeepCopy)
	for i := range claims.Items {
		if claims.Items[i].Status.Phase != v1alpha1.ClaimBound {
			d.claims.add(client.ObjectKeyFromObject(&claims.Items[i]))
		}
	}
	d.configurationChanged(ctx, after.Name)
}

// configurationChanged follows a change to a class, a pool or an advertisement. Those are rare, and can concern all.
func (d *driver) configurationChanged(ctx context.Context, class string) {
	d.classes.add(named(class))
	var classes v1alpha1.IPAddressClassList
	_ = d.client.List(ctx, &classes, client.UnsafeDisableDeepCopy)
	for i := range classes.Items {
		if isOurs(&classes.Items[i]) {
			d.classes.add(named(classes.Items[i].Name))
		}
	}
	addresses, _ := addressesWith(ctx, d.client, byClass, class)
	for i := range addresses {
		d.addresses.add(named(addresses[i].Name))
		d.services.add(serviceOf(&addresses[i]))
	}
	var services corev1.ServiceList
	_ = d.client.List(ctx, &services, client.UnsafeDisableDeepCopy)
	for i := range services.Items {
		if service := &services.Items[i]; claimNamedBy(service).Name != "" || metallb.Gated(service) {
			d.services.add(client.ObjectKeyFromObject(service))
		}
	}
}

func (d *driver) wakeServicesNaming(ctx context.Context, claim types.NamespacedName) {
	services, _ := servicesWith(ctx, d.client, byClaim, claim.String())
	for i := range services {
		d.services.add(client.ObjectKeyFromObject(&services[i]))
	}
}
