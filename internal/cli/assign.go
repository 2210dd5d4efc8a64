package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

func (p *plugin) assignCommand() *cobra.Command {
	var create bool
	command := p.editing(&cobra.Command{
		Use:   "assign ADDRESS claim/NAME",
		Short: "Give a Released or free address to a chosen claim",
		Long: `Give a Released or free address to a chosen claim, in any namespace, and end its hold.

One write does it, so no other claim can take the address in between. It is refused while a Service
of another namespace still has the IP, and if the claim would not accept the address.`,
		Example: `  kubectl ipaddr assign 203.0.113.7 claim/web -n shop
  kubectl ipaddr assign 203.0.113.7 claim/web -n shop --create`,
		Args: cobra.ExactArgs(2),
		ValidArgsFunction: func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return p.complete(addresses)(command, args, typed)
			}
			return p.complete(claims)(command, args, typed)
		},
	}, func(ctx context.Context, e *editor, args []string) error {
		key, err := p.key(claims, args[1])
		if err != nil {
			return err
		}
		return persistently(func() error { return e.assign(ctx, args[0], key, create) })
	})
	command.Flags().BoolVar(&create, "create", false, "Create the claim if it is missing. It asks for this address, so it gets no other meanwhile.")
	return command
}

func (e *editor) assign(ctx context.Context, argument string, key ledger.Key, create bool) error {
	s, err := e.survey(ctx, addresses, claims, classes, services, namespaces)
	if err != nil {
		return err
	}
	address, err := s.address(argument)
	if err != nil {
		return err
	}
	claim := s.Claims.Get(key)
	switch {
	case claim == nil && !create:
		return fmt.Errorf("there is no claim %s in namespace %s: add --create to make it", key.Name, key.Namespace)
	case claim == nil:
		claim = &v1alpha1.IPAddressClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Spec:       v1alpha1.IPAddressClaimSpec{ClassName: address.Spec.ClassName, Family: address.Family(), AddressName: address.Name},
		}
	case claim.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted", nameOf(claim))
	case binding.PointsAt(address, claim) && s.whyRefused(address.Name) == "":
		e.report(address, unchanged)
		return nil
	}
	if err := s.checkAssignable(address, claim); err != nil {
		return err
	}
	// The claim comes first: the safety net would reclaim an address that points at none.
	if claim.UID == "" {
		if err := e.create(ctx, claim); err != nil {
			return err
		}
	}
	return edit(ctx, e, address, "assigned to "+nameOf(claim), func(a *v1alpha1.IPAddress) {
		a.Spec.ClaimRef = new(binding.RefTo(claim))
		delete(a.Annotations, v1alpha1.HeldAnnotation)
	})
}

func (s *snapshot) checkAssignable(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) error {
	if err := s.checkUnheld(address); err != nil {
		return err
	}
	for _, service := range s.showing[address.IP()] {
		if service.Namespace != claim.Namespace {
			return fmt.Errorf("%s still shows %s, and would get the new holder's traffic: detach or delete it first", nameOf(service), address.IP())
		}
	}
	if claim.UID == "" {
		planned := claim.DeepCopy()
		planned.UID = uuid.NewUUID()
		s.Claims.Observe(planned)
	}
	// By name alone, it has to pass the checks of class and family too.
	s.suppose(address, v1alpha1.ClaimReference{Namespace: claim.Namespace, Name: claim.Name})
	if why := s.whyRefused(address.Name); why != "" {
		return fmt.Errorf("%s would not accept %s: %s", nameOf(claim), nameOf(address), why)
	}
	return nil
}
