package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Feature is something optional that a driver claims to do.
type Feature string

// The features.
const (
	IPv6        Feature = "ipv6"
	DualStack   Feature = "dual-stack"
	Association Feature = "association"
	Conflict    Feature = "conflict"
)

// Features lists them all.
var Features = []Feature{IPv6, DualStack, Association, Conflict}

// Provider is a view of what keeps a driver's reservations, which the API does not show.
type Provider interface {
	// Holds reports whether the reservation with that providerRef.id exists.
	Holds(id string) bool
	// Lose takes it away behind the driver's back, and returns a function that gives it back.
	Lose(id string) (restore func())
}

// ReservationLister is an optional interface of a Provider. With it, the suite finds reservations that a crash leaked.
type ReservationLister interface {
	// ListReservations returns the providerRef.id of every reservation. The suite calls it many times a second.
	ListReservations(ctx context.Context) ([]string, error)
}

// Config says what to test.
type Config struct {
	// Cluster must have a cluster admin's rights.
	Cluster *rest.Config
	// Class names a class of the driver. It must have no Available address, and
	// room for three more of each family, or for four if Restart is set.
	Class    string
	Features []Feature
	// Family is what most checks ask for: IPv4 unless it is set to IPv6.
	Family v1alpha1.Family
	// Provider is for a driver that makes its own reservations, and may be nil. It may also be a ReservationLister.
	Provider Provider
	// Timeout is how long the driver may take for one step. The default is a minute.
	Timeout time.Duration
	// Quiet is how long to watch for something that must not happen. The default is two seconds.
	Quiet time.Duration
	// Progress, if set, is called with each result.
	Progress func(Result)

	// Restart kills the driver without warning, and starts it again. It need not wait until the driver is ready.
	// Its context ends when it returns or after Timeout, so the new driver must not run under that context.
	// An error ends the run. If Restart is nil, crashes are not checked.
	Restart func(ctx context.Context) error
	// Strict makes a further duty count as an obligation does: its verdict is Failed where it would be Warning.
	Strict bool
	// Run is a regular expression that selects checks by name. The others are NotChecked. Empty selects all.
	Run string
	// HostnameIngress says that the load balancer shows a hostname in a Service's status, and no IP.
	HostnameIngress bool
	// DrainTime is how long a detached IP must stay away from other namespaces. The default is a second.
	DrainTime time.Duration
}

func (c *Config) setDefaults() {
	c.Family = cmp.Or(c.Family, v1alpha1.FamilyIPv4)
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.Quiet = cmp.Or(c.Quiet, 2*time.Second)
	c.DrainTime = cmp.Or(c.DrainTime, time.Second)
}

func (c *Config) validate() error {
	for _, feature := range c.Features {
		if !slices.Contains(Features, feature) {
			return fmt.Errorf("there is no feature %q: choose from %v", feature, Features)
		}
	}
	if c.Family != v1alpha1.FamilyIPv4 && c.Family != v1alpha1.FamilyIPv6 {
		return fmt.Errorf("the family is %q, and must be IPv4 or IPv6", c.Family)
	}
	if c.Cluster == nil || c.Class == "" {
		return errors.New("a cluster and a class are required")
	}
	return nil
}

func (c *Config) hasFeature(feature Feature) bool {
	return slices.Contains(c.Features, feature)
}
