package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

const (
	// missedEventRetry is when to look again in case an expected event never comes.
	missedEventRetry = 10 * time.Second
	// teardownPatience is how long a claim waits for the last address of its new IP to go.
	teardownPatience = 10 * time.Second
)

// claimReconciler creates the addresses that stamped claims lack (obligations 1 and 2).
type claimReconciler struct {
	*shared
	queue    *kube.Queue
	recorder *kube.Recorder
}

func newClaimReconciler(s *shared) *claimReconciler {
	return &claimReconciler{shared: s, queue: kube.NewQueue("provision"), recorder: s.newRecorder("Provision")}
}

// SetupWithManager wakes a claim when it, an address that points at it, or its class changes.
func (r *claimReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("provision").
		For(&v1alpha1.IPAddressClaim{}).
		Watches(&v1alpha1.IPAddress{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, address client.Object) []ctrl.Request {
			return requestFor(claimOf(address.(*v1alpha1.IPAddress)))
		})).
		Watches(&v1alpha1.IPAddressClass{}, r.onOurClass(r.forClass), skipRecounts()).
		WithOptions(r.queue.ControllerOptions(r.Workers)).
		Complete(r.adapt(r))
}

func (r *claimReconciler) forClass(ctx context.Context, class string) []ctrl.Request {
	var claims v1alpha1.IPAddressClaimList
	_ = r.client.List(ctx, &claims, client.MatchingFields{byClass: class}, client.UnsafeDisableDeepCopy)
	return requestsFor(slices.DeleteFunc(claims.Items, func(claim v1alpha1.IPAddressClaim) bool { return claim.Status.Phase == v1alpha1.ClaimBound }))
}

// Reconcile serves each family of a claim. It also runs for a claim that is gone.
func (r *claimReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	claim, err := kube.Get[v1alpha1.IPAddressClaim](ctx, r.client, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	v4, v4Err := r.reconcileFamily(ctx, claimFamily{request.NamespacedName, v1alpha1.FamilyIPv4}, claim)
	v6, v6Err := r.reconcileFamily(ctx, claimFamily{request.NamespacedName, v1alpha1.FamilyIPv6}, claim)
	both, err := v4.and(v6), errors.Join(v4Err, v6Err)
	if claim != nil && both.problem != nil {
		r.recorder.WarnOnce(claim, both.problem.warning())
	} else if err == nil && both.retryAfter == 0 {
		r.recorder.ClearWarning(request.NamespacedName)
	}
	return ctrl.Result{RequeueAfter: both.retryAfter}, err
}

func (r *claimReconciler) reconcileFamily(ctx context.Context, of claimFamily, claim *v1alpha1.IPAddressClaim) (outcome, error) {
	lacks, retryAfter, err := r.lacks(ctx, claim, of.family)
	if err != nil {
		return outcome{}, err
	}
	a := r.allocations.get(of)
	if a != nil && (!lacks || !a.isFor(claim)) {
		// The claim may ask again, with the same key, before the provider shows the last call's effect.
		if wait := time.Until(a.notBefore); wait > 0 && a.sent == nil && claim != nil && claim.UID == a.claimUID {
			return outcome{retryAfter: wait}, nil
		}
		r.leaveWaitlist(a)
		r.allocations.end(a)
		a = nil
	}
	if !lacks {
		return outcome{retryAfter: retryAfter}, r.releaseUnused(ctx, of)
	}
	if a == nil {
		// A failure must not hold up the claim's next address. The release is tried again after that.
		if err := r.releaseUnused(ctx, of); err != nil {
			log.FromContext(ctx).Error(err, "Could not release an unused reservation")
		}
		// The leader before this one may have called Allocate with the same key.
		a = &allocation{claimFamily: of, claimUID: claim.UID, class: claim.Status.ClassName, notBefore: r.leaderSince.Add(r.ConsistencyDelay)}
		r.allocations.add(a)
	}
	if a.sent == nil {
		return r.provision(ctx, a, claim)
	}
	if unchanged, err := r.isUnchanged(ctx, r.live, claim, a.family); !unchanged {
		return outcome{retryAfter: cacheRetry}, err
	}
	return r.create(ctx, a, a.sent)
}

// lacks reports whether to provision an address for a family of the claim.
func (r *claimReconciler) lacks(ctx context.Context, claim *v1alpha1.IPAddressClaim, family v1alpha1.Family) (bool, time.Duration, error) {
	if !r.asksFor(claim, family) {
		return false, 0, nil
	}
	pointing, err := listAddresses(ctx, r.client, byClaim, client.ObjectKeyFromObject(claim).String())
	if err != nil || isOnItsWay(claim, family, pointing) {
		return false, 0, err
	}
	named, err := kube.Get[v1alpha1.IPAddress](ctx, r.client, clusterScoped(claim.Spec.AddressName))
	if named == nil && claim.Spec.AddressName != "" && claim.Spec.Family == v1alpha1.FamilyDual {
		return false, missedEventRetry, err // The core may tell the claim of its arrival before our cache has it.
	}
	return !wouldBeSubstitute(claim, family, named), 0, err
}

// provision gets an IP from the backend, and records it.
func (r *claimReconciler) provision(ctx context.Context, a *allocation, claim *v1alpha1.IPAddressClaim) (outcome, error) {
	// Wait for the class, and for this claim's turn. Both wake the claim.
	class, err := kube.Get[v1alpha1.IPAddressClass](ctx, r.client, clusterScoped(a.class))
	if !r.isOurs(class) {
		return outcome{}, err
	}
	request := Request{Key: a.key(), Cluster: r.cluster, Family: a.family, Claim: claim, Class: class}
	var notItsTurn error
	if r.Waitlist != nil {
		notItsTurn = r.Waitlist.Join(request)
	}
	if err := r.checkClass(class); err != nil {
		return outcome{problem: asProblem(err)}, nil
	}
	if notItsTurn != nil {
		return outcome{problem: asProblem(notItsTurn)}, nil
	}

	// The core is about to bind a free address, so ours would be surplus.
	free, err := hasFreeAddress(ctx, r.client, a.class, a.family)
	if err != nil || free {
		r.leaveWaitlist(a)
		return outcome{retryAfter: cacheRetry}, err
	}
	// Until the provider shows the last call's effect, another would reserve a second IP.
	if wait := time.Until(a.notBefore); wait > 0 {
		return outcome{retryAfter: wait}, nil
	}
	// An address cannot be taken back, so the cache's word on the claim and the class is not enough.
	if unchanged, err := r.isUnchanged(ctx, r.live, claim, a.family); !unchanged {
		return outcome{retryAfter: cacheRetry}, err
	}
	request.Class, err = kube.Get[v1alpha1.IPAddressClass](ctx, r.live, clusterScoped(a.class))
	if r.checkClass(request.Class) != nil {
		return outcome{retryAfter: cacheRetry}, err
	}

	if err := r.allocate(ctx, a, request); err != nil {
		return outcomeOf(err, Problemf(ReasonProvisioningFailed,
			"The driver could not get an %s address, and keeps trying: ask an admin to read its log.", a.family))
	}
	// The call may have taken long.
	if unchanged, err := r.isUnchanged(ctx, r.client, claim, a.family); !unchanged {
		return outcome{retryAfter: cacheRetry}, err
	}
	return r.create(ctx, a, r.newAddress(a, request.Class))
}

// isUnchanged reads the claim again, and reports whether it still asks for the same address.
func (r *claimReconciler) isUnchanged(ctx context.Context, from client.Reader, seen *v1alpha1.IPAddressClaim, family v1alpha1.Family) (bool, error) {
	claim, err := kube.Get[v1alpha1.IPAddressClaim](ctx, from, client.ObjectKeyFromObject(seen))
	return r.asksFor(claim, family) && claim.UID == seen.UID && claim.Spec == seen.Spec && claim.Status.ClassName == seen.Status.ClassName, err
}

func (r *claimReconciler) allocate(ctx context.Context, a *allocation, request Request) error {
	began := time.Now()
	var reservation Reservation
	err := r.calls.do("Allocate", func() (err error) {
		reservation, err = r.Provisioner.Allocate(ctx, request)
		return err
	})
	if asProblem(err) == nil && !isThrottled(err) {
		a.notBefore = time.Now().Add(r.ConsistencyDelay)
	}
	if err != nil {
		return err
	}
	reservation.IP = reservation.IP.Unmap()
	if v1alpha1.FamilyOf(reservation.IP) != a.family || reservation.IP.Zone() != "" {
		return fmt.Errorf("the Provisioner was asked for an %s address, and returned %q", a.family, reservation.IP)
	}
	reservation.Key = request.Key
	a.reservation, a.calledAt = reservation, began
	return nil
}

// create sends an address. Its name comes from its IP, so the API server refuses a second record of that IP.
func (r *claimReconciler) create(ctx context.Context, a *allocation, address *v1alpha1.IPAddress) (outcome, error) {
	// A repeated Allocate can return an IP that an admin has since given to another claim.
	recording, err := listAddresses(ctx, r.client, byIP, address.IP().String())
	if err != nil {
		return outcome{}, err
	}
	if len(recording) > 0 {
		return r.collide(ctx, a, &recording[0])
	}
	// Without an ID it was free only because its address is not restored yet. A provider's reservation has to be recorded.
	if a.reservation.ID == "" && a.sent == nil {
		awaited, err := isAwaited(ctx, r.client, address.IP())
		if err != nil {
			return outcome{}, err
		}
		if awaited {
			log.FromContext(ctx).Info("Skipping an IP that a restored claim waits for", "ip", a.reservation.IP)
			return r.skip(a), nil
		}
	}
	// It can also return one whose address is gone by now, and which is given back.
	if r.releases.outdates(a.reservation.ID, a.calledAt) {
		a.reservation, a.sent = Reservation{}, nil
		return outcome{retryAfter: cacheRetry}, nil
	}

	sentBefore := a.sent
	a.sent = address
	err = r.client.Create(ctx, address.DeepCopy())
	switch {
	case err == nil:
		log.FromContext(ctx).Info("Provisioned an address", "address", address.Name)
		return outcome{retryAfter: missedEventRetry}, nil
	case kube.IsRefused(err):
		a.sent = sentBefore
		return outcome{problem: Problemf(ReasonProvisioningFailed, "The API server refuses the driver's address: ask an admin to read its log.")}, err
	case !apierrors.IsAlreadyExists(err):
		return outcome{}, err
	}
	existing, err := kube.Get[v1alpha1.IPAddress](ctx, r.live, clusterScoped(address.Name))
	if existing == nil {
		return outcome{retryAfter: cacheRetry}, err
	}
	return r.collide(ctx, a, existing)
}

// collide deals with an address that has the IP or its name already.
func (r *claimReconciler) collide(ctx context.Context, a *allocation, existing *v1alpha1.IPAddress) (outcome, error) {
	ref := existing.Spec.ClaimRef
	if ref != nil && ref.UID == a.claimUID && existing.IP() == a.reservation.IP {
		// An earlier try made it, or it is the claim's last address and about to go.
		return outcome{retryAfter: missedEventRetry}, nil
	}
	if a.reservation.ID != "" && isGoingAway(existing) {
		// The provider has given the IP out again, and its last address is about to go, unless something holds it.
		a.collidedAt = cmp.Or(a.collidedAt, time.Now())
		if time.Since(a.collidedAt) < teardownPatience {
			return outcome{retryAfter: backendRetry}, nil
		}
	}
	log.FromContext(ctx).Info("Skipping an IP that another address records", "ip", a.reservation.IP, "address", existing.Name)
	return r.skip(a), nil
}

// skip neither uses nor releases an IP that is somebody else's, and goes on with the next key.
func (r *claimReconciler) skip(a *allocation) outcome {
	if r.Waitlist != nil {
		r.Waitlist.Skip(a.reservation.IP)
	}
	r.leaveWaitlist(a)
	a.skipped++
	a.reservation, a.sent, a.collidedAt = Reservation{}, nil, time.Time{}
	// The wait grows, in case a Provisioner returns that IP for every key.
	return outcome{retryAfter: min(time.Duration(a.skipped)*kube.MinBackoff, kube.MaxBackoff)}
}

// releaseUnused gives back the reservations that no address came to record.
func (r *claimReconciler) releaseUnused(ctx context.Context, of claimFamily) error {
	for _, reservation := range r.allocations.unusedOf(of) {
		recorded, err := r.isRecorded(ctx, reservation)
		if err == nil && !recorded {
			err = r.release(ctx, reservation)
		}
		if err != nil {
			return err
		}
		r.allocations.dropUnused(of, reservation)
	}
	return nil
}

func (r *claimReconciler) leaveWaitlist(a *allocation) {
	if r.Waitlist != nil {
		r.Waitlist.Leave(a.key())
	}
}
