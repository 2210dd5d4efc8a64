// Package ranges is the range driver. It carves addresses from a class's ranges, and leaves it to a
// LoadBalancer to put them on Services. docs/admins/range-driver.md has its behaviour.
//
// It is built on pkg/driver, with nothing that a driver in another repository could not use.
package ranges

import (
	"context"
	"encoding/json"

	"github.com/prometheus/client_golang/prometheus"
	"go4.org/netipx"
	rbacv1 "k8s.io/api/rbac/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

const (
	// Name is what the driver's classes give as their provisioner.
	Name = "range.drivers.local.sdn.cozystack.io"
	// Finalizer keeps an address until no Service has its IP.
	Finalizer = Name + "/teardown"
)

// Reasons of conditions and events, beside the library's.
const (
	ReasonOverlap          = "Overlap"
	ReasonBackendUnusable  = "BackendUnusable"
	ReasonServicesAttached = "ServicesAttached"
	ReasonRangeExhausted   = "RangeExhausted"
	ReasonForeignPool      = "ForeignPool"
	ReasonPoolNotFound     = "PoolNotFound"
	ReasonPoolNotClosed    = "PoolNotClosed"
	ReasonCannotAnnounce   = "CannotAnnounce"
	ReasonTooManyRanges    = "TooManyRanges"
	ReasonOnlyAllocates    = "OnlyAllocates"
	ReasonInUse            = "InUse"
)

// LoadBalancer is all that the driver knows of the program that puts its IPs on Services.
type LoadBalancer interface {
	driver.Pinner
	Settings
	// Setup and CatchUp are as for a driver.Driver.
	Setup(ctx context.Context, handle *driver.Handle) error
	CatchUp(ctx context.Context) error
	// ReadPool returns the admin's pool that the settings name, or a Problem.
	ReadPool(ctx context.Context, class string, settings json.RawMessage) (Pool, error)
	// ConfigureClass brings the load balancer's own objects in line with a class, and with those of its
	// addresses that lie outside its ranges. The parameters are nil if they cannot be used, and have no
	// ranges for a class that is gone. A Problem keeps the class from being accepted. With the reason
	// PoolNotClosed, the class takes its ranges all the same.
	ConfigureClass(ctx context.Context, class string, parameters *Parameters) (driver.ClassStatus, error)
}

// Settings describes a load balancer's part of a class's parameters.
type Settings interface {
	// SettingsKey is the key under which they stand.
	SettingsKey() string
	// CheckSettings says what is wrong with them, if anything, and whether they name a pool of the admin's.
	CheckSettings(settings json.RawMessage) (namesPool bool, err error)
}

// Pool is a load balancer's pool from which a class takes its ranges.
type Pool struct {
	Ranges []v1alpha1.Range
	// Unusable are IPs of the ranges that the load balancer gives to no Service.
	Unusable *netipx.IPSet
}

// NewDriver returns the range driver for a load balancer.
func NewDriver(balancer LoadBalancer) driver.Driver {
	p := &provisioner{balancer: balancer}
	p.allocator = newAllocator(p.wakeClaim)
	p.restoredPins = newRestoredPins(p.allocator)
	return driver.Driver{
		Name: Name, Provisioner: p, Waitlist: p, ClassConfigurer: p, Pinner: balancer, CapacityCounter: p, AddressReviewer: p,
		Rights: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list", "watch"}},
			{APIGroups: []string{""}, Resources: []string{"services/status"}, Verbs: []string{"patch"}},
		},
		Setup: p.setup, CatchUp: p.catchUp, Metrics: []prometheus.Collector{p.allocator},
	}
}
