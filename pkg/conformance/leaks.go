package conformance

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func leaksNothingInCrash(ctx context.Context, s *suite) error {
	if s.Restart == nil {
		return noRestart
	}
	if _, ok := s.Provider.(ReservationLister); !ok {
		return notApplicable("the API does not show a provider's reservations, and there is no ReservationLister")
	}
	crash := s.crashOnce(ctx)
	if errors.As(crash.err, new(hookError)) {
		return crash.err
	}
	if crash.err != nil {
		return blocked("it needs a driver that survives a crash: " + crash.err.Error())
	}
	// The driver gets the usual time to collect what it orphaned.
	var leaked sets.Set[string]
	var listErr error
	_, err := s.holdsWithin(ctx, s.Timeout, func() bool {
		leaked, listErr = s.unrecordedReservations(ctx, crash.newReservations)
		return listErr != nil || leaked.Len() == 0
	}, nil)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	if leaked.Len() > 0 {
		return fmt.Errorf("after a crash the provider has reservations that no address records: %v", sets.List(leaked))
	}
	return nil
}

func (s *suite) reservationsAddedBy(ctx context.Context, action func(context.Context) error) (sets.Set[string], error) {
	before, err := s.listReservations(ctx)
	if err != nil {
		return nil, err
	}
	if err := action(ctx); err != nil {
		return nil, err
	}
	after, err := s.listReservations(ctx)
	return after.Difference(before), err
}

// unrecordedReservations returns those of the IDs that the provider has and no address records.
func (s *suite) unrecordedReservations(ctx context.Context, ids sets.Set[string]) (sets.Set[string], error) {
	reservations, err := s.listReservations(ctx)
	if err != nil {
		return nil, err
	}
	var addresses v1alpha1.IPAddressList
	if err := s.client.List(ctx, &addresses); err != nil {
		return nil, err
	}
	unrecorded := reservations.Intersection(ids)
	for _, address := range addresses.Items {
		if ref := address.Spec.Source.ProviderRef; ref != nil {
			unrecorded.Delete(ref.ID)
		}
	}
	return unrecorded, nil
}

// listReservations returns none unless the Provider is a ReservationLister.
func (s *suite) listReservations(ctx context.Context) (sets.Set[string], error) {
	lister, ok := s.Provider.(ReservationLister)
	if !ok {
		return nil, nil
	}
	ids, err := lister.ListReservations(ctx)
	if err != nil {
		return nil, hookError{fmt.Errorf("could not list the provider's reservations: %w", err)}
	}
	return sets.New(ids...), nil
}
