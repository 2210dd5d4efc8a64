package driver

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/keymutex"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// lockStripes is large enough that unrelated workers seldom share a lock.
const lockStripes = 4096

// serviceReconciler puts claims' IPs on Services, and takes them off (obligation 5).
//
// An address's associatedTo is a lock. It is set before the backend is asked for the IP, and
// cleared only once the IP is off. Only the reconcile of the Service that it names does either.
type serviceReconciler struct {
	*shared
	queue    *kube.Queue
	recorder *kube.Recorder
	// claimLocks keep two Services from each taking one address of a Dual claim.
	claimLocks  keymutex.KeyMutex
	attachCalls attachCalls
}

func newServiceReconciler(s *shared) *serviceReconciler {
	return &serviceReconciler{shared: s, queue: kube.NewQueue("attach"), recorder: s.newRecorder("Attach"), claimLocks: keymutex.NewHashed(lockStripes)}
}

// SetupWithManager wakes a Service when it changes, and when anything does that decides who gets its claim.
func (r *serviceReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if !r.attaches() {
		return nil
	}
	return ctrl.NewControllerManagedBy(mgr).Named("attach").
		For(&corev1.Service{}).
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(r.forRival)).
		Watches(&v1alpha1.IPAddressClaim{}, handler.EnqueueRequestsFromMapFunc(r.forClaim)).
		Watches(&v1alpha1.IPAddress{}, handler.EnqueueRequestsFromMapFunc(r.forAddress)).
		Watches(&v1alpha1.IPAddressClass{}, r.onOurClass(r.forClass)).
		WithOptions(r.queue.ControllerOptions(r.Workers)).
		Complete(r.adapt(r))
}

// Reconcile also runs for a Service that is gone, with which an address may still be associated.
func (r *serviceReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key := request.NamespacedName

	// The cache says whether there is anything to do.
	facts, err := r.gatherFacts(ctx, r.client, key)
	if err != nil {
		return ctrl.Result{}, err
	}
	if p := r.planFor(facts); !r.isDue(p) {
		r.warn(key, p.service, p.warning)
		return ctrl.Result{}, nil
	}

	p, left, err := r.carryOut(ctx, key, claimNamedBy(facts.service))
	if kube.IsRefused(err) && left.problem == nil {
		left.problem = Problemf(ReasonAttachFailed, "The API server refuses the driver's write: ask an admin to allow it (%v).", err)
	}
	if left.problem != nil && p.service != nil {
		r.warn(key, p.service, left.problem)
	} else if err == nil && left.retryAfter == 0 {
		r.warn(key, p.service, p.warning)
	}
	return ctrl.Result{RequeueAfter: left.retryAfter}, err
}

// warn keeps a Service's one warning up to date.
func (r *serviceReconciler) warn(key types.NamespacedName, service *corev1.Service, problem *Problem) {
	if problem == nil {
		r.recorder.ClearWarning(key)
		return
	}
	r.recorder.WarnOnce(service, problem.warning())
}

func (r *serviceReconciler) isDue(p plan) bool {
	return p.writes() || r.Attacher != nil && (len(p.detach) > 0 || r.attachCalls.isDue(p))
}

// carryOut decides again from the API server's objects, and takes the steps of that plan.
func (r *serviceReconciler) carryOut(ctx context.Context, key, claim types.NamespacedName) (plan, outcome, error) {
	// 1. Take the addresses for this Service.
	p, left, err := r.planAndAssociate(ctx, key, claim)
	if err != nil || left.retryAfter > 0 {
		return p, left, err
	}
	// 2. Ask the load balancer for the IPs, and for no others.
	if p.pin {
		if err := r.pin(ctx, p); err != nil {
			return p, outcome{}, err
		}
	}
	if r.Attacher != nil {
		if left, err := r.detachAtProvider(ctx, p); err != nil || left.retryAfter > 0 {
			return p, left, err
		}
	}
	// 3. Let go of the addresses whose IP is off.
	for _, address := range p.dissociate {
		if err := r.dissociate(ctx, p, address); err != nil {
			return p, outcome{}, err
		}
	}
	// 4. A provider gets the new IPs last, since its load balancer may have room for only one.
	if r.Attacher != nil {
		left, err = r.attachAtProvider(ctx, p)
	}
	return p, left, err
}

// planAndAssociate has the claim's lock, and so makes no call that may be slow.
func (r *serviceReconciler) planAndAssociate(ctx context.Context, key, claim types.NamespacedName) (plan, outcome, error) {
	if claim.Name != "" {
		r.claimLocks.LockKey(claim.String())
		defer func() { _ = r.claimLocks.UnlockKey(claim.String()) }() // A hashed mutex returns no error.
	}
	facts, err := r.gatherFacts(ctx, r.live, key)
	if err != nil {
		return plan{}, outcome{}, err
	}
	p := r.planFor(facts)
	if !r.isDue(p) || len(p.associate) > 0 && claimNamedBy(p.service) != claim {
		return p, outcome{retryAfter: cacheRetry}, nil // The cache may never see what made the difference.
	}
	if wait := r.drains.remaining(key.Namespace, p.newIPs()...); wait > 0 {
		return p, outcome{retryAfter: wait}, nil
	}
	for _, address := range p.associate {
		if r.lacksFinalizer(address) {
			if err := kube.Patch(ctx, r.client, address, func() { controllerutil.AddFinalizer(address, r.Finalizer()) }); err != nil {
				return p, outcome{}, err
			}
		}
		to := &v1alpha1.AssociationReference{Kind: "Service", Namespace: key.Namespace, Name: key.Name}
		if err := kube.PatchStatus(ctx, r.client, address, func() { address.Status.AssociatedTo = to }); err != nil {
			return p, outcome{}, err
		}
	}
	return p, outcome{}, nil
}

func (r *serviceReconciler) pin(ctx context.Context, p plan) error {
	if err := kube.Patch(ctx, r.client, p.service, func() { r.Pinner.Pin(p.service, p.attachment.Addresses) }); err != nil {
		return err
	}
	r.recordAttached(ctx, p)
	return nil
}

func (r *serviceReconciler) recordAttached(ctx context.Context, p plan) {
	for _, address := range p.attachment.Addresses {
		log.FromContext(ctx).Info("Attached an address", "address", address.Name)
		r.recorder.RecordAbout(p.service, address, events.Normal(ReasonAttached, fmt.Sprintf("Asked the load balancer for %s.", address.IP())))
	}
}

// dissociate leaves the address Bound.
func (r *serviceReconciler) dissociate(ctx context.Context, p plan, address *v1alpha1.IPAddress) error {
	r.drains.start(address.IP(), p.key.Namespace)
	if err := kube.PatchStatus(ctx, r.client, address, func() { address.Status.AssociatedTo = nil }); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Detached an address", "address", address.Name)
	if p.service != nil {
		r.recorder.RecordAbout(p.service, address, events.Normal(ReasonDetached, fmt.Sprintf("No longer has %s.", address.IP())))
	}
	return nil
}

// gatherFacts reads the Service, its claim and their addresses from the reader, and the rest from the cache.
func (r *serviceReconciler) gatherFacts(ctx context.Context, reader client.Reader, key types.NamespacedName) (serviceFacts, error) {
	service, err := kube.Get[corev1.Service](ctx, reader, key)
	if err != nil {
		return serviceFacts{}, err
	}
	f := serviceFacts{key: key, service: service}
	if f.claim, err = r.gatherClaimFacts(ctx, reader, claimNamedBy(service)); err != nil {
		return f, err
	}
	for _, address := range f.claim.addresses {
		if AssociatedService(address) == key && r.mayDetach(address, f.claim.class) {
			f.associated = append(f.associated, address)
		}
	}
	cached, err := listAddresses(ctx, r.client, byService, key.String())
	if err != nil {
		return f, err
	}
	for i := range cached {
		if slices.ContainsFunc(f.associated, func(known *v1alpha1.IPAddress) bool { return known.Name == cached[i].Name }) {
			continue
		}
		address, class, err := r.getOwnAddress(ctx, reader, cached[i].Name)
		if err != nil {
			return f, err
		}
		if AssociatedService(address) == key && r.mayDetach(address, class) {
			f.associated = append(f.associated, address)
		}
	}
	return f, nil
}

// mayDetach leaves out an association that is somebody else's, in a class that the driver only allocates for.
func (r *serviceReconciler) mayDetach(address *v1alpha1.IPAddress, class *v1alpha1.IPAddressClass) bool {
	return controllerutil.ContainsFinalizer(address, r.Finalizer()) || r.serves(class)
}

func (r *serviceReconciler) gatherClaimFacts(ctx context.Context, reader client.Reader, key types.NamespacedName) (claimFacts, error) {
	claim, err := kube.Get[v1alpha1.IPAddressClaim](ctx, reader, key)
	if claim == nil || claim.DeletionTimestamp != nil {
		return claimFacts{}, err
	}
	pointing, err := listAddresses(ctx, r.client, byClaim, key.String())
	if err != nil {
		return claimFacts{}, err
	}
	var names []string
	for _, entry := range claim.Status.Addresses {
		names = append(names, entry.Name)
	}
	for i := range pointing {
		if !slices.Contains(names, pointing[i].Name) && pointing[i].Status.AssociatedTo != nil {
			names = append(names, pointing[i].Name)
		}
	}

	f := claimFacts{claim: claim}
	for _, name := range names {
		address, class, err := r.getOwnAddress(ctx, reader, name)
		if err != nil {
			return f, err
		}
		if address == nil || !isAttachable(address, claim) {
			continue
		}
		showing, err := listServices(ctx, r.client, byIP, address.IP().String())
		if err != nil {
			return f, err
		}
		if len(f.addresses) == 0 {
			f.class = class
		}
		f.addresses = append(f.addresses, address)
		f.showing = append(f.showing, showing...)
	}
	// The line matters only while the claim is idle.
	if !slices.ContainsFunc(f.addresses, func(a *v1alpha1.IPAddress) bool { return a.Status.AssociatedTo != nil }) {
		f.naming, err = listServices(ctx, r.client, byClaim, key.String())
	}
	return f, err
}
