package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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
		Use:   "assign ADDRESS [ADDRESS] claim/NAME",
		Short: "Give a Released or free address to a chosen claim",
		Long: `Give a Released or free address, or one of each family, to a chosen claim in any namespace, and end its hold.

One write does it, so no other claim can take the address in between. It is refused while a Service
of another namespace still has the IP, and if the claim would not accept the address.`,
		Example: `  kubectl ipaddr assign 203.0.113.7 claim/web -n shop
  kubectl ipaddr assign 203.0.113.7 2001:db8::7 claim/mail -n shop --create`,
		Args:              cobra.RangeArgs(2, 3),
		ValidArgsFunction: p.complete(addresses, claims),
	}, onNamed(claims, func(ctx context.Context, e *editor, key ledger.Key, args []string) error {
		return e.assign(ctx, args, key, create)
	}))
	command.Flags().BoolVar(&create, "create", false, "Create the claim if it is missing, such that it gets no other address meanwhile.")
	return command
}

func (e *editor) assign(ctx context.Context, arguments []string, key ledger.Key, create bool) error {
	s, err := e.survey(ctx, addresses, claims, classes, services, namespaces)
	if err != nil {
		return err
	}
	var given []*v1alpha1.IPAddress
	for _, argument := range arguments {
		address, err := s.address(argument)
		if err != nil {
			return err
		}
		given = append(given, address)
	}
	claim := s.Claims.Get(key)
	switch {
	case len(given) == 2 && given[0].Family() == given[1].Family():
		return fmt.Errorf("%s and %s are of one family, and a claim holds one address of each", nameOf(given[0]), nameOf(given[1]))
	case claim == nil && !create:
		return fmt.Errorf("there is no claim %s in namespace %s: add --create to make it", key.Name, key.Namespace)
	case claim == nil:
		claim = claimFor(key, given[0], len(given) == 2)
	case claim.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted", nameOf(claim))
	}
	for _, address := range given {
		if err := s.checkAssignable(address, claim); err != nil {
			return err
		}
	}
	// The claim comes first: the safety net would reclaim an address that points at none.
	if claim.UID == "" {
		if err := e.create(ctx, claim); err != nil {
			return err
		}
	}
	for _, address := range given {
		if err := edit(ctx, e, address, "assigned to "+nameOf(claim), func(a *v1alpha1.IPAddress) {
			a.Spec.ClaimRef = new(binding.RefTo(claim))
			delete(a.Annotations, v1alpha1.HeldAnnotation)
		}); err != nil {
			return err
		}
	}
	if claim.Spec.AddressName != onItsWay {
		return nil
	}
	return edit(ctx, e, claim, "told to accept them", func(c *v1alpha1.IPAddressClaim) { c.Spec.AddressName = "" })
}

// onItsWay is the addressName of a new Dual claim until both its addresses point at it. While the named address is missing, nothing binds.
const onItsWay = "being-assigned"

func claimFor(key ledger.Key, address *v1alpha1.IPAddress, dual bool) *v1alpha1.IPAddressClaim {
	claim := &v1alpha1.IPAddressClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec:       v1alpha1.IPAddressClaimSpec{ClassName: address.Spec.ClassName, Family: address.Family(), AddressName: address.Name},
	}
	if dual {
		claim.Spec.Family, claim.Spec.AddressName = v1alpha1.FamilyDual, onItsWay
	}
	return claim
}

func (s *snapshot) checkAssignable(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) error {
	if !binding.PointsAt(address, claim) {
		if err := cmp.Or(s.checkUnheld(address), s.checkNotShownElsewhere(address, claim.Namespace)); err != nil {
			return err
		}
	} else if s.whyRefused(address.Name) == "" {
		return nil
	}
	if claim.UID == "" || claim.Spec.AddressName == onItsWay {
		planned := claim.DeepCopy()
		planned.UID = cmp.Or(planned.UID, uuid.NewUUID())
		planned.Spec.AddressName = strings.TrimSuffix(planned.Spec.AddressName, onItsWay)
		s.Claims.Forget(ledger.KeyOf(claim))
		s.Claims.Observe(planned)
	}
	// By name alone, it has to pass the checks of class and family too.
	s.suppose(address, v1alpha1.ClaimReference{Namespace: claim.Namespace, Name: claim.Name})
	if why := s.whyRefused(address.Name); why != "" {
		return fmt.Errorf("%s would not accept %s: %s", nameOf(claim), nameOf(address), why)
	}
	return nil
}
