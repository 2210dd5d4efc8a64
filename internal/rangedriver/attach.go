package rangedriver

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
)

// attacher puts claims' IPs on Services, and takes them off.
//
// An address's associatedTo is the lock. It is set before the pin, and cleared
// only once the Service no longer shows the IP, both by that Service's pass. With
// one worker, two Services cannot each take one address of a Dual claim.
type attacher struct {
	*driver
	events herald
}

// attachment is what one pass knows and wants.
type attachment struct {
	key types.NamespacedName
	// service is nil if it is gone.
	service *corev1.Service
	entitlement
	// stale are associated with the Service, which is not entitled to them.
	stale []*v1alpha1.IPAddress
}

func (r *attacher) reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	a, err := r.consider(ctx, r.client, key)
	if err != nil {
		return 0, err
	}
	if !a.due() {
		r.events.warn(key, a.service, a.warning)
		return 0, nil
	}
	if a, err = r.consider(ctx, r.live, key); err != nil {
		return 0, err
	}
	if !a.due() {
		return soon, nil // The cache may never see what made the difference.
	}
	if wait := r.drains.remaining(key.Namespace, a.newIPs()...); wait > 0 {
		return wait, nil
	}
	err = r.carryOut(ctx, a)
	if refused(err) && a.service != nil {
		r.events.warn(key, a.service, noticeOf(ReasonAttachFailed, "The API server refuses the driver's write: ask an admin to allow it (%v).", err))
	} else if err == nil {
		r.events.warn(key, a.service, a.warning)
	}
	return 0, err
}

// setPin changes a Service in memory to what it is entitled to.
func (a attachment) setPin(service *corev1.Service) {
	if len(a.addresses) == 0 {
		metallb.Unpin(service)
	} else {
		metallb.Pin(service, a.gate, a.ips())
	}
}

func (a attachment) pinIsDue() bool {
	if a.service == nil {
		return false
	}
	pinned := a.service.DeepCopy()
	a.setPin(pinned)
	return !maps.Equal(pinned.Labels, a.service.Labels) || !maps.Equal(pinned.Annotations, a.service.Annotations)
}

// newIPs are those that the Service is entitled to, and not yet associated with.
func (a attachment) newIPs() []netip.Addr {
	var ips []netip.Addr
	for _, address := range a.addresses {
		if serviceOf(address) != a.key {
			ips = append(ips, address.IP())
		}
	}
	return ips
}

func (a attachment) shows(address *v1alpha1.IPAddress) bool {
	return slices.Contains(shown(a.service), address.IP())
}

func (a attachment) due() bool {
	return a.pinIsDue() ||
		slices.ContainsFunc(a.stale, func(address *v1alpha1.IPAddress) bool { return !a.shows(address) }) ||
		slices.ContainsFunc(a.addresses, func(address *v1alpha1.IPAddress) bool { return serviceOf(address) != a.key || unguarded(address) })
}

func unguarded(address *v1alpha1.IPAddress) bool {
	return address.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(address, Finalizer)
}

func (r *attacher) carryOut(ctx context.Context, a attachment) error {
	for _, address := range a.addresses {
		if unguarded(address) {
			if err := patch(ctx, r.client, address, func() { controllerutil.AddFinalizer(address, Finalizer) }); err != nil {
				return err
			}
		}
		if err := patchStatus(ctx, r.client, address, func() {
			address.Status.AssociatedTo = &v1alpha1.AssociationReference{Kind: "Service", Namespace: a.key.Namespace, Name: a.key.Name}
		}); err != nil {
			return err
		}
	}
	if a.pinIsDue() {
		if err := patch(ctx, r.client, a.service, func() { a.setPin(a.service) }); err != nil {
			return err
		}
		for _, address := range a.addresses {
			log.FromContext(ctx).Info("Pinned an address", "address", address.Name)
			r.events.say(a.service, address, corev1.EventTypeNormal, noticeOf(ReasonAttached, "Asked MetalLB for %s.", address.IP()))
		}
	}
	// MetalLB writes under the resourceVersion, so an IP that this version lacks cannot come back.
	for _, address := range slices.DeleteFunc(a.stale, a.shows) {
		r.drains.start(address.IP(), a.key.Namespace)
		if err := patchStatus(ctx, r.client, address, func() { address.Status.AssociatedTo = nil }); err != nil {
			return err
		}
		log.FromContext(ctx).Info("Detached an address", "address", address.Name)
		if a.service != nil {
			r.events.say(a.service, address, corev1.EventTypeNormal, noticeOf(ReasonDetached, "No longer has %s.", address.IP()))
		}
	}
	return nil
}

// consider reads the Service, its claim and their addresses from the reader, and the rest from the cache.
func (r *attacher) consider(ctx context.Context, reader client.Reader, key types.NamespacedName) (attachment, error) {
	service, err := get[corev1.Service](ctx, reader, key)
	if err != nil {
		return attachment{}, err
	}
	a := attachment{key: key, service: service}
	if claim := claimNamedBy(service); claim.Name != "" {
		facts, err := r.claimFacts(ctx, reader, claim)
		if err != nil {
			return a, err
		}
		a.entitlement = facts.entitle(service)
	}
	associated, err := addressesWith(ctx, r.client, byService, key.String())
	if err != nil {
		return a, err
	}
	for i := range associated {
		name := associated[i].Name
		if slices.ContainsFunc(a.addresses, func(kept *v1alpha1.IPAddress) bool { return kept.Name == name }) {
			continue
		}
		address, class, err := r.ownAddress(ctx, reader, name)
		if err != nil {
			return a, err
		}
		// In a class that only allocates, the association is somebody else's.
		if serviceOf(address) == key && (controllerutil.ContainsFinalizer(address, Finalizer) || r.attaches(class)) {
			a.stale = append(a.stale, address)
			if pool := r.backend.KnownPools().Covering(address.IP()); pool != nil && pool.Class == "" && a.shows(address) {
				a.warning = noticeOf(ReasonForeignPool, "The Service cannot be detached. %s", metallb.Handover(address.IP(), pool, address.Spec.ClassName))
			}
		}
	}
	return a, nil
}

func (r *attacher) claimFacts(ctx context.Context, reader client.Reader, key types.NamespacedName) (claimFacts, error) {
	claim, err := get[v1alpha1.IPAddressClaim](ctx, reader, key)
	if claim == nil || claim.DeletionTimestamp != nil {
		return claimFacts{}, err
	}
	f := claimFacts{claim: claim, pools: r.backend.KnownPools()}
	names, err := r.namesHeldBy(ctx, claim)
	if err != nil {
		return f, err
	}
	for _, name := range names {
		address, class, err := r.ownAddress(ctx, reader, name)
		if err != nil {
			return f, err
		}
		if address == nil || !usable(address, claim) {
			continue
		}
		showing, err := servicesWith(ctx, r.client, byIP, address.IP().String())
		if err != nil {
			return f, err
		}
		if len(f.held) == 0 {
			f.class = class
		}
		f.held, f.showing = append(f.held, address), append(f.showing, showing...)
	}
	if !slices.ContainsFunc(f.held, func(a *v1alpha1.IPAddress) bool { return a.Status.AssociatedTo != nil }) {
		f.naming, err = servicesWith(ctx, r.client, byClaim, key.String())
	}
	return f, err
}

// namesHeldBy returns the addresses that a claim lists, and then the others that point at it.
func (r *attacher) namesHeldBy(ctx context.Context, claim *v1alpha1.IPAddressClaim) ([]string, error) {
	var names []string
	for _, entry := range claim.Status.Addresses {
		names = append(names, entry.Name)
	}
	pointing, err := addressesWith(ctx, r.client, byClaim, client.ObjectKeyFromObject(claim).String())
	for i := range pointing {
		if !slices.Contains(names, pointing[i].Name) && pointing[i].Status.AssociatedTo != nil {
			names = append(names, pointing[i].Name)
		}
	}
	return names, err
}

// usable needs the claim's listing, which shows the core's acceptance, only for a new
// attachment. A status that is wiped must not cost a Service its IP.
func usable(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	listed := slices.Contains(claim.Status.Addresses, v1alpha1.BoundAddress{Name: address.Name, Address: address.IP().String()})
	return address.Spec.ClaimRef != nil && address.Spec.ClaimRef.UID == claim.UID &&
		(listed || address.Status.AssociatedTo != nil && address.DeletionTimestamp == nil)
}
