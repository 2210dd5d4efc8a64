package driver

import (
	"context"
	"net/netip"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// releaseMemory is far longer than an address can take from Allocate to the cache.
const releaseMemory = time.Hour

// releases remembers which IPs were given back lately. Allocate may still find such a reservation
// by its key, and an address for it would record an IP that the provider gives to somebody else.
type releases struct {
	consistencyDelay time.Duration
	// ended has the time at which each IP's last Release returned, or the zero time during the call.
	ended *utilcache.Expiring
}

func newReleases(consistencyDelay time.Duration) *releases {
	return &releases{consistencyDelay: consistencyDelay, ended: utilcache.NewExpiring()}
}

// begin marks an IP as being released, until the returned function is called.
func (r *releases) begin(ip netip.Addr) (end func()) {
	r.ended.Set(ip, time.Time{}, releaseMemory)
	return func() { r.ended.Set(ip, time.Now(), r.consistencyDelay+releaseMemory) }
}

// outdates reports whether a call that began then may have missed a release of the IP.
func (r *releases) outdates(ip netip.Addr, callBegan time.Time) bool {
	value, found := r.ended.Get(ip)
	if !found {
		return false
	}
	ended := value.(time.Time)
	return ended.IsZero() || callBegan.Before(ended.Add(r.consistencyDelay))
}

// release calls the Provisioner.
func (s *shared) release(ctx context.Context, reservation Reservation) error {
	defer s.releases.begin(reservation.IP)()
	err := s.calls.do("Release", func() error { return s.Provisioner.Release(ctx, reservation) })
	if err == nil {
		log.FromContext(ctx).Info("Released a reservation", "id", reservation.ID, "ip", reservation.IP)
	}
	return err
}
