package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func (s *suite) createClaim(ctx context.Context, namespace string, spec v1alpha1.IPAddressClaimSpec) (*v1alpha1.IPAddressClaim, error) {
	claim := &v1alpha1.IPAddressClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "claim-"}, Spec: spec}
	return claim, s.client.Create(ctx, claim)
}

// claimSpec asks for any address of the driver's class.
func (s *suite) claimSpec(family v1alpha1.Family) v1alpha1.IPAddressClaimSpec {
	return v1alpha1.IPAddressClaimSpec{ClassName: s.Class, Family: cmp.Or(family, s.Family)}
}

// namingSpec asks for one address of the driver's class by name.
func (s *suite) namingSpec(family v1alpha1.Family, addressName string) v1alpha1.IPAddressClaimSpec {
	spec := s.claimSpec(family)
	spec.AddressName = addressName
	return spec
}

// widestFamily is Dual if the driver claims to serve it.
func (s *suite) widestFamily() v1alpha1.Family {
	if s.hasFeature(DualStack) {
		return v1alpha1.FamilyDual
	}
	return s.Family
}

func (s *suite) createStampedClaim(ctx context.Context, spec v1alpha1.IPAddressClaimSpec) (*v1alpha1.IPAddressClaim, error) {
	claim, err := s.createClaim(ctx, s.namespace, spec)
	if err != nil {
		return nil, err
	}
	return claim, s.await(ctx, "the core to stamp a claim", func() bool { return claim.Annotations[v1alpha1.ProvisionerAnnotation] != "" }, claim)
}

// binding is a Bound claim and its addresses.
type binding struct {
	claim     *v1alpha1.IPAddressClaim
	addresses []*v1alpha1.IPAddress
}

func (s *suite) bind(ctx context.Context, family v1alpha1.Family) (binding, error) {
	claim, err := s.createClaim(ctx, s.namespace, s.claimSpec(family))
	if err != nil {
		return binding{}, err
	}
	return s.awaitBound(ctx, claim)
}

func (s *suite) awaitBound(ctx context.Context, claim *v1alpha1.IPAddressClaim) (binding, error) {
	b := binding{claim: claim}
	if err := s.await(ctx, "a claim to be Bound", func() bool { return claim.Status.Phase == v1alpha1.ClaimBound }, claim); err != nil {
		if bound := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionBound); bound != nil {
			err = fmt.Errorf("%w; it says: %s", err, bound.Message)
		}
		return b, err
	}
	for _, entry := range claim.Status.Addresses {
		address := &v1alpha1.IPAddress{ObjectMeta: metav1.ObjectMeta{Name: entry.Name}}
		b.addresses = append(b.addresses, address)
		if err := s.awaitPhase(ctx, address, v1alpha1.AddressBound); err != nil {
			return b, err
		}
	}
	if len(b.addresses) == 0 {
		return b, errors.New("a claim is Bound and lists no address")
	}
	return b, nil
}

// requireBound is bind for a check that is about something else.
func (s *suite) requireBound(ctx context.Context, family v1alpha1.Family) (binding, error) {
	b, err := s.bind(ctx, family)
	if err != nil {
		return b, blocked("it needs a Bound claim: " + err.Error())
	}
	return b, nil
}

// createdAddresses returns a binding's addresses as the driver created them, and any others that it made for the claim.
func (s *suite) createdAddresses(ctx context.Context, b binding) ([]*v1alpha1.IPAddress, error) {
	err := s.await(ctx, "the watch on addresses", func() bool { return len(s.history.createdFor(b.claim)) >= len(b.addresses) })
	return s.history.createdFor(b.claim), err
}

// deleteClaim gives a claim's addresses a reclaim policy, and deletes the claim.
func (s *suite) deleteClaim(ctx context.Context, b binding, policy v1alpha1.ReclaimPolicy) error {
	for _, address := range b.addresses {
		if err := s.patch(ctx, address, fmt.Sprintf(`{"spec":{"reclaimPolicy":%q}}`, policy)); err != nil {
			return err
		}
	}
	return s.client.Delete(ctx, b.claim)
}

// moveAddress gives a claim's only address to another claim, as an admin would.
func (s *suite) moveAddress(ctx context.Context, from binding, to *v1alpha1.IPAddressClaim) error {
	address := from.addresses[0]
	released := func() bool {
		return address.Status.Phase == v1alpha1.AddressReleased && address.Status.AssociatedTo == nil
	}
	claimRef := fmt.Sprintf(`{"spec":{"claimRef":{"namespace":%q,"name":%q,"uid":%q}}}`, to.Namespace, to.Name, to.UID)
	err := runSteps(
		func() error { return s.deleteClaim(ctx, from, v1alpha1.ReclaimRetain) },
		func() error { return s.await(ctx, "the address to be Released and detached", released, address) },
		func() error { return s.patch(ctx, address, claimRef) },
		func() error { return s.awaitPhase(ctx, address, v1alpha1.AddressBound) })
	if err != nil {
		return blocked("it needs to move an address to another claim: " + err.Error())
	}
	if isDeleted(address) {
		return blocked("it needs to move an address to another claim, and the address was deleted on the way")
	}
	return nil
}
