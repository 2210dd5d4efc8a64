package rangedriver

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// collisionRest is how long an IP is passed over after it proved taken, so that the cache can learn of it.
const collisionRest = 10 * time.Second

// provisioner creates the addresses that stamped claims lack.
type provisioner struct {
	*driver
	events herald
}

// outcome is what a pass over one family leaves to do.
type outcome struct {
	warning notice
	again   time.Duration
}

func (p *provisioner) reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	claim, err := get[v1alpha1.IPAddressClaim](ctx, p.client, key)
	if err != nil {
		return 0, err
	}
	var all outcome
	for _, family := range v1alpha1.FamilyDual.Expand() {
		one, failure := p.serve(ctx, need{key, family}, claim)
		all, err = outcome{cmp.Or(all.warning, one.warning), max(all.again, one.again)}, errors.Join(err, failure)
	}
	if err == nil || all.warning.reason != "" {
		p.events.warn(key, claim, all.warning)
	}
	return all.again, err
}

func (p *provisioner) serve(ctx context.Context, n need, claim *v1alpha1.IPAddressClaim) (outcome, error) {
	lacking, again, err := p.lacks(ctx, claim, n.family)
	if err != nil {
		return outcome{}, err
	}
	if !lacking {
		p.allocator.forget(n)
		return outcome{again: again}, nil
	}
	t := p.allocator.ask(n, claim)
	if !t.ip.IsValid() {
		return p.explainWait(ctx, t)
	}
	if t.sent == nil {
		// The core is about to bind a spare one. Ours would be surplus.
		spare, err := addressesWith(ctx, p.client, bySpare, t.class+"/"+string(n.family), client.Limit(1))
		if err != nil || len(spare) > 0 {
			p.allocator.forget(n)
			return outcome{again: soon}, err
		}
	}
	// An address cannot be taken back, so the cache's word is not enough.
	live, err := get[v1alpha1.IPAddressClaim](ctx, p.live, n.claim)
	if err != nil {
		return outcome{}, err
	}
	if !wants(live, n.family) || live.UID != claim.UID || live.Spec != claim.Spec || live.Status.ClassName != claim.Status.ClassName {
		return outcome{again: soon}, nil
	}
	return p.create(ctx, t)
}

// wants reports whether the core has given this driver a claim that lists no address of a family that it asks for.
func wants(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family) bool {
	return claim != nil && claim.DeletionTimestamp == nil && claim.Annotations[v1alpha1.ProvisionerAnnotation] == Provisioner &&
		claim.Status.ClassName != "" && cmp.Or(claim.Spec.ClassName, claim.Status.ClassName) == claim.Status.ClassName &&
		!meta.IsStatusConditionFalse(claim.Status.Conditions, v1alpha1.ConditionClassResolved) &&
		slices.Contains(claim.Spec.Family.Expand(), family) &&
		!slices.ContainsFunc(claim.Status.Addresses, func(entry v1alpha1.BoundAddress) bool {
			ip, _ := v1alpha1.ParseIP(entry.Address)
			return v1alpha1.FamilyOf(ip) == family
		})
}

// lacks is wants, less what is on its way and what only a named address may serve.
func (p *provisioner) lacks(ctx context.Context, claim *v1alpha1.IPAddressClaim, family v1alpha1.Family) (bool, time.Duration, error) {
	if !wants(claim, family) {
		return false, 0, nil
	}
	pointing, err := addressesWith(ctx, p.client, byClaim, client.ObjectKeyFromObject(claim).String())
	if err != nil || slices.ContainsFunc(pointing, func(a v1alpha1.IPAddress) bool {
		forClaim := a.Spec.ClaimRef.UID == claim.UID || a.Spec.ClaimRef.UID == "" && a.Spec.ClassName == claim.Status.ClassName
		return forClaim && a.Family() == family && (a.DeletionTimestamp == nil || slices.Contains(a.Finalizers, v1alpha1.AddressFinalizer))
	}) {
		return false, 0, err
	}
	switch {
	case claim.Spec.AddressName == "":
		return true, 0, nil
	case claim.Spec.Family != v1alpha1.FamilyDual:
		return false, 0, nil
	}
	asked, err := get[v1alpha1.IPAddress](ctx, p.client, named(claim.Spec.AddressName))
	if asked == nil {
		return false, collisionRest, err // The core may tell the claim of its arrival before our cache has it.
	}
	return asked.Family() == otherFamily(family), 0, nil
}

func (p *provisioner) explainWait(ctx context.Context, t ticket) (outcome, error) {
	class, err := get[v1alpha1.IPAddressClass](ctx, p.client, named(t.class))
	var warning notice
	switch {
	case class == nil:
	case class.DeletionTimestamp != nil:
		warning = noticeOf(ReasonProvisioningFailed, "Class %s is being deleted, and hands out no new IPs: name another class.", t.class)
	case p.allocator.isOpen(class):
		warning = noticeOf(ReasonRangeExhausted,
			"Class %s has no free %s address in its ranges. This claim is served as soon as one is freed or added.", t.class, t.family)
	case verdictOn(class) == metav1.ConditionFalse:
		warning = noticeOf(ReasonProvisioningFailed, "The driver has not accepted class %s: ask an admin to read its condition Accepted.", t.class)
	}
	return outcome{warning: warning}, err
}

func (p *provisioner) create(ctx context.Context, t ticket) (outcome, error) {
	address := t.sent
	if address == nil {
		class, err := get[v1alpha1.IPAddressClass](ctx, p.live, named(t.class))
		if err != nil {
			return outcome{}, err
		}
		if class == nil || editionOf(class) != t.edition || !p.allocator.isOpen(class) || p.allocator.contested(t.ip) {
			p.allocator.forget(t.need) // Since the ticket got its IP, that may have been excluded or come into use.
			return outcome{again: soon}, nil
		}
		address = newAddress(t, class)
		p.allocator.remember(address)
	}
	switch err := p.client.Create(ctx, address.DeepCopy()); {
	case err == nil:
		log.FromContext(ctx).Info("Provisioned an address", "address", address.Name)
		return outcome{again: collisionRest}, nil // In case the cache never sees it.
	case apierrors.IsAlreadyExists(err):
		return p.collide(ctx, t)
	case refused(err):
		if t.sent == nil {
			p.allocator.unsend(t)
		}
		return outcome{warning: noticeOf(ReasonProvisioningFailed, "The API server refuses the driver's address: ask an admin to read its log.")}, err
	default:
		return outcome{}, err
	}
}

// collide finds out whose object has the name: an earlier try's, or somebody else's.
func (p *provisioner) collide(ctx context.Context, t ticket) (outcome, error) {
	existing, err := get[v1alpha1.IPAddress](ctx, p.live, named(v1alpha1.ObjectName(t.ip)))
	if existing == nil || existing.IP() == t.ip && existing.Spec.ClaimRef != nil && existing.Spec.ClaimRef.UID == t.claimUID {
		return outcome{again: soon}, err
	}
	p.allocator.swap(nil, []netip.Addr{t.ip})
	time.AfterFunc(collisionRest, func() { p.allocator.swap([]netip.Addr{t.ip}, nil) })
	p.allocator.forget(t.need)
	return outcome{again: time.Millisecond}, nil
}

func newAddress(t ticket, class *v1alpha1.IPAddressClass) *v1alpha1.IPAddress {
	address := &v1alpha1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ObjectName(t.ip)},
		Spec: v1alpha1.IPAddressSpec{
			ClassName: class.Name, Address: t.ip.String(), ReclaimPolicy: class.Spec.ReclaimPolicy,
			Source:   v1alpha1.AddressSource{FromClass: &v1alpha1.FromClassSource{}},
			ClaimRef: &v1alpha1.ClaimReference{Namespace: t.claim.Namespace, Name: t.claim.Name, UID: t.claimUID},
		},
	}
	if parsed, err := parseParameters(class); err == nil && parsed.metalLB != nil {
		address.Finalizers = []string{Finalizer}
	}
	return address
}

// catchUp remembers what an earlier leader created and the cache still lacks.
func (p *provisioner) catchUp(ctx context.Context) error {
	var all v1alpha1.IPAddressList
	if err := p.live.List(ctx, &all); err != nil {
		return err
	}
	for _, address := range all.Items {
		ref := address.Spec.ClaimRef
		cached, err := get[v1alpha1.IPAddress](ctx, p.client, named(address.Name))
		if err != nil {
			return err
		}
		if ref == nil || ref.UID == "" || !address.IP().IsValid() || address.DeletionTimestamp != nil || cached != nil && cached.UID == address.UID {
			continue
		}
		claim, err := get[v1alpha1.IPAddressClaim](ctx, p.live, claimOf(&address))
		if err != nil {
			return err
		}
		if wants(claim, address.Family()) && claim.UID == ref.UID {
			p.allocator.remember(&v1alpha1.IPAddress{ObjectMeta: metav1.ObjectMeta{Name: address.Name, Finalizers: address.Finalizers}, Spec: address.Spec})
		}
	}
	return nil
}
