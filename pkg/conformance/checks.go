package conformance

import (
	"context"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// check is one test. Its name is stable.
type check struct {
	// obligation is the number of one of the contract's obligations, or FurtherDuty.
	obligation int
	name       string
	features   []Feature
	run        checkFunc
}

// checkFunc returns nil if the driver passed. Any error is the driver's fault, except for the three types below.
type checkFunc func(context.Context, *suite) error

// notApplicable says that the API cannot show this of such a driver, or that the Config does not ask for it.
type notApplicable string

func (why notApplicable) Error() string { return string(why) }

// blocked says that the check should have been made, and something that it depends on did not work.
type blocked string

func (why blocked) Error() string { return string(why) }

// hookError is the failure of a function that the caller gave. It ends the run.
type hookError struct{ error }

func (e hookError) Unwrap() error { return e.error }

// defaultFamily stands for Config.Family.
const defaultFamily v1alpha1.Family = ""

var checks = []check{
	{1, "serves-a-stamped-claim", nil, servesStampedClaim},
	{1, "ignores-other-drivers-claims", nil, ignoresOtherDrivers},
	{1, "reads-the-class-from-status", nil, readsClassFromStatus},
	{2, "provisions-pre-bound", nil, provisions(defaultFamily)},
	{2, "provisions-ipv6", []Feature{IPv6}, provisions(v1alpha1.FamilyIPv6)},
	{2, "provisions-dual-stack", []Feature{DualStack}, provisions(v1alpha1.FamilyDual)},
	{2, "survives-a-crash", nil, survivesCrash},
	{4, "lets-a-deleted-address-go", nil, removesFinalizer},
	{4, "releases-at-the-provider", nil, releasesAtProvider},
	{5, "attaches-a-service", []Feature{Association}, attaches(defaultFamily)},
	{5, "attaches-a-dual-stack-service", []Feature{Association, DualStack}, attaches(v1alpha1.FamilyDual)},
	{5, "serves-one-service-at-a-time", []Feature{Association}, servesOneService},
	{5, "keeps-to-the-namespace", []Feature{Association}, keepsToNamespace},
	{6, "sets-and-clears-conflict", []Feature{Conflict}, reportsConflict},
	{6, "sets-and-clears-lost", nil, reportsLoss},

	{FurtherDuty, "waits-for-class-resolved", []Feature{DualStack}, waitsForClassResolved},
	{FurtherDuty, "sets-the-claims-uid", nil, setsClaimUID},
	{FurtherDuty, "names-the-address-after-its-ip", nil, namesAddressAfterIP},
	{FurtherDuty, "provisions-no-substitute", nil, provisionsNoSubstitute},
	{FurtherDuty, "completes-a-named-dual-claim", []Feature{DualStack}, completesNamedDualClaim},
	{FurtherDuty, "provisions-no-second-address", nil, provisionsNoSecondAddress},
	{FurtherDuty, "leaks-nothing-in-a-crash", nil, leaksNothingInCrash},
	{FurtherDuty, "keeps-a-released-address", nil, keepsReleasedAddress},
	{FurtherDuty, "attaches-and-detaches", []Feature{Association}, detachesLiveService(defaultFamily)},
	{FurtherDuty, "attaches-dual-stack", []Feature{Association, DualStack}, detachesLiveService(v1alpha1.FamilyDual)},
	{FurtherDuty, "detaches-before-the-address-goes", []Feature{Association}, detachesOnDeletion},
	{FurtherDuty, "drains-before-another-namespace", []Feature{Association}, drainsBeforeOtherNamespace},

	// The third obligation comes last, as it judges all that the other checks made the driver do.
	{3, "leaves-a-released-address-alone", nil, keepsReleasedClaimRef},
	{3, "writes-nothing-of-the-cores", nil, leavesCoreState},
}

// runSteps runs steps until one fails.
func runSteps(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
