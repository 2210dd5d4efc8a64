package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// nextTie returns the next bind to send, if there is one to be had.
func (p *claimPass) nextTie() *ledger.Tie {
	claim, wants := p.facts.Claim, binding.Wanted(p.facts, p.holdings)
	for _, address := range wants.Addresses {
		if tie := p.ledger.Tie(claim, address); tie != nil {
			return tie
		}
	}
	p.waitsFor = slices.DeleteFunc(p.waitsFor, func(family v1alpha1.Family) bool { return !slices.Contains(wants.Families, family) })
	for _, family := range wants.Families {
		if tie := p.ledger.Reserve(claim, p.holdings.Class.Name, family, p.setback.shunned()); tie != nil {
			return tie
		}
		p.waitsFor = append(p.waitsFor, family)
	}
	return nil
}

// bind makes the first attempt at a tie.
func (p *claimPass) bind(ctx context.Context, tie *ledger.Tie) error {
	err := p.send(ctx, tie)
	if refused(err) {
		p.ledger.Untie(tie)
		p.noteRefusal(ctx, tie, err)
		return nil
	}
	return err
}

// settleTies sends again the binds that got no clear answer, and returns an error while any is left.
func (p *claimPass) settleTies(ctx context.Context) error {
	var err error
	for _, tie := range p.ledger.Ties(p.key) {
		if err = p.send(ctx, tie); !refused(err) {
			continue
		}
		// That says nothing of the first attempt. Any new version of the address rules it out.
		p.noteRefusal(ctx, tie, err)
		if _, err := p.addresses.updateStatus(ctx, tie.Address, func(a *v1alpha1.IPAddress) { binding.CancelBind(a, time.Now()) }); err != nil {
			log.FromContext(ctx).V(1).Info("Could not cancel a bind", "error", err)
		}
	}
	if p.tied = len(p.ledger.Ties(p.key)) > 0; !p.tied {
		return nil
	}
	return err
}

func (p *claimPass) send(ctx context.Context, tie *ledger.Tie) error {
	bound, err := p.addresses.patch(ctx, tie.Address, func(address *v1alpha1.IPAddress) { address.Spec.ClaimRef = new(tie.Ref) })
	if err != nil {
		return fmt.Errorf("binding %s: %w", tie.Address.Name, err)
	}
	p.setback = setback{}
	log.FromContext(ctx).Info("Bound an address", "address", bound.Name, "ip", bound.Spec.Address)
	p.events.record(bound, binding.BoundWhileAssociated(bound), nil)
	return nil
}

func (p *claimPass) noteRefusal(ctx context.Context, tie *ledger.Tie, refusal error) {
	log.FromContext(ctx).Error(refusal, "The API server refused a bind")
	p.setback = p.setback.after(tie, time.Now())
	p.warnRefused(refusal)
}

// stalled reports whether the claim must try no further bind for now.
func (p *claimPass) stalled() bool { return p.tied || p.began.Before(p.setback.until) }
