package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclaims,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=local.sdn.cozystack.io,resources=ipaddressclaims/status,verbs=patch

type claimReconciler struct {
	*core
	events *recorder
}

// claimPass is one pass over one claim. Where it finds that the facts have moved
// on, it just returns: the ledger has woken the claim again.
type claimPass struct {
	*claimReconciler
	key ledger.Key

	facts    binding.ClaimFacts
	holdings binding.Holdings
	// confirmed are the vanished addresses that were read live.
	confirmed sets.Set[string]
	// waitsFor are the families that the claim is in line for.
	waitsFor []v1alpha1.Family
}

func (r *claimReconciler) reconcile(ctx context.Context, key ledger.Key) (time.Time, error) {
	defer lock(r.claimLocks, key.String())()
	p := &claimPass{claimReconciler: r, key: key, confirmed: sets.New[string]()}
	defer func() { r.ledger.EndPass(key, p.holdings.Class.Name, p.waitsFor) }()

	err := p.run(ctx)
	if err == nil {
		r.events.clear(key)
	} else if refused(err) && p.facts.Claim != nil {
		r.events.warnOnce(p.facts.Claim, binding.Warning(v1alpha1.ReasonBindFailed,
			fmt.Sprintf("The API server refused a write for this claim, which will be tried again: %v", err)))
	}
	return time.Time{}, err
}

func (p *claimPass) run(ctx context.Context) error {
	if err := p.settleEarlierWrites(ctx); err != nil {
		return err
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
	if !p.ledger.Intend(claim, p.holdings.Listable(claim)) {
		return nil
	}
	if claim, err = p.report(ctx); err != nil {
		return err
	}
	// Last, since the stamp wakes the driver, which provisions whatever the status lacks.
	return p.stamp(ctx, claim)
}

// look takes a fresh view from the ledger, and reports whether the claim exists.
func (p *claimPass) look() bool {
	if p.facts = p.ledger.ClaimFacts(p.key); p.facts.Claim == nil {
		return false
	}
	p.holdings = binding.Judge(p.facts)
	return true
}

// settleEarlierWrites finds out what became of writes that got no clear answer.
func (p *claimPass) settleEarlierWrites(ctx context.Context) error {
	for _, tie := range p.ledger.Ties(p.key) {
		// A refusal now would say nothing of the first attempt, so the tie stays.
		if err := p.send(ctx, tie); err != nil {
			return err
		}
	}
	if p.ledger.Intending(p.key) {
		return p.claims.refresh(ctx, p.key)
	}
	return nil
}

// advance takes one step that must come before the status, and reports whether there was one.
func (p *claimPass) advance(ctx context.Context) (bool, error) {
	for _, entry := range p.holdings.Vanished {
		if !p.confirmed.Has(entry.Name) {
			p.confirmed.Insert(entry.Name)
			return true, p.addresses.refresh(ctx, ledger.Key{Name: entry.Name})
		}
	}
	if tie := p.nextTie(); tie != nil {
		err := p.send(ctx, tie)
		if refused(err) {
			p.ledger.Untie(tie)
		}
		return true, err
	}
	// Left Released, it would keep its old release time if the claim went at once.
	for _, address := range p.holdings.Held {
		if address.Status.Phase == v1alpha1.AddressReleased && address.Spec.ClaimRef.UID != "" {
			_, err := p.addresses.patchStatus(ctx, address, func(address *v1alpha1.IPAddress) { binding.SetBound(address, time.Now()) })
			return true, err
		}
	}
	return false, nil
}

func (p *claimPass) nextTie() *ledger.Tie {
	claim, wants := p.facts.Claim, binding.Wanted(p.facts, p.holdings)
	for _, address := range wants.Addresses {
		if tie := p.ledger.Tie(claim, address); tie != nil {
			return tie
		}
	}
	p.waitsFor = slices.DeleteFunc(p.waitsFor, func(family v1alpha1.Family) bool { return !slices.Contains(wants.Families, family) })
	for _, family := range wants.Families {
		if tie := p.ledger.Reserve(claim, p.holdings.Class.Name, family); tie != nil {
			return tie
		}
		p.waitsFor = append(p.waitsFor, family)
	}
	return nil
}

func (p *claimPass) send(ctx context.Context, tie *ledger.Tie) error {
	bound, err := p.addresses.patch(ctx, tie.Address, func(address *v1alpha1.IPAddress) { address.Spec.ClaimRef = new(tie.Ref) })
	if err != nil {
		return fmt.Errorf("binding %s: %w", tie.Address.Name, err)
	}
	log.FromContext(ctx).Info("Bound an address", "address", bound.Name, "ip", bound.Spec.Address)
	p.events.record(bound, binding.BoundWhileAssociated(bound), nil)
	return nil
}

func (p *claimPass) report(ctx context.Context) (*v1alpha1.IPAddressClaim, error) {
	report := binding.Report(p.facts, p.holdings, time.Now())
	claim, err := p.claims.patchStatus(ctx, p.facts.Claim, func(claim *v1alpha1.IPAddressClaim) { claim.Status = report.Status })
	if mayHaveLanded(err) {
		for _, event := range report.Events {
			p.events.record(p.facts.Claim, event.Event, event.About)
		}
	}
	return claim, err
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
