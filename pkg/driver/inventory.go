package driver

import (
	"context"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// inventory is what the Lister's lists have shown.
type inventory struct {
	latest  atomic.Pointer[comparison]
	orphans *prometheus.GaugeVec
}

func newInventory() *inventory {
	i := &inventory{orphans: prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "address_driver_orphaned_reservations", Help: "Reservations that a driver made, in this cluster or another, and no address records.",
	}, []string{"cluster"})}
	i.latest.Store(&comparison{})
	return i
}

// entryOf returns the zero value for an address that no list has been compared with.
func (i *inventory) entryOf(address *v1alpha1.IPAddress) entry {
	return i.latest.Load().addresses[address.UID]
}

// comparison sets the provider's reservations against the addresses.
type comparison struct {
	addresses map[types.UID]entry
	// unrecorded has the reservations with a key that no address records, by ID.
	unrecorded map[string]unrecorded
}

// entry is what the provider says of one address.
type entry struct {
	found, lost   bool
	conflictsWith string
	missingSince  time.Time
}

type unrecorded struct {
	Reservation
	since time.Time
	// orphan is set once that has lasted.
	orphan bool
}

// listing is one answer of the Lister, and the addresses that existed before the call.
type listing struct {
	reservations []Reservation
	addresses    []v1alpha1.IPAddress
	began, ended time.Time
}

// next takes in a listing. Any one list may be outdated, so a reservation is lost, or an orphan,
// only if a second list says the same, and began a whole consistency delay after the first ended.
func (c *comparison) next(l listing, consistencyDelay time.Duration) *comparison {
	next := &comparison{addresses: map[types.UID]entry{}, unrecorded: map[string]unrecorded{}}
	hasLasted := func(since time.Time) bool { return !l.began.Before(since.Add(consistencyDelay)) }

	byID := map[string]Reservation{}
	for _, reservation := range l.reservations {
		reservation.IP = reservation.IP.Unmap()
		byID[reservation.ID] = reservation
	}
	recordedIDs, recordedIPs := sets.New[string](), sets.New[netip.Addr]()
	for i := range l.addresses {
		address := &l.addresses[i]
		if providerID(address) == "" {
			recordedIPs.Insert(address.IP())
			continue
		}
		reservation, found := byID[providerID(address)]
		switch since := c.addresses[address.UID].missingSince; {
		case found && records(address, reservation):
			recordedIDs.Insert(reservation.ID)
			next.addresses[address.UID] = entry{found: true, conflictsWith: reservation.ConflictsWith}
		case since.IsZero():
			next.addresses[address.UID] = entry{missingSince: l.ended}
		default:
			next.addresses[address.UID] = entry{missingSince: since, lost: hasLasted(since)}
		}
	}
	for id, reservation := range byID {
		if reservation.Key == "" || recordedIDs.Has(id) || recordedIPs.Has(reservation.IP) {
			continue
		}
		next.unrecorded[id] = unrecorded{Reservation: reservation, since: l.ended}
		if before, seen := c.unrecorded[id]; seen && before.Key == reservation.Key {
			next.unrecorded[id] = unrecorded{Reservation: reservation, since: before.since, orphan: hasLasted(before.since)}
		}
	}
	return next
}

// records tells an address's own reservation from a later one, to which the provider has given its ID.
func records(address *v1alpha1.IPAddress, reservation Reservation) bool {
	key := address.Annotations[KeyAnnotation]
	return reservation.IP == address.IP() && (key == "" || reservation.Key == "" || key == reservation.Key)
}

// takeInventory calls the Lister, wakes the addresses of which there is news, and deals with orphans.
func (s *shared) takeInventory(ctx context.Context, logger logr.Logger, addressQueue *kube.Queue) {
	ctx, cancel := context.WithTimeout(log.IntoContext(ctx, logger), s.timeout())
	defer cancel()
	l, err := s.list(ctx)
	if err != nil {
		logger.Error(err, "Could not list the provider's reservations")
		return
	}
	before := s.inventory.latest.Load()
	after := before.next(l, s.ConsistencyDelay)
	s.inventory.latest.Store(after)
	for _, address := range l.addresses {
		if after.addresses[address.UID] != before.addresses[address.UID] {
			addressQueue.Enqueue(clusterScoped(address.Name))
		}
	}
	s.reportOrphans(ctx, before, after)
	s.releaseOrphans(ctx, after)
}

func (s *shared) list(ctx context.Context) (listing, error) {
	var addresses v1alpha1.IPAddressList
	if err := s.client.List(ctx, &addresses, client.UnsafeDisableDeepCopy); err != nil {
		return listing{}, err
	}
	l := listing{addresses: addresses.Items, began: time.Now()}
	err := s.calls.do("List", func() (err error) {
		l.reservations, err = s.Lister.List(ctx)
		return err
	})
	l.ended = time.Now()
	return l, err
}
