package driver

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// An orphan is a reservation that a driver made and no address records. A crash leaves one if the
// claim is deleted before the driver is back. During a restore, every reservation looks like one.

func (s *shared) reportOrphans(ctx context.Context, before, after *comparison) {
	counts := map[string]float64{"this": 0, "other": 0}
	for id, reservation := range after.unrecorded {
		if !reservation.orphan {
			continue
		}
		cluster := "other"
		if reservation.Cluster == s.cluster {
			cluster = "this"
		}
		counts[cluster]++
		if !before.unrecorded[id].orphan {
			log.FromContext(ctx).Info("Found an orphaned reservation", "id", id, "ip", reservation.IP, "key", reservation.Key, "cluster", cluster)
		}
	}
	for cluster, count := range counts {
		s.inventory.orphans.WithLabelValues(cluster).Set(count)
	}
}

// releaseOrphans does so only if the admin asks, and only for this cluster's. A cluster that is
// restored from a backup has a new identity, and so releases nothing of the old one's.
func (s *shared) releaseOrphans(ctx context.Context, c *comparison) {
	if s.ReleaseOrphansAfter == 0 {
		return
	}
	for _, reservation := range c.unrecorded {
		if !reservation.orphan || reservation.Cluster != s.cluster || time.Since(reservation.since) < s.ReleaseOrphansAfter {
			continue
		}
		if err := s.releaseOrphan(ctx, reservation.Reservation); err != nil {
			log.FromContext(ctx).Error(err, "Could not release an orphaned reservation", "id", reservation.ID)
		}
	}
}

func (s *shared) releaseOrphan(ctx context.Context, reservation Reservation) error {
	if s.allocations.mayFind(reservation.Key) {
		return nil
	}
	// From here on, an allocation that finds the reservation does not use it. So look for one once more.
	defer s.releases.begin(reservation.ID)()
	if s.allocations.mayFind(reservation.Key) {
		return nil
	}
	showing, err := listServices(ctx, s.client, byIP, reservation.IP.String())
	if err != nil || len(showing) > 0 {
		return err
	}
	recorded, err := s.isRecorded(ctx, reservation)
	if err != nil || recorded {
		return err
	}
	return s.release(ctx, reservation)
}

// isRecorded asks the API server whether any address may stand for a reservation.
func (s *shared) isRecorded(ctx context.Context, reservation Reservation) (bool, error) {
	var addresses v1alpha1.IPAddressList
	err := s.live.List(ctx, &addresses)
	return slices.ContainsFunc(addresses.Items, func(address v1alpha1.IPAddress) bool {
		// Another driver's provider may use the same IDs.
		return mayRecord(&address, reservation) && (address.IP() == reservation.IP || slices.Contains(address.Finalizers, s.Finalizer()))
	}), err
}
