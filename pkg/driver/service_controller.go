package driver

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/keymutex"
	ctrl "sigs.k8s.io/controller-runtime"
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
// cleared only once the IP is off. Only the reconcile of the Service that it names does either,
// or passes it to another Service that shares the IP.
type serviceReconciler struct {
	*shared
	queue    *kube.Queue
	recorder *kube.Recorder
	// claimLocks keep two Services from each taking one address of a Dual claim, and one from joining a share that is just ending.
	claimLocks                   keymutex.KeyMutex
	attachCalls                  attachCalls
	pinRewrites, ingressRewrites kube.Rewrites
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
		Watches(&v1alpha1.IPAddressClass{}, r.onOurClass(r.forClass), skipRecounts()).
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
		if len(p.attachment.Addresses) == 0 {
			r.pinRewrites.Forget(key)
			r.ingressRewrites.Forget(key)
		}
		r.warn(key, p.service, p.warning)
		return ctrl.Result{RequeueAfter: p.retryAfter}, nil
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
	// 1. Take the addresses for this Service, and ask the load balancer for their IPs and no others.
	p, left, err := r.planAndAssociate(ctx, key, claim)
	if err != nil || left.retryAfter > 0 {
		return p, left, err
	}
	if r.Attacher != nil {
		if left, err := r.detachAtProvider(ctx, p); err != nil || left.retryAfter > 0 {
			return p, left, err
		}
	}
	// 2. Let go of the addresses whose IP is off.
	for _, address := range p.dissociate {
		if err := r.dissociate(ctx, p, address); err != nil {
			return p, outcome{}, err
		}
	}
	// 3. A provider gets the new IPs last, since its load balancer may have room for only one.
	if r.Attacher != nil {
		left, err = r.attachAtProvider(ctx, p)
	}
	return p, left, err
}

func (r *serviceReconciler) lock(claim types.NamespacedName) (unlock func()) {
	if claim.Name == "" {
		return func() {}
	}
	r.claimLocks.LockKey(claim.String())
	return func() { _ = r.claimLocks.UnlockKey(claim.String()) } // A hashed mutex returns no error.
}

// planAndAssociate has the claim's lock, and so makes no call to a provider, which may be slow.
func (r *serviceReconciler) planAndAssociate(ctx context.Context, key, claim types.NamespacedName) (plan, outcome, error) {
	defer r.lock(claim)()
	facts, err := r.gatherFacts(ctx, r.live, key)
	if err != nil {
		return plan{}, outcome{}, err
	}
	p := r.planFor(facts)
	if !r.isDue(p) || len(p.attachment.Addresses) > 0 && claimNamedBy(p.service) != claim {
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
		if address.Status.AssociatedTo == nil {
			if err := r.setAssociation(ctx, address, p.service); err != nil {
				return p, outcome{}, err
			}
		}
	}
	return p, outcome{}, r.writeService(ctx, p)
}

// setAssociation clears it for nil.
func (r *serviceReconciler) setAssociation(ctx context.Context, address *v1alpha1.IPAddress, service *corev1.Service) error {
	return kube.PatchStatus(ctx, r.client, address, func() {
		address.Status.AssociatedTo = nil
		if service != nil {
			address.Status.AssociatedTo = &v1alpha1.AssociationReference{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
		}
	})
}

func (r *serviceReconciler) recordAttached(ctx context.Context, p plan) {
	for _, address := range p.attachment.Addresses {
		log.FromContext(ctx).Info("Attached an address", "address", address.Name)
		r.recorder.RecordAbout(p.service, address, events.Normal(ReasonAttached, fmt.Sprintf("Asked the load balancer for %s.", address.IP())))
	}
}

// dissociate leaves the address Bound, and associated with another Service if one shares its IP.
func (r *serviceReconciler) dissociate(ctx context.Context, p plan, address *v1alpha1.IPAddress) error {
	defer r.lock(claimOf(address))()
	successor, err := r.findSuccessor(ctx, address, p.key)
	if err != nil {
		return err
	}
	r.drains.start(address.IP(), p.key.Namespace)
	if err := r.setAssociation(ctx, address, successor); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Detached an address", "address", address.Name)
	if p.service != nil {
		r.recorder.RecordAbout(p.service, address, events.Normal(ReasonDetached, fmt.Sprintf("No longer has %s.", address.IP())))
	}
	return nil
}
