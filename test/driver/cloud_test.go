package driver_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

// cloudLag is how long the fake cloud takes to show a change.
const cloudLag = 300 * time.Millisecond

// The fake cloud's calls, as a tap sees them. The body is the name of the claim or Service, or the reservation's ID.
var (
	allocation = wiretap.Is("create reservations")
	release    = wiretap.Is("create releases")
	listing    = wiretap.Is("list reservations")
	attachment = wiretap.Is("create attachments")
)

// fakeCloud is a provider and its backend in one. It picks each IP, takes no client token, lists what
// it had cloudLag ago, takes as long to detach, and shows a hostname as a Service's ingress.
type fakeCloud struct {
	tap *wiretap.Tap

	mu           sync.Mutex
	reservations []*reservation
	// nextID and nextIP, if set, are what the next reservation gets in place of new ones.
	nextID, nextIP string
}

type reservation struct {
	driver.Reservation
	created, deleted time.Time
	// target is the Service that gets the traffic, until offAt if that is set.
	target types.NamespacedName
	offAt  time.Time
	// stuck keeps the traffic going there past offAt.
	stuck bool
}

func (r *reservation) isAttached() bool {
	return r.target.Name != "" && (r.stuck || r.offAt.IsZero() || time.Now().Before(r.offAt))
}

func newFakeCloud(tap *wiretap.Tap) *fakeCloud { return &fakeCloud{tap: tap} }

// call sends a request through the tap. If that lets it pass, the effect runs under the lock.
func (c *fakeCloud) call(ctx context.Context, method, resource, body string, effect func()) error {
	transport, err := rest.TransportFor(c.tap.Wrap(&rest.Config{Transport: promhttp.RoundTripperFunc(func(*http.Request) (*http.Response, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		effect()
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})}))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, "/apis/cloud/v1/"+resource, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusTooManyRequests:
		return driver.Throttled(time.Second)
	case http.StatusForbidden:
		problem := driver.Problemf("QuotaReached", "The cloud's quota is used up.")
		problem.RetryAfter = 50 * time.Millisecond
		return problem
	}
	return fmt.Errorf("the cloud's secret internals answer %d", response.StatusCode)
}

func (c *fakeCloud) ValidateClass(_ context.Context, class *v1alpha1.IPAddressClass) error {
	return driver.DecodeParameters(class, &struct{}{})
}

func (c *fakeCloud) Allocate(ctx context.Context, request driver.Request) (driver.Reservation, error) {
	listed, err := c.List(ctx)
	if err != nil {
		return driver.Reservation{}, err
	}
	if i := slices.IndexFunc(listed, func(r driver.Reservation) bool { return r.Key == request.Key }); i >= 0 {
		return listed[i], nil
	}
	var made driver.Reservation
	err = c.call(ctx, http.MethodPost, "reservations", request.Claim.Name, func() { made = c.reserve(request.Family, request.Key, request.Cluster) })
	return made, err
}

// reserve needs the lock.
func (c *fakeCloud) reserve(family v1alpha1.Family, key, cluster string) driver.Reservation {
	n := len(c.reservations)
	ip := IPv4(n)
	if family == v1alpha1.FamilyIPv6 {
		ip = IPv6(n)
	}
	made := driver.Reservation{IP: netip.MustParseAddr(cmp.Or(c.nextIP, ip)), ID: cmp.Or(c.nextID, fmt.Sprint("eip-", n)), Key: key, Cluster: cluster}
	c.nextID, c.nextIP = "", ""
	c.reservations = append(c.reservations, &reservation{Reservation: made, created: time.Now()})
	return made
}

func (c *fakeCloud) Release(ctx context.Context, r driver.Reservation) error {
	if !c.Holds(r.ID) {
		return nil
	}
	return c.call(ctx, http.MethodPost, "releases", r.ID, func() { c.find(r.ID).deleted = time.Now() })
}

func (c *fakeCloud) List(ctx context.Context) ([]driver.Reservation, error) {
	var listed []driver.Reservation
	err := c.call(ctx, http.MethodGet, "reservations", "", func() {
		then := time.Now().Add(-cloudLag)
		for _, r := range c.reservations {
			if r.created.Before(then) && (r.deleted.IsZero() || r.deleted.After(then)) {
				listed = append(listed, r.Reservation)
			}
		}
	})
	return listed, err
}

func (c *fakeCloud) Check(a driver.Attachment) error {
	if a.Class != nil && a.Class.Labels["closed"] != "" {
		return errors.New("the class is closed")
	}
	return nil
}

func (c *fakeCloud) Attach(ctx context.Context, a driver.Attachment) error {
	key := client.ObjectKeyFromObject(a.Service)
	for _, address := range a.Addresses {
		now := c.get(idOf(address))
		if now.isAttached() && now.target != key {
			return fmt.Errorf("%s is on %s", now.IP, now.target)
		}
		if now.target == key && now.offAt.IsZero() {
			continue
		}
		if err := c.call(ctx, http.MethodPost, "attachments", key.Name, func() {
			r := c.find(idOf(address))
			r.target, r.offAt = key, time.Time{}
		}); err != nil {
			return err
		}
	}
	return showHostname(ctx, a.Service, `[{"hostname":"lb.example.com"}]`)
}

func (c *fakeCloud) Detach(ctx context.Context, service *corev1.Service, address *v1alpha1.IPAddress) (bool, error) {
	id := idOf(address)
	if now := c.get(id); now.isAttached() && now.offAt.IsZero() {
		return false, c.call(ctx, http.MethodPost, "detachments", id, func() { c.find(id).offAt = time.Now().Add(cloudLag) })
	}
	if now := c.get(id); now.isAttached() || service == nil {
		return !now.isAttached(), nil
	}
	return true, showHostname(ctx, service, "null")
}

// showHostname plays the cloud's controller manager.
func showHostname(ctx context.Context, service *corev1.Service, ingress string) error {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"loadBalancer":{"ingress":`+ingress+`}}}`))
	return k.Client.Status().Patch(ctx, service.DeepCopy(), patch)
}

// The rest is for specs, and shows the truth with no lag.

// find returns the latest reservation that has had the ID. It needs the lock.
func (c *fakeCloud) find(id string) *reservation {
	for _, r := range slices.Backward(c.reservations) {
		if r.ID == id {
			return r
		}
	}
	panic("the cloud never had " + id)
}

// reuse gives the next reservation an ID or an IP that an earlier one had.
func (c *fakeCloud) reuse(id, ip string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nextID, c.nextIP = id, ip
}

func (c *fakeCloud) edit(id string, change func(*reservation)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(c.find(id))
}

func (c *fakeCloud) get(id string) (copied reservation) {
	c.edit(id, func(r *reservation) { copied = *r })
	return copied
}

// targetOf returns the name of the Service that gets an IP's traffic, or "".
func (c *fakeCloud) targetOf(id string) string {
	if r := c.get(id); r.isAttached() {
		return r.target.Name
	}
	return ""
}

func (c *fakeCloud) Holds(id string) bool { return slices.Contains(c.ids(), id) }

func (c *fakeCloud) Lose(id string) (restore func()) {
	c.edit(id, func(r *reservation) { r.deleted = time.Now() })
	return func() { c.edit(id, func(r *reservation) { r.deleted = time.Time{} }) }
}

func (c *fakeCloud) ids() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var ids []string
	for _, r := range c.reservations {
		if r.deleted.IsZero() {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// plant makes a reservation behind the driver's back.
func (c *fakeCloud) plant(key, cluster string) driver.Reservation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reserve(v1alpha1.FamilyIPv4, key, cluster)
}

func (c *fakeCloud) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reservations = nil
}
