package conformance_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

// flaw is one way to get a driver wrong.
type flaw int

const (
	noFlaw flaw = iota
	servesAnyStamp
	ignoresThePolicy
	recyclesReleased
	leaksReservations
	sharesAnIP
	missesConflicts
	remembersDeletedServices
	attachesOneFamily
	reprovisionsOnRestart
	detachesOnRestart
	abandonsTeardownOnRestart
	keysByProcess
	readsClassFromSpec
	ignoresClassResolved
	omitsUID
	misnamesAddresses
	substitutes
	skipsNamedDualClaims
	hurriesNamedDualClaims
	provisionsForEachEdit
	deletesReleased
	leavesIPOnService
	skipsDrain
)

const (
	teardownFinalizer = "example.com/teardown"
	drainTime         = time.Second
)

// behavior is what a spec chooses of the driver.
type behavior struct {
	flaw flaw
	// latency is how long the provider takes to reserve and to release.
	latency time.Duration
	// warmUp is how long the driver allocates nothing after a restart.
	warmUp time.Duration
	// hostname makes Services show a hostname and no IP, whether or not they are attached.
	hostname bool
}

// flawedDriver is a test double with planted flaws, and no model for a real driver. A value is one process.
// It is its own load balancer, and starts each round from live lists, so a write that fails is simply tried again.
type flawedDriver struct {
	client.Client
	behavior
	provider *fakeProvider
	restarts int
	started  time.Time
	// firstSeen says when this process first met each thing that takes time.
	firstSeen map[string]time.Time
	// lastAttached is by address.
	lastAttached map[string]attachment
	rounds       int

	claims    v1alpha1.IPAddressClaimList
	addresses v1alpha1.IPAddressList
	services  corev1.ServiceList
}

type attachment struct {
	namespace string
	at        time.Time
}

func (d *flawedDriver) round(ctx context.Context) {
	if errors.Join(d.List(ctx, &d.addresses), d.List(ctx, &d.claims), d.List(ctx, &d.services)) != nil {
		return
	}
	d.rounds++
	for i := range d.claims.Items {
		d.reconcileClaim(ctx, &d.claims.Items[i])
	}
	for i := range d.services.Items {
		d.reconcileService(ctx, &d.services.Items[i])
	}
	for i := range d.addresses.Items {
		d.reconcileAddress(ctx, &d.addresses.Items[i])
	}
}

func (d *flawedDriver) justRestarted() bool { return d.restarts > 0 && d.rounds == 1 }

// providerAnswered is false for the latency after it is first asked about an operation.
func (d *flawedDriver) providerAnswered(operation string) bool {
	if d.firstSeen[operation].IsZero() {
		d.firstSeen[operation] = time.Now()
	}
	return time.Since(d.firstSeen[operation]) >= d.latency
}

func (d *flawedDriver) serves(claim *v1alpha1.IPAddressClaim) bool {
	stamp := claim.Annotations[v1alpha1.ProvisionerAnnotation]
	switch {
	case stamp == "" || claim.DeletionTimestamp != nil:
		return false
	case stamp != Driver(Public) && d.flaw != servesAnyStamp:
		return false
	case meta.IsStatusConditionFalse(claim.Status.Conditions, v1alpha1.ConditionClassResolved) && d.flaw != ignoresClassResolved:
		return false
	}
	return d.restarts == 0 || time.Since(d.started) >= d.warmUp
}

// familiesToProvision leaves out what spec.addressName rules out.
func (d *flawedDriver) familiesToProvision(claim *v1alpha1.IPAddressClaim) []v1alpha1.Family {
	families, dual := claim.Spec.Family.Expand(), claim.Spec.Family == v1alpha1.FamilyDual
	if claim.Spec.AddressName == "" || d.flaw == substitutes && !dual {
		return families
	}
	if !dual || d.flaw == skipsNamedDualClaims {
		return nil
	}
	for _, address := range d.addresses.Items {
		if address.Name == claim.Spec.AddressName {
			return slices.DeleteFunc(families, func(family v1alpha1.Family) bool { return family == address.Family() })
		}
	}
	if d.flaw == hurriesNamedDualClaims && len(claim.Status.Addresses) == 0 {
		return []v1alpha1.Family{v1alpha1.FamilyIPv6}
	}
	return nil
}

func (d *flawedDriver) reconcileClaim(ctx context.Context, claim *v1alpha1.IPAddressClaim) {
	class := Class(claim.Status.ClassName).Obj
	if d.flaw == readsClassFromSpec {
		class.Name = cmp.Or(claim.Spec.ClassName, "no-default")
	}
	if !d.serves(claim) || d.Get(ctx, client.ObjectKeyFromObject(class), class) != nil {
		return
	}
	for _, family := range d.familiesToProvision(claim) {
		id := d.reservationID(claim, family)
		if d.hasAddress(claim, family, id) {
			continue
		}
		address := Address(d.provider.reserve(id, family)).Class(class.Name).BoundTo(claim).Finalizer(teardownFinalizer).Obj
		if !d.providerAnswered("reserve " + id) {
			continue
		}
		address.Spec.Source = v1alpha1.AddressSource{ProviderRef: &v1alpha1.ProviderReference{ID: id}}
		address.Spec.ReclaimPolicy = class.Spec.ReclaimPolicy
		switch d.flaw {
		case ignoresThePolicy:
			address.Spec.ReclaimPolicy = v1alpha1.ReclaimRetain
		case omitsUID:
			address.Spec.ClaimRef.UID = ""
		case misnamesAddresses:
			address.Name = "my-" + address.Name
		}
		_ = d.Create(ctx, address)
	}
}

func (d *flawedDriver) reservationID(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family) string {
	id := string(claim.UID) + string(family)
	switch d.flaw {
	case keysByProcess, reprovisionsOnRestart:
		return fmt.Sprint(id, d.restarts)
	case provisionsForEachEdit:
		return id + claim.Labels["edit"]
	}
	return id
}

func (d *flawedDriver) hasAddress(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family, id string) bool {
	return slices.ContainsFunc(d.addresses.Items, func(address v1alpha1.IPAddress) bool {
		if d.flaw == reprovisionsOnRestart || d.flaw == provisionsForEachEdit && claim.Labels["edit"] != "" {
			if address.Spec.Source.ProviderRef.ID != id && claim.Spec.AddressName == "" {
				return false
			}
		}
		ref := address.Spec.ClaimRef
		return ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name && address.Family() == family
	})
}

func (d *flawedDriver) reconcileAddress(ctx context.Context, address *v1alpha1.IPAddress) {
	id, before := address.Spec.Source.ProviderRef.ID, address.DeepCopy()
	address.Status.AssociatedTo = d.nextAssociation(before)
	switch phase := &address.Status.Phase; {
	case address.DeletionTimestamp != nil && before.Status.AssociatedTo == nil:
		d.tearDown(ctx, address)
		return
	case *phase == v1alpha1.AddressReleased && d.flaw == recyclesReleased && address.DeletionTimestamp == nil:
		address.Spec.ClaimRef = nil
		_ = d.Update(ctx, address)
		return
	case *phase == v1alpha1.AddressReleased && d.flaw == deletesReleased && before.Status.AssociatedTo == nil:
		_ = d.Delete(ctx, address, client.Preconditions{ResourceVersion: &address.ResourceVersion})
		return
	case !d.provider.Holds(id):
		*phase = v1alpha1.AddressLost
	case d.isStolen(address) && d.flaw != missesConflicts:
		*phase = v1alpha1.AddressConflict
	case *phase == v1alpha1.AddressLost || *phase == v1alpha1.AddressConflict:
		*phase = v1alpha1.AddressBound
	}
	if !equality.Semantic.DeepEqual(before, address) {
		_ = d.Status().Update(ctx, address)
	}
}

func (d *flawedDriver) tearDown(ctx context.Context, address *v1alpha1.IPAddress) {
	id := address.Spec.Source.ProviderRef.ID
	switch {
	case d.flaw == leaksReservations:
	case d.flaw == abandonsTeardownOnRestart && d.justRestarted():
	case d.providerAnswered("release " + id):
		d.provider.Lose(id)
	default:
		return
	}
	if controllerutil.RemoveFinalizer(address, teardownFinalizer) {
		_ = d.Update(ctx, address)
	}
}
