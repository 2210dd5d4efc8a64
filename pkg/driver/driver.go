// Package driver runs a driver for IP addresses. Its author implements a Provisioner, and
// optionally an Attacher and a Lister. The library does the rest: it watches claims, creates and
// tears down IPAddress objects, decides which Service gets a claim's IP, and reports trouble.
// It brings flags, leader election, events and metrics. docs/drivers.md is the guide.
//
// Each of the files *_controller.go has one controller, and names the obligations that it meets.
package driver

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"sdn.cozystack.io/address-controller/pkg/daemon"
)

// Driver describes a driver. Only Name and Provisioner are required.
type Driver struct {
	// Name is what a class gives as its spec.provisioner, such as acme.example.com or example.com/acme.
	Name string
	// Version is printed by --version.
	Version string

	Provisioner Provisioner
	// Attacher puts IPs on Services through a provider's API.
	Attacher Attacher
	// Lister lets the library find reservations that are lost or orphaned.
	Lister Lister
	// Pinner puts IPs on Services for a load balancer that reads the Service's own labels and annotations.
	Pinner Pinner
	// ClassConfigurer keeps whatever the backend needs for each class.
	ClassConfigurer ClassConfigurer
	// Waitlist lets a Provisioner with few IPs choose which claim is next.
	Waitlist Waitlist
	// CapacityCounter lets the library publish how many IPs each class has.
	CapacityCounter CapacityCounter
	// AddressReviewer keeps addresses from new claims whose IPs must not be handed out.
	AddressReviewer AddressReviewer

	// ConsistencyDelay is the longest that the provider may take to show the effect of a call.
	// The library waits that long wherever an outdated answer could double or lose an IP.
	ConsistencyDelay time.Duration
	// Timeout limits one reconcile, with its calls to the backend. The default is 20 seconds.
	Timeout time.Duration

	// Setup runs once, after the flags are parsed and before any other call. It runs on standbys too.
	Setup func(context.Context, *Handle) error
	// CatchUp runs when this instance becomes the leader, before any work. It is retried until it succeeds.
	CatchUp func(context.Context) error
	// Rights are the cluster-wide rights that the backend needs. The driver refuses to start without them.
	Rights []rbacv1.PolicyRule
	// Metrics are the backend's own. They are served while this instance is the leader.
	Metrics []prometheus.Collector
}

// Settings are what the library's own flags set. The zero value has their defaults.
type Settings struct {
	// Workers is how many claims, addresses and Services are each reconciled at once.
	Workers int
	// ListInterval is the time between two calls of the Lister.
	ListInterval time.Duration
	// ReleaseOrphansAfter is how long one of this cluster's reservations must have been an orphan
	// to be released. Zero releases none.
	ReleaseOrphansAfter time.Duration
	// CapacityInterval is the time between two counts of the classes' capacity. It has no flag.
	CapacityInterval time.Duration
}

const (
	defaultWorkers          = 16
	defaultListInterval     = time.Minute
	defaultCapacityInterval = 3 * time.Second
)

// Main parses the command line, to which the caller may have added flags, and runs the driver
// until a signal or an error. It exits with 1 after an error.
func (d Driver) Main() {
	var settings Settings
	if d.Lister != nil {
		flag.DurationVar(&settings.ListInterval, "list-interval", defaultListInterval, "How often to ask the provider for its reservations.")
		flag.DurationVar(&settings.ReleaseOrphansAfter, "release-orphans-after", 0,
			"Release a reservation of this cluster that no address has recorded for this long, such as 24h. 0 releases none.")
	}
	daemon.Program{
		Name: d.programName(), Version: d.Version, LeaseName: d.LeaseName(), Rights: d.RequiredRights(), DefaultWorkers: defaultWorkers,
		Setup: func(ctx context.Context, cluster *rest.Config, options manager.Options, workers int) (manager.Manager, error) {
			settings.Workers = workers
			return d.NewManager(ctx, cluster, options, settings)
		},
	}.Main()
}

// LeaseName is the lease that the driver's leader holds. It is Name as a domain: acme.example.com for example.com/acme.
func (d Driver) LeaseName() string {
	if domain, name, found := strings.Cut(d.Name, "/"); found {
		return name + "." + domain
	}
	return d.Name
}

// Finalizer keeps an address until its IP is detached and its reservation is released.
func (d Driver) Finalizer() string { return d.LeaseName() + "/teardown" }

// programName is the driver's name in events and in managedFields.
func (d Driver) programName() string {
	name, _, _ := strings.Cut(d.LeaseName(), ".")
	return name + "-driver"
}

func (d Driver) validate(settings Settings) error {
	switch {
	case len(validation.IsDNS1123Subdomain(d.LeaseName())) > 0:
		return fmt.Errorf("the driver's Name is %q, and must be in lower case, such as acme.example.com or example.com/acme", d.Name)
	case d.Provisioner == nil:
		return errors.New("the driver has no Provisioner")
	case settings.ListInterval < 0 || settings.ReleaseOrphansAfter < 0:
		return errors.New("--list-interval and --release-orphans-after cannot be negative")
	}
	return nil
}
