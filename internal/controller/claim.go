package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclaims,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclaims/status,verbs=update

type claimReconciler struct {
	*core
	events   *recorder
	setbacks setbacks
}

func newClaimReconciler(c *core, events *recorder) *claimReconciler {
	return &claimReconciler{core: c, events: events, setbacks: setbacks{byClaim: map[ledger.Key]setback{}}}
}

// claimPass is one pass over one claim. Where it finds that the facts have moved
// on, it just returns: the ledger has woken the claim again.
type claimPass struct {
	*claimReconciler
	key   ledger.Key
	began time.Time

	facts    binding.ClaimFacts
	holdings binding.Holdings
	// confirmed are the vanished addresses that were read live.
	confirmed sets.Set[string]
	// waitsFor are the families that the claim is in line for.
	waitsFor []v1alpha1.Family
	// tied is set if an earlier bind may still land.
	tied    bool
	setback setback
}

func (r *claimReconciler) reconcile(ctx context.Context, key ledger.Key) (time.Time, error) {
	defer lock(r.claimLocks, key.String())()
	p := &claimPass{claimReconciler: r, key: key, began: time.Now(), confirmed: sets.New[string](), setback: r.setbacks.of(r.claims.table.Get(key))}
	defer func() {
		r.setbacks.keep(key, p.setback)
		r.ledger.EndPass(key, p.holdings.Class.Name, p.waitsFor)
	}()

	// A bind that hangs must keep the claim neither from saying so nor from being deleted.
	unsettled := p.settleTies(ctx)
	switch err := cmp.Or(p.run(ctx), unsettled); {
	case err != nil:
		if refused(err) {
			p.warnRefused(err)
		}
		return time.Time{}, err
	case p.stalled():
		return p.setback.until, nil
	case p.setback.refusals == 0:
		r.events.clear(key)
	}
	return time.Time{}, nil
}

func (p *claimPass) run(ctx context.Context) error {
	if intent := p.ledger.Intent(p.key); intent != nil {
		if _, err := p.save(ctx, intent); err != nil {
			return err
		}
	}
	if !p.look() {
		return nil
	}
	if p.facts.Claim.DeletionTimestamp != nil {
		return p.reclaim(ctx)
	}
	claim, err := p.claims.patch(ctx, p.facts.Claim, func(claim *v1alpha1.IPAddressClaim) {
		controllerutil.AddFinalizer(claim, v1alpha1.ClaimFinalizer)
	})
	if err != nil {
		return err
	}
	for busy := true; busy; {
		if !p.look() || p.facts.Claim.ResourceVersion != claim.ResourceVersion {
			return nil
		}
		if busy, err = p.advance(ctx); err != nil {
			return err
		}
	}
	return p.report(ctx)
}

// look takes a fresh view from the ledger, and reports whether the claim exists.
func (p *claimPass) look() bool {
	if p.facts = p.ledger.ClaimFacts(p.key); p.facts.Claim == nil {
		return false
	}
	p.holdings = binding.Judge(p.facts)
	return true
}

// advance takes one step that must come before the status, and reports whether there was one.
func (p *claimPass) advance(ctx context.Context) (bool, error) {
	for _, entry := range p.holdings.Vanished {
		if !p.confirmed.Has(entry.Name) {
			p.confirmed.Insert(entry.Name)
			return true, p.addresses.refresh(ctx, ledger.Key{Name: entry.Name})
		}
	}
	if !p.stalled() {
		if tie := p.nextTie(); tie != nil {
			return true, p.bind(ctx, tie)
		}
	}
	// Left Released, it would keep its old release time if the claim went at once.
	for _, address := range p.holdings.Held {
		if address.Status.Phase == v1alpha1.AddressReleased && address.Spec.ClaimRef.UID != "" {
			_, err := p.addresses.updateStatus(ctx, address, func(address *v1alpha1.IPAddress) { binding.SetBound(address, time.Now()) })
			return true, err
		}
	}
	return false, nil
}

// report saves the status, and then the stamp.
func (p *claimPass) report(ctx context.Context) error {
	if p.stalled() {
		if !p.tied && !p.setback.lasting() {
			return nil
		}
		p.holdings = p.holdings.Stalled(p.facts.Claim, p.tied)
	}
	intent := &ledger.Intent{Claim: p.facts.Claim, Report: binding.Report(p.facts, p.holdings, time.Now())}
	if !p.ledger.Intend(intent, p.holdings.Listable(intent.Claim)) {
		return nil
	}
	claim, err := p.save(ctx, intent)
	if refused(err) {
		p.ledger.Abandon(intent)
	}
	// The stamp wakes the driver, which provisions whatever the status lacks.
	if err != nil || p.tied {
		return err
	}
	return p.stamp(ctx, claim)
}

func (p *claimPass) save(ctx context.Context, intent *ledger.Intent) (*v1alpha1.IPAddressClaim, error) {
	claim, err := p.claims.updateStatus(ctx, intent.Claim, func(claim *v1alpha1.IPAddressClaim) { claim.Status = intent.Report.Status })
	if landed(err) {
		for _, event := range intent.Report.Events {
			p.events.record(intent.Claim, event.Event, event.About)
		}
	}
	return claim, err
}

func (p *claimPass) warnRefused(refusal error) {
	if claim := p.claims.table.Get(p.key); claim != nil {
		p.events.warnOnce(claim, binding.Warning(v1alpha1.ReasonBindFailed,
			fmt.Sprintf("The API server refused a write for this claim, which will be tried again: %v", refusal)))
	}
}

func (p *claimPass) stamp(ctx context.Context, claim *v1alpha1.IPAddressClaim) error {
	provisioner := binding.Stamp(claim, p.holdings)
	_, err := p.claims.patch(ctx, claim, func(claim *v1alpha1.IPAddressClaim) {
		if provisioner == "" {
			delete(claim.Annotations, v1alpha1.ProvisionerAnnotation)
		} else {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.ProvisionerAnnotation, provisioner)
		}
	})
	return err
}
