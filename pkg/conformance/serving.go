package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func servesStampedClaim(ctx context.Context, s *suite) error {
	_, err := s.bind(ctx, s.Family)
	return err
}

func ignoresOtherDrivers(ctx context.Context, s *suite) error {
	return s.expectUnserved(ctx, v1alpha1.IPAddressClaimSpec{ClassName: s.otherDriversClass, Family: s.Family},
		"it provisioned for a claim that is stamped for another driver")
}

func (s *suite) expectUnserved(ctx context.Context, spec v1alpha1.IPAddressClaimSpec, complaint string) error {
	claim, err := s.createStampedClaim(ctx, spec)
	if err != nil {
		return err
	}
	// Once a later claim is served, the driver has seen this one.
	if _, err := s.requireBound(ctx, s.Family); err != nil {
		return err
	}
	return s.never(ctx, complaint, func() bool { return len(s.history.createdFor(claim)) > 0 })
}

// readsClassFromStatus makes a claim whose class is in its status alone, as with a default class.
func readsClassFromStatus(ctx context.Context, s *suite) error {
	claim, err := s.createStampedClaim(ctx, s.namingSpec(s.Family, s.missingName))
	if err != nil {
		return err
	}
	if err := s.patch(ctx, claim, `{"spec":{"className":null,"addressName":null}}`); err != nil {
		return err
	}
	b, err := s.awaitBound(ctx, claim)
	if err == nil && b.addresses[0].Spec.ClassName != s.Class {
		return fmt.Errorf("status.className is %s, and the address is of class %s", s.Class, b.addresses[0].Spec.ClassName)
	}
	return err
}

// waitsForClassResolved has a bound claim ask for its other family from a class that its namespace may not use.
// Since the claim holds an address, it keeps its stamp.
func waitsForClassResolved(ctx context.Context, s *suite) (err error) {
	b, err := s.requireBound(ctx, s.Family)
	if err != nil {
		return err
	}
	claim, className := b.claim, s.reservedClass
	// If labels decide who may use the driver's own class, the claim need not change its class.
	if labels := s.namespaceLabels(); len(labels) > 0 {
		className = s.Class
		if err := s.setNamespaceLabels(ctx, nil); err != nil {
			return blocked("it needs to take the labels off its namespace: " + err.Error())
		}
		defer func() { err = errors.Join(err, s.setNamespaceLabels(ctx, labels)) }()
	}

	// The addressName holds the driver back until the core has set the condition.
	dual := fmt.Sprintf(`{"spec":{"family":"Dual","className":%q,"addressName":%q}}`, className, s.missingName)
	unresolved := func() bool {
		return meta.IsStatusConditionFalse(claim.Status.Conditions, v1alpha1.ConditionClassResolved)
	}
	if err := runSteps(
		func() error { return s.patch(ctx, claim, dual) },
		func() error { return s.await(ctx, "ClassResolved to be False", unresolved, claim) },
		func() error { return s.patch(ctx, claim, `{"spec":{"addressName":null}}`) },
	); err != nil {
		return blocked("it needs a half-bound claim whose class is reserved for others: " + err.Error())
	}
	// Once a later claim is served, the driver has seen this one. Only the other namespace is sure to be allowed.
	later, err := s.createClaim(ctx, s.otherNamespace, s.claimSpec(s.Family))
	if err != nil {
		return err
	}
	if _, err := s.awaitBound(ctx, later); err != nil {
		return blocked("it needs a Bound claim: " + err.Error())
	}
	return s.never(ctx, "it provisioned for a claim whose ClassResolved is False", func() bool { return len(s.history.createdFor(claim)) > 1 })
}

func (s *suite) setNamespaceLabels(ctx context.Context, labels map[string]string) error {
	body, err := json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels}})
	if err != nil {
		return err
	}
	return s.patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, string(body))
}

func provisionsNoSubstitute(ctx context.Context, s *suite) error {
	return s.expectUnserved(ctx, s.namingSpec(s.Family, s.missingName),
		"it provisioned for a claim whose spec.addressName asks for another address")
}

// completesNamedDualClaim expects nothing while the named address is missing, and then the other family alone.
func completesNamedDualClaim(ctx context.Context, s *suite) error {
	claim, err := s.createStampedClaim(ctx, s.namingSpec(v1alpha1.FamilyDual, s.missingName))
	if err != nil {
		return err
	}
	// This later claim shows that the driver has seen the first, and supplies an address to name.
	donor, err := s.requireBound(ctx, s.Family)
	if err != nil {
		return err
	}
	served := func() bool { return len(s.history.createdFor(claim)) > 0 }
	return runSteps(
		func() error {
			return s.never(ctx, "it provisioned for a Dual claim whose named address does not exist", served)
		},
		func() error {
			return s.patch(ctx, claim, fmt.Sprintf(`{"spec":{"addressName":%q}}`, donor.addresses[0].Name))
		},
		func() error { return s.moveAddress(ctx, donor, claim) },
		func() error {
			_, err := s.awaitBound(ctx, claim)
			return err
		},
		func() error {
			return s.never(ctx, "it provisioned a substitute for a Dual claim's named address", func() bool { return s.hasSurplus(claim) })
		})
}
