package conformance_test

import (
	"context"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

// cloud is a provider that picks the IP of each reservation.
type cloud struct {
	mu           sync.Mutex
	issued       int
	reservations map[string]string
}

// reserve is idempotent by its id, as a provider's client token makes it.
func (c *cloud) reserve(id string, family v1alpha1.Family) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reservations[id] == "" {
		c.issued++
		c.reservations[id] = map[v1alpha1.Family]string{v1alpha1.FamilyIPv4: IPv4(c.issued), v1alpha1.FamilyIPv6: IPv6(c.issued)}[family]
	}
	return c.reservations[id]
}

func (c *cloud) Holds(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reservations[id] != ""
}

func (c *cloud) Lose(id string) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	ip := c.reservations[id]
	delete(c.reservations, id)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reservations[id] = ip
	}
}

// flaw is one way to get a driver wrong.
type flaw int

const (
	none flaw = iota
	servesAnyStamp
	ignoresThePolicy
	recyclesReleased
	leaksReservations
	sharesAnIP
	missesConflicts
)

const teardown = "example.com/teardown"

// cloudDriver is a small driver on the providerRef arm. It is its own load balancer, and
// starts each round from live lists, so a write that fails is simply tried again.
type cloudDriver struct {
	client.Client
	cloud *cloud
	flaw  flaw

	claims    v1alpha1.IPAddressClaimList
	addresses v1alpha1.IPAddressList
	services  corev1.ServiceList
}

func (d *cloudDriver) round(ctx context.Context) {
	if errors.Join(d.List(ctx, &d.addresses), d.List(ctx, &d.claims), d.List(ctx, &d.services)) != nil {
		return
	}
	for i := range d.claims.Items {
		d.provision(ctx, &d.claims.Items[i])
	}
	for i := range d.services.Items {
		d.balance(ctx, &d.services.Items[i])
	}
	for i := range d.addresses.Items {
		d.tend(ctx, &d.addresses.Items[i])
	}
}

func (d *cloudDriver) provision(ctx context.Context, claim *v1alpha1.IPAddressClaim) {
	stamp, class := claim.Annotations[v1alpha1.ProvisionerAnnotation], Class(claim.Status.ClassName).Obj
	if stamp == "" || stamp != Driver(Public) && d.flaw != servesAnyStamp || claim.Status.Phase != v1alpha1.ClaimPending ||
		claim.DeletionTimestamp != nil || claim.Spec.AddressName != "" || d.Get(ctx, client.ObjectKeyFromObject(class), class) != nil {
		return
	}
	for _, family := range claim.Spec.Family.Expand() {
		id := string(claim.UID) + string(family)
		address := Address(d.cloud.reserve(id, family)).Class(class.Name).BoundTo(claim).Finalizer(teardown).Obj
		address.Spec.Source = v1alpha1.AddressSource{ProviderRef: &v1alpha1.ProviderReference{ID: id}}
		if d.flaw != ignoresThePolicy {
			address.Spec.ReclaimPolicy = class.Spec.ReclaimPolicy
		}
		_ = d.Create(ctx, address)
	}
}

func names(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	ref := address.Spec.ClaimRef
	return ref != nil && address.DeletionTimestamp == nil && address.Status.Phase != v1alpha1.AddressReleased &&
		service.Namespace == ref.Namespace && service.Annotations[v1alpha1.ServiceClaimAnnotation] == ref.Name
}

func associated(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	to := address.Status.AssociatedTo
	return to != nil && to.Namespace == service.Namespace && to.Name == service.Name
}

// balance makes a Service show the IPs that are associated with it and still its due.
func (d *cloudDriver) balance(ctx context.Context, service *corev1.Service) {
	var ips []string
	for i := range d.addresses.Items {
		if address := &d.addresses.Items[i]; names(service, address) && (associated(service, address) || d.flaw == sharesAnIP) {
			ips = append(ips, address.Spec.Address)
		}
	}
	if service.Spec.LoadBalancerClass == nil && len(ips) != len(service.Status.LoadBalancer.Ingress) {
		_ = d.Status().Update(ctx, ServiceBuilder{Obj: service.DeepCopy()}.Showing(ips...).Obj)
	}
}

func (d *cloudDriver) tend(ctx context.Context, address *v1alpha1.IPAddress) {
	id, before := address.Spec.Source.ProviderRef.ID, address.DeepCopy()
	stolen := d.associate(address)
	switch phase := &address.Status.Phase; {
	case address.DeletionTimestamp != nil && before.Status.AssociatedTo == nil:
		if d.flaw != leaksReservations {
			d.cloud.Lose(id)
		}
		if controllerutil.RemoveFinalizer(address, teardown) {
			_ = d.Update(ctx, address)
		}
		return
	case *phase == v1alpha1.AddressReleased && d.flaw == recyclesReleased:
		address.Spec.ClaimRef = nil
		_ = d.Update(ctx, address)
		return
	case !d.cloud.Holds(id):
		*phase = v1alpha1.AddressLost
	case stolen && d.flaw != missesConflicts:
		*phase = v1alpha1.AddressConflict
	case *phase == v1alpha1.AddressLost || *phase == v1alpha1.AddressConflict:
		*phase = v1alpha1.AddressBound
	}
	if !equality.Semantic.DeepEqual(before, address) {
		_ = d.Status().Update(ctx, address)
	}
}

// associate sets associatedTo in memory, and reports whether a stranger shows the IP.
func (d *cloudDriver) associate(address *v1alpha1.IPAddress) (stolen bool) {
	var next *v1alpha1.AssociationReference
	for i := range d.services.Items {
		service := &d.services.Items[i]
		shows := slices.ContainsFunc(service.Status.LoadBalancer.Ingress, func(in corev1.LoadBalancerIngress) bool { return in.IP == address.Spec.Address })
		if associated(service, address) && (shows || names(service, address)) || next == nil && names(service, address) {
			next = &v1alpha1.AssociationReference{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
		}
		stolen = stolen || shows && service.Spec.LoadBalancerClass != nil
	}
	address.Status.AssociatedTo = next
	return stolen
}
