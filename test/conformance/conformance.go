// Package conformance tells a driver's author whether it meets the six
// obligations of docs/drivers.md. It needs a cluster in which the core and the
// driver run, and works through the API alone.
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

// Config says what to test.
type Config struct {
	// Cluster must have a cluster admin's rights.
	Cluster *rest.Config
	// Class names a class of the driver. It must have no Available address, and room for three more of each family.
	Class    string
	Features []Feature
	// Family is what most checks ask for: IPv4 unless it is set to IPv6.
	Family v1alpha1.Family
	// Provider is for a driver that makes its own reservations, and may be nil.
	Provider Provider
	// Timeout is how long the driver may take for one step. The default is a minute.
	Timeout time.Duration
	// Quiet is how long to watch for something that must not happen. The default is two seconds.
	Quiet time.Duration
	// Progress, if set, is called with each result.
	Progress func(Result)
}

// check is one test. Its name is stable.
type check struct {
	obligation int
	name       string
	needs      []Feature
	run        func(context.Context, *trial) error
}

// usual stands for Config.Family.
const usual v1alpha1.Family = ""

// The third obligation comes last, as it judges all that the others made the driver do.
var checks = []check{
	{1, "serves-a-stamped-claim", nil, servesStamped},
	{1, "ignores-other-drivers-claims", nil, ignoresOthers},
	{1, "reads-the-class-from-status", nil, readsStatusClass},
	{2, "provisions-pre-bound", nil, provisions(usual)},
	{2, "provisions-ipv6", []Feature{IPv6}, provisions(v1alpha1.FamilyIPv6)},
	{2, "provisions-dual-stack", []Feature{DualStack}, provisions(v1alpha1.FamilyDual)},
	{2, "provisions-no-substitute", nil, respectsAddressName},
	{2, "survives-a-crash", nil, func(context.Context, *trial) error { return notChecked("the suite cannot restart the driver") }},
	{4, "lets-a-deleted-address-go", nil, letsGo},
	{4, "releases-at-the-provider", nil, releasesAtProvider},
	{4, "detaches-before-the-address-goes", []Feature{Association}, detachesOnDeletion},
	{5, "attaches-and-detaches", []Feature{Association}, attaches(usual)},
	{5, "attaches-dual-stack", []Feature{Association, DualStack}, attaches(v1alpha1.FamilyDual)},
	{5, "serves-one-service-at-a-time", []Feature{Association}, servesOneService},
	{5, "keeps-to-the-namespace", []Feature{Association}, keepsToNamespace},
	{6, "sets-and-clears-conflict", []Feature{Conflict}, reportsConflict},
	{6, "sets-and-clears-lost", nil, reportsLoss},
	{3, "leaves-a-released-address-alone", nil, leavesReleased},
	{3, "writes-nothing-of-the-cores", nil, leavesCoreState},
}

// notChecked is the error of a check that could not observe what it is about.
type notChecked string

func (why notChecked) Error() string { return string(why) }

// Run makes the checks and removes what they created. A driver's faults are in the
// report. An error means that the suite could not run, or could not clean up.
func Run(ctx context.Context, config Config) (report Report, err error) {
	for _, feature := range config.Features {
		if !slices.Contains(Features, feature) {
			return nil, fmt.Errorf("there is no feature %q: choose from %v", feature, Features)
		}
	}
	if config.Family = cmp.Or(config.Family, v1alpha1.FamilyIPv4); config.Family != v1alpha1.FamilyIPv4 && config.Family != v1alpha1.FamilyIPv6 {
		return nil, fmt.Errorf("the family is %q, and must be IPv4 or IPv6", config.Family)
	}
	config.Timeout, config.Quiet = cmp.Or(config.Timeout, time.Minute), cmp.Or(config.Quiet, 2*time.Second)
	t, err := newTrial(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.close(context.WithoutCancel(ctx))) }()
	if err := t.open(ctx); err != nil {
		return nil, err
	}
	for _, c := range checks {
		result := t.perform(ctx, c)
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		if report = append(report, result); config.Progress != nil {
			config.Progress(result)
		}
	}
	return report, nil
}

func (t *trial) perform(ctx context.Context, c check) Result {
	result, started := Result{Obligation: c.obligation, Check: c.name, Verdict: Passed}, time.Now()
	for _, feature := range c.needs {
		if !slices.Contains(t.Features, feature) {
			result.Verdict, result.Detail = NotChecked, fmt.Sprintf("the feature %s is not claimed", feature)
			return result
		}
	}
	err := c.run(ctx, t)
	// What is left may be another obligation's fault. The last sweep reports it.
	_ = t.sweep(ctx)
	if result.Took = time.Since(started); err != nil {
		result.Verdict, result.Detail = Failed, err.Error()
		if errors.As(err, new(notChecked)) {
			result.Verdict = NotChecked
		}
	}
	return result
}
