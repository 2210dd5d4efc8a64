package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

func (p *plugin) holdCommand() *cobra.Command {
	return p.forEachAddress(&cobra.Command{
		Use:   "hold ADDRESS...",
		Short: "Keep a Released address from returning to the pool",
		Long: `Quarantine a Released address: its class's release delay no longer returns it to the pool.
A Bound address can be held ahead of its release. ADDRESS is an IP or an object's name.`,
		Example: `  kubectl ipaddr hold 203.0.113.7`,
	}, hold)
}

func (p *plugin) unholdCommand() *cobra.Command {
	return p.forEachAddress(&cobra.Command{
		Use:     "unhold ADDRESS...",
		Short:   "End a hold",
		Long:    "End a hold. If the class's release delay has passed, the address returns to the pool at once.",
		Example: `  kubectl ipaddr unhold 203.0.113.7`,
	}, func(ctx context.Context, e *editor, s *snapshot, address *v1alpha1.IPAddress) error {
		class := s.class(address.Spec.ClassName)
		if address.Status.Phase == v1alpha1.AddressReleased && class != nil && class.Spec.ReleaseDelay != "" && address.Status.AssociatedTo == nil {
			if err := s.checkNotShownElsewhere(address, ""); err != nil {
				return err
			}
		}
		return edit(ctx, e, address, "no longer held", func(a *v1alpha1.IPAddress) { delete(a.Annotations, v1alpha1.HeldAnnotation) })
	})
}

func (p *plugin) recycleCommand() *cobra.Command {
	return p.forEachAddress(&cobra.Command{
		Use:     "recycle ADDRESS...",
		Short:   "Return a Released address to the pool",
		Long:    "Return to the pool an address that is Released, or that its claim refuses. Any claim can then have it.",
		Example: `  kubectl ipaddr recycle 203.0.113.7 2001:db8::7`,
	}, recycle)
}

// forEachAddress goes on after an address that is refused, as kubectl does.
func (p *plugin) forEachAddress(command *cobra.Command, do func(context.Context, *editor, *snapshot, *v1alpha1.IPAddress) error) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.MinimumNArgs(1), p.complete(addresses)
	return p.editing(command, func(ctx context.Context, e *editor, args []string) error {
		var s *snapshot
		var failures []error
		for _, argument := range args {
			attempts := 0
			err := persistently(func() (err error) {
				if attempts++; s == nil || attempts > 1 {
					if s, err = e.survey(ctx, addresses, claims, classes, services, namespaces); err != nil {
						return err
					}
				}
				address, err := s.address(argument)
				if err != nil {
					return err
				}
				return do(ctx, e, s, address)
			})
			if failures = append(failures, err); s == nil {
				break
			}
		}
		return errors.Join(failures...)
	})
}

func hold(ctx context.Context, e *editor, s *snapshot, address *v1alpha1.IPAddress) error {
	claim := s.claimOf(address)
	switch {
	case address.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted, which a hold does not stop", nameOf(address))
	case address.Spec.ClaimRef == nil:
		return fmt.Errorf("%s is in the pool, where a hold has no effect: delete it, or assign it to a claim of your own", nameOf(address))
	case address.Spec.ReclaimPolicy == v1alpha1.ReclaimDelete:
		return fmt.Errorf(`%s is deleted with its claim, held or not: first run kubectl patch %[1]s --type=merge -p '{"spec":{"reclaimPolicy":"Retain"}}'`,
			nameOf(address))
	case claim != nil && metav1.GetControllerOf(claim) != nil:
		return fmt.Errorf("%s is deleted with the owner of %s, held or not: %s", nameOf(address), nameOf(claim), howToKeep(claim))
	}
	return edit(ctx, e, address, "held", func(a *v1alpha1.IPAddress) {
		metav1.SetMetaDataAnnotation(&a.ObjectMeta, v1alpha1.HeldAnnotation, "true")
	})
}

func recycle(ctx context.Context, e *editor, s *snapshot, address *v1alpha1.IPAddress) error {
	if err := s.checkUnheld(address); err != nil {
		return err
	}
	switch err := s.checkNotShownElsewhere(address, ""); {
	case address.Spec.ClaimRef == nil:
	case binding.ExemptFromReleaseDelay(address):
		return fmt.Errorf("%s is on hold: first run kubectl ipaddr unhold %s", nameOf(address), address.Name)
	case address.Status.AssociatedTo != nil:
		e.note("%s is still announced, and joins the pool once its driver has detached it.", nameOf(address))
	case err != nil:
		return err
	}
	return edit(ctx, e, address, "recycled", func(a *v1alpha1.IPAddress) { a.Spec.ClaimRef = nil })
}

// checkUnheld refuses an address whose claimRef is not an admin's to change.
func (s *snapshot) checkUnheld(address *v1alpha1.IPAddress) error {
	claim, phase := s.claimOf(address), address.Status.Phase
	switch {
	case address.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted", nameOf(address))
	case claim != nil && claim.DeletionTimestamp == nil && s.whyRefused(address.Name) == "":
		return fmt.Errorf("%s is held by the live %s: delete that claim first", nameOf(address), nameOf(claim))
	case phase == v1alpha1.AddressConflict || phase == v1alpha1.AddressLost:
		return fmt.Errorf("its driver reports %s as %s: see kubectl describe %[1]s", nameOf(address), phase)
	case address.Spec.ClaimRef != nil && phase != v1alpha1.AddressReleased && phase != v1alpha1.AddressPending:
		return fmt.Errorf("%s has not been released yet: wait for the manager, or after a restore run kubectl ipaddr relink", nameOf(address))
	}
	return nil
}
