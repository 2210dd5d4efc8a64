package driver

import (
	"context"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// releaseMemory is far longer than an address can take from Allocate to the cache.
const releaseMemory = time.Hour

// releases remembers which reservations were given back lately. Allocate may still find one
// by its key, and an address for it would record an IP that the provider gives to somebody else.
type releases struct {
	consistencyDelay time.Duration
	// ended has the time at which the last Release of each ID returned, or the zero time during the call.
	ended *utilcache.Expiring
}

func newReleases(consistencyDelay time.Duration) *releases {
	return &releases{consistencyDelay: consistencyDelay, ended: utilcache.NewExpiring()}
}

// begin marks a reservation as being released, until the returned function is called.
func (r *releases) begin(id string) (end func()) {
	r.ended.Set(id, time.Time{}, releaseMemory)
	return func() { r.ended.Set(id, time.Now(), r.consistencyDelay+releaseMemory) }
}

// outdates reports whether a call that began then may have missed a release of the reservation.
func (r *releases) outdates(id string, callBegan time.Time) bool {
	value, found := r.ended.Get(id)
	if !found {
		return false
	}
	ended := value.(time.Time)
	return ended.IsZero() || callBegan.Before(ended.Add(r.consistencyDelay))
}

// release calls the Provisioner.
func (s *shared) release(ctx context.Context, reservation Reservation) error {
	defer s.releases.begin(reservation.ID)()
	err := s.calls.do("Release", func() error { return s.Provisioner.Release(ctx, reservation) })
	if err == nil {
		log.FromContext(ctx).Info("Released a reservation", "id", reservation.ID, "ip", reservation.IP)
	}
	return err
}
