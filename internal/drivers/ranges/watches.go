package ranges

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// setup tells the allocator, from now on, of each IP that an address records, a Service or Node uses,
// or a restored claim or Service waits for.
func (p *provisioner) setup(ctx context.Context, handle *driver.Handle) error {
	p.handle = handle
	return errors.Join(
		p.balancer.Setup(ctx, handle),
		watchOtherUses(ctx, p, &corev1.Service{}, driver.ExternalIPs),
		watchOtherUses(ctx, p, &corev1.Node{}, driver.NodeIPs),
		p.watch(ctx, &v1alpha1.IPAddress{}, driver.OnChange(func(before, after *v1alpha1.IPAddress) {
			p.allocator.updateUses(recordedIP(before), recordedIP(after))
			p.wakeClasses(ctx, before, after)
			if after == nil {
				p.restoredPins.forgetIP(before.IP())
			}
		})),
		p.watch(ctx, &v1alpha1.IPAddressClaim{}, driver.OnChange(func(before, after *v1alpha1.IPAddressClaim) {
			p.allocator.updateUses(awaitedIPs(before), awaitedIPs(after))
		})),
		p.watch(ctx, &corev1.Service{}, driver.OnChange(func(before, after *corev1.Service) {
			p.allocator.updateUses(driver.IngressIPs(before), driver.IngressIPs(after))
			if before != nil && (after == nil || after.UID != before.UID) {
				p.restoredPins.forgetService(before)
			}
			if after != nil && (before == nil || after.UID != before.UID) && len(driver.IngressIPs(after)) == 0 {
				p.restoredPins.keep(after, p.balancer.PinnedIPs(after))
			}
		})),
	)
}

func (p *provisioner) watch(ctx context.Context, kind client.Object, handler toolscache.ResourceEventHandler) error {
	informer, err := p.handle.Manager.GetCache().GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(handler)
	if err != nil {
		return err
	}
	p.synced = append(p.synced, registration.HasSynced)
	return nil
}

func (p *provisioner) catchUp(ctx context.Context) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), p.synced...) {
		return ctx.Err()
	}
	return p.balancer.CatchUp(ctx)
}

func recordedIP(address *v1alpha1.IPAddress) []netip.Addr {
	if address == nil || !address.IP().IsValid() {
		return nil
	}
	return []netip.Addr{address.IP()}
}

func awaitedIPs(claim *v1alpha1.IPAddressClaim) []netip.Addr {
	if claim == nil {
		return nil
	}
	return claim.AwaitedIPs()
}

// wakeClasses has the load balancer follow an address that lies outside its class's ranges.
func (p *provisioner) wakeClasses(ctx context.Context, before, after *v1alpha1.IPAddress) {
	if before != nil && after != nil && before.UID == after.UID && before.Spec.ClassName == after.Spec.ClassName &&
		driver.AssociatedService(before) == driver.AssociatedService(after) {
		return
	}
	for _, address := range []*v1alpha1.IPAddress{before, after} {
		if address == nil || p.allocator.covers(address.Spec.ClassName, address.IP()) {
			continue
		}
		// If the cache lacks the class, the class's own arrival wakes it.
		var class v1alpha1.IPAddressClass
		_ = p.handle.Manager.GetClient().Get(ctx, client.ObjectKey{Name: address.Spec.ClassName}, &class)
		if class.Spec.Provisioner == Name || slices.Contains(address.Finalizers, Finalizer) {
			p.handle.WakeClass(address.Spec.ClassName)
		}
	}
}
