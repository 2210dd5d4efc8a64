package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const hostnameHidesIP notApplicable = "a hostname does not show when the IP is off the Service"

// detachesLiveService takes the claim's name off a Service that stays.
func detachesLiveService(family v1alpha1.Family) checkFunc {
	return func(ctx context.Context, s *suite) error {
		b, service, err := s.requireAttached(ctx, family)
		if err != nil {
			return err
		}
		if err := s.patch(ctx, service, `{"metadata":{"annotations":{"`+v1alpha1.ServiceClaimAnnotation+`":null}}}`); err != nil {
			return err
		}
		cleared := func() bool { return b.associatedWith(nil) }
		if err := s.await(ctx, "associatedTo to be cleared once the annotation is gone", cleared, b.objectsWith(service)...); err != nil {
			return err
		}
		if b.countIngressIPs(service) > 0 {
			return errors.New("associatedTo was cleared while the Service still showed the IP")
		}
		if err := s.awaitPhase(ctx, b.addresses[0], v1alpha1.AddressBound); err != nil {
			return err
		}
		if s.HostnameIngress {
			return "associatedTo was cleared, but " + hostnameHidesIP
		}
		return nil
	}
}

func detachesOnDeletion(ctx context.Context, s *suite) error {
	if s.HostnameIngress {
		return hostnameHidesIP
	}
	b, service, err := s.requireAttached(ctx, s.Family)
	if err != nil {
		return err
	}
	if err := errors.Join(s.reclaim(ctx, b), s.reload(ctx, service)); err != nil {
		return err
	}
	if b.countIngressIPs(service) > 0 {
		return errors.New("the address is gone, and its Service still shows the IP")
	}
	return nil
}

// drainsBeforeOtherNamespace moves an attached IP to another tenant as fast as it can.
// It times the move from before the detachment, so a slow suite never fails a driver that pauses.
func drainsBeforeOtherNamespace(ctx context.Context, s *suite) error {
	old, oldService, err := s.requireAttached(ctx, s.Family)
	if err != nil {
		return err
	}
	claim, err := s.createClaim(ctx, s.otherNamespace, s.namingSpec(s.Family, old.addresses[0].Name))
	if err != nil {
		return err
	}
	next := binding{claim: claim, addresses: old.addresses}
	nextService, err := s.createServiceFor(ctx, next, s.otherNamespace)
	if err != nil {
		return err
	}

	started := time.Now()
	if err := s.client.Delete(ctx, oldService); err != nil {
		return err
	}
	if err := s.moveAddress(ctx, old, claim); err != nil {
		return err
	}
	if err := s.awaitAttached(ctx, next, nextService); err != nil {
		return err
	}
	if took := time.Since(started); took < s.DrainTime {
		return fmt.Errorf("another namespace had the IP %s after it was detached, and must wait %s", took.Round(time.Millisecond), s.DrainTime)
	}
	return nil
}
