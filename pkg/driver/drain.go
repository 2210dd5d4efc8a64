package driver

import (
	"maps"
	"net/netip"
	"sync"
	"time"
)

// DrainTime is how long a detached IP is kept from other namespaces. kube-proxy writes its rules at
// most once a second, and until it has, new connections still reach the old Service's backends.
const DrainTime = 2 * time.Second

// drains remembers the IPs that were detached less than DrainTime ago.
type drains struct {
	mu   sync.Mutex
	byIP map[netip.Addr]drain
	// allUntil covers the detachments that only an earlier leader knew of.
	allUntil time.Time
}

type drain struct {
	namespace string
	until     time.Time
}

func newDrains() *drains { return &drains{byIP: map[netip.Addr]drain{}} }

// start notes that a Service of the namespace has let go of the IP.
func (d *drains) start(ip netip.Addr, namespace string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(d.byIP, func(_ netip.Addr, old drain) bool { return old.until.Before(now) })
	d.byIP[ip] = drain{namespace: namespace, until: now.Add(DrainTime)}
}

// startAll treats every IP as just detached.
func (d *drains) startAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.allUntil = time.Now().Add(DrainTime)
}

// remaining is how long a namespace must still wait for the IPs. The empty namespace stands for any.
func (d *drains) remaining(namespace string, ips ...netip.Addr) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	var wait time.Duration
	for _, ip := range ips {
		wait = max(wait, time.Until(d.allUntil))
		if last, found := d.byIP[ip]; found && last.namespace != namespace {
			wait = max(wait, time.Until(last.until))
		}
	}
	return wait
}
