package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const noRestart notApplicable = "the suite cannot restart the driver without --restart-command or Config.Restart"

// crashOutcome lets two checks share one series of restarts, which can be slow.
type crashOutcome struct {
	err error
	// newReservations are those that appeared at the provider during the restarts, and outlasted them.
	newReservations sets.Set[string]
}

func survivesCrash(ctx context.Context, s *suite) error {
	if s.Restart == nil {
		return noRestart
	}
	return s.crashOnce(ctx).err
}

func (s *suite) crashOnce(ctx context.Context) *crashOutcome {
	if s.crash == nil {
		s.crash = &crashOutcome{}
		s.crash.newReservations, s.crash.err = s.reservationsAddedBy(ctx, s.crashRepeatedly)
	}
	return s.crash
}

// crashRepeatedly restarts the driver twice while it provisions and once while it tears down.
// One claim, with a Service if the driver attaches, must stay as it is throughout.
func (s *suite) crashRepeatedly(ctx context.Context) error {
	steady, err := s.bindSteadyClaim(ctx)
	if err != nil {
		return err
	}
	first, err := s.crashOnceStamped(ctx)
	if err != nil {
		return fmt.Errorf("in a crash just after a claim was stamped: %w", err)
	}
	second, err := s.crashOnceAllocated(ctx)
	if err != nil {
		return fmt.Errorf("in a crash just after an allocation: %w", err)
	}
	probe, err := s.expectUndisturbed(ctx, steady, first, second)
	if err != nil {
		return fmt.Errorf("after a crash during provisioning: %w", err)
	}
	if err := s.crashInTeardown(ctx, first, second, probe); err != nil {
		return fmt.Errorf("in a crash during teardown: %w", err)
	}
	if _, err := s.expectUndisturbed(ctx, steady); err != nil {
		return fmt.Errorf("after a crash during teardown: %w", err)
	}
	return nil
}

func (s *suite) restart(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	if err := s.Restart(ctx); err != nil {
		return hookError{fmt.Errorf("could not restart the driver: %w", err)}
	}
	return nil
}

// steadyClaim is bound before the first restart.
type steadyClaim struct {
	binding
	// service is nil unless the driver attaches.
	service *corev1.Service
}

func (s *suite) bindSteadyClaim(ctx context.Context) (steadyClaim, error) {
	if !s.hasFeature(Association) {
		b, err := s.bind(ctx, s.Family)
		return steadyClaim{binding: b}, err
	}
	b, service, err := s.requireAttached(ctx, s.Family)
	return steadyClaim{binding: b, service: service}, err
}

func (s *suite) crashOnceStamped(ctx context.Context) (binding, error) {
	claim, err := s.createStampedClaim(ctx, s.claimSpec(s.widestFamily()))
	if err != nil {
		return binding{}, err
	}
	if err := s.restart(ctx); err != nil {
		return binding{}, err
	}
	return s.awaitBound(ctx, claim)
}

// crashOnceAllocated aims between the provider's reply and the address's creation.
// If the suite cannot list reservations, the first address is the earliest sign that it gets.
func (s *suite) crashOnceAllocated(ctx context.Context) (binding, error) {
	before, err := s.listReservations(ctx)
	if err != nil {
		return binding{}, err
	}
	claim, err := s.createClaim(ctx, s.namespace, s.claimSpec(s.widestFamily()))
	if err != nil {
		return binding{}, err
	}
	var listErr error
	err = s.await(ctx, "the driver to allocate", func() bool {
		var now sets.Set[string]
		now, listErr = s.listReservations(ctx)
		return listErr != nil || !before.IsSuperset(now) || len(s.history.createdFor(claim)) > 0
	})
	if err := errors.Join(err, listErr); err != nil {
		return binding{}, err
	}
	if err := s.restart(ctx); err != nil {
		return binding{}, err
	}
	return s.awaitBound(ctx, claim)
}

func (s *suite) crashInTeardown(ctx context.Context, bindings ...binding) error {
	for _, b := range bindings {
		if err := s.deleteClaim(ctx, b, v1alpha1.ReclaimDelete); err != nil {
			return err
		}
	}
	last := bindings[len(bindings)-1].addresses[0]
	if err := s.await(ctx, "the core to delete an address", func() bool { return isDeleted(last) }, last); err != nil {
		return err
	}
	if err := s.restart(ctx); err != nil {
		return err
	}
	for _, b := range bindings {
		if err := s.awaitAddressesGone(ctx, b); err != nil {
			return err
		}
		for _, address := range b.addresses {
			if ref := address.Spec.Source.ProviderRef; ref != nil && s.Provider != nil && s.Provider.Holds(ref.ID) {
				return fmt.Errorf("%s is gone, and the provider still has its reservation", address.Name)
			}
		}
	}
	return nil
}

// expectUndisturbed fails if the restarted driver changes what the claims had.
// A driver that is still starting changes nothing, so it first waits for a new claim to be served, and returns that.
func (s *suite) expectUndisturbed(ctx context.Context, steady steadyClaim, others ...binding) (binding, error) {
	probe, err := s.bind(ctx, s.Family)
	if err != nil {
		return probe, err
	}
	bindings := append([]binding{steady.binding}, others...)
	var fault error
	_, err = s.holdsWithin(ctx, s.Quiet, func() bool {
		fault = s.checkAttachmentKept(steady)
		for _, b := range bindings {
			fault = errors.Join(fault, s.checkAddressesKept(ctx, b))
		}
		return fault != nil
	}, nil)
	return probe, errors.Join(err, fault)
}

func (s *suite) checkAddressesKept(ctx context.Context, b binding) error {
	if s.hasSurplus(b.claim) {
		return errors.New("it gave a claim more than one address of a family")
	}
	for _, address := range b.addresses {
		current := address.DeepCopy()
		if err := s.reload(ctx, current); err != nil {
			return err
		}
		if current.UID != address.UID || isDeleted(current) {
			return fmt.Errorf("%s was deleted under its claim", address.Name)
		}
		if ref := address.Spec.Source.ProviderRef; ref != nil && s.Provider != nil && !s.Provider.Holds(ref.ID) {
			return fmt.Errorf("the provider no longer has the reservation of %s", address.Name)
		}
	}
	return nil
}

// checkAttachmentKept goes by the history, since a detachment that the driver has undone cut connections all the same.
func (s *suite) checkAttachmentKept(steady steadyClaim) error {
	if steady.service == nil {
		return nil
	}
	associated := func(address *v1alpha1.IPAddress) bool {
		return binding{addresses: []*v1alpha1.IPAddress{address}}.associatedWith(steady.service)
	}
	if stoppedHolding(s.history.versionsOf(steady.addresses[0]), associated) {
		return errors.New("associatedTo of an attached address changed")
	}
	attached := func(service *corev1.Service) bool { return s.isAttached(steady.binding, service) }
	if stoppedHolding(s.history.versionsOfService(steady.service), attached) {
		return errors.New("an attached Service lost its IP")
	}
	return nil
}

// stoppedHolding reports whether the condition is true of one version and false of a later one.
func stoppedHolding[T any](versions []T, condition func(T) bool) bool {
	first := slices.IndexFunc(versions, condition)
	if first < 0 {
		return false
	}
	return slices.ContainsFunc(versions[first:], func(version T) bool { return !condition(version) })
}
