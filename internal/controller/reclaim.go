package controller

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

// reclaim disposes of a terminating claim's addresses, and lets the claim go.
func (p *claimPass) reclaim(ctx context.Context) error {
	seen := p.facts.Claim
	// An address that the cache misses would escape the owner exception.
	if metav1.GetControllerOfNoCopy(seen) != nil && controllerutil.ContainsFinalizer(seen, v1alpha1.ClaimFinalizer) &&
		len(binding.Unbound(seen, p.holdings.Held)) > 0 {
		if err := p.listLive(ctx); err != nil {
			return err
		}
	}
	for ownerConfirmed := false; p.look() && p.facts.Claim.ResourceVersion == seen.ResourceVersion; {
		disposals := binding.Reclaim(seen, p.holdings)
		if len(disposals) == 0 {
			_, err := p.claims.patch(ctx, seen, func(claim *v1alpha1.IPAddressClaim) {
				controllerutil.RemoveFinalizer(claim, v1alpha1.ClaimFinalizer)
			})
			return err
		}
		// The owner may have been removed a moment ago, to keep this very address.
		if disposals[0].Override && !ownerConfirmed {
			if err := p.claims.refresh(ctx, p.key); err != nil {
				return err
			}
			ownerConfirmed = true
			continue
		}
		if err := p.dispose(ctx, disposals[0]); err != nil {
			return fmt.Errorf("reclaiming %s: %w", disposals[0].Address.Name, err)
		}
	}
	return nil
}

// listLive tells the ledger of every address that points at the claim.
func (p *claimPass) listLive(ctx context.Context) error {
	var list v1alpha1.IPAddressList
	if err := p.live.List(ctx, &list, client.MatchingFields{
		v1alpha1.AddressClaimNamespaceField: p.key.Namespace, v1alpha1.AddressClaimNameField: p.key.Name,
	}); err != nil {
		return fmt.Errorf("listing the claim's addresses: %w", err)
	}
	for i := range list.Items {
		if !p.addresses.learn(&list.Items[i]) {
			return errCacheBehind
		}
	}
	return nil
}

func (p *claimPass) dispose(ctx context.Context, disposal binding.Disposal) error {
	claim, address := p.facts.Claim, disposal.Address
	cause, outcome := causeClaimDeleted, outcomeReleased
	var err error
	if disposal.Delete {
		outcome = outcomeDeleted
		err = p.addresses.delete(ctx, address)
	} else {
		// The UID comes first, so that no later claim of this name collects the address.
		address, err = p.addresses.patch(ctx, address, func(address *v1alpha1.IPAddress) { address.Spec.ClaimRef.UID = claim.UID })
		if err != nil {
			return err
		}
		_, err = p.addresses.updateStatus(ctx, address, func(address *v1alpha1.IPAddress) { binding.SetReleased(address, time.Now()) })
	}
	if landed(err) {
		log.FromContext(ctx).Info("Reclaimed an address", "address", address.Name, "ip", address.Spec.Address, "deleted", disposal.Delete)
		p.events.record(claim, disposal.Event, address)
		if disposal.Override {
			// The claim's events go with its namespace, and admins look at addresses.
			p.events.record(address, binding.Warning(v1alpha1.ReasonReclaimPolicyOverridden, disposal.Event.Note), nil)
			cause = causeOwnerException
		}
		p.activity.reclaims.WithLabelValues(cause, outcome).Inc()
	}
	return err
}
