package conformance_test

import (
	"context"
	"flag"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/pkg/conformance"
)

var allChecks = flag.Bool("all-checks", false, "Run every check against each flaw, to show that no other fails. It takes several minutes.")

var _ = DescribeTable("A run of all checks fails just one obligation of a driver that", func(ctx context.Context, f flaw, broken int) {
	config := startDriver(behavior{flaw: f})
	config.Features, config.Restart, config.Timeout = []conformance.Feature{conformance.Association, conformance.Conflict}, nil, 5*time.Second
	report := mustRun(ctx, config)
	for obligation := 1; obligation <= 6; obligation++ {
		want := conformance.Passed
		if obligation == broken {
			want = conformance.Failed
		}
		Expect(report.Verdict(obligation)).To(Equal(want), report.String())
	}
},
	Entry("serves another driver's claims", servesAnyStamp, 1),
	Entry("does not copy the reclaim policy", ignoresThePolicy, 2),
	Entry("recycles Released addresses", recyclesReleased, 3),
	Entry("keeps a deleted address's reservation", leaksReservations, 4),
	Entry("gives one IP to two Services", sharesAnIP, 5),
	Entry("misses a theft", missesConflicts, 6),
)

// Each flaw meets the checks that must catch it, and the one that judges every write.
var _ = Describe("The suite", func() {
	expectCaught := func(ctx context.Context, config conformance.Config, obligation int, complaint string, names ...string) {
		GinkgoHelper()
		config.Strict = obligation == conformance.FurtherDuty
		if !*allChecks {
			config.Run = "^(" + strings.Join(names, "|") + "|writes-nothing-of-the-cores)$"
		}
		report := mustRun(ctx, config)
		Expect(checksWith(conformance.Failed, report)).To(ConsistOf(names), report.String())
		Expect(report).To(ContainElement(And(
			HaveField("Check", names[0]), HaveField("Obligation", obligation), HaveField("Detail", ContainSubstring(complaint)))))
		Expect(report.Verdict(obligation)).To(Equal(conformance.Failed))
		Expect(report.JUnit()).To(ContainSubstring("<failure message="))
	}
	const duty = conformance.FurtherDuty

	DescribeTable("catches a driver that", func(ctx context.Context, f flaw, obligation int, complaint string, names ...string) {
		config := startDriver(behavior{flaw: f})
		// The flaw ends the wait, so this costs time only on a busy machine.
		if !*allChecks {
			config.Quiet = 2 * time.Second
		}
		expectCaught(ctx, config, obligation, complaint, names...)
	},
		Entry("serves another driver's claims", servesAnyStamp, 1, "stamped for another driver", "ignores-other-drivers-claims"),
		Entry("recycles Released addresses", recyclesReleased, 3, "cleared its claimRef", "leaves-a-released-address-alone", "writes-nothing-of-the-cores"),
		Entry("gives one IP to two Services", sharesAnIP, 5, "a second Service got the IP", "serves-one-service-at-a-time"),
		Entry("provisions again after a restart", reprovisionsOnRestart, 2, "more than one address of a family", "survives-a-crash"),
		Entry("detaches for a moment after a restart", detachesOnRestart, 2, "associatedTo of an attached address changed", "survives-a-crash"),
		Entry("ignores ClassResolved", ignoresClassResolved, duty, "ClassResolved is False", "waits-for-class-resolved"),
		Entry("leaves out the UID", omitsUID, duty, "without the claim's UID", "sets-the-claims-uid"),
		Entry("names addresses its own way", misnamesAddresses, duty, "must be named ip-", "names-the-address-after-its-ip"),
		Entry("substitutes for a named address", substitutes, duty, "asks for another address", "provisions-no-substitute"),
		Entry("serves a Dual claim before its named address exists", hurriesNamedDualClaims, duty, "does not exist", "completes-a-named-dual-claim"),
		Entry("provisions for each edit of a claim", provisionsForEachEdit, duty, "a second address", "provisions-no-second-address"),
		Entry("deletes Released addresses", deletesReleased, duty, "deleted a Released address", "keeps-a-released-address"),
	)

	DescribeTable("waits in vain for a driver that", func(ctx context.Context, f flaw, obligation int, complaint string, names ...string) {
		config := startDriver(behavior{flaw: f})
		config.Timeout = 3 * time.Second
		expectCaught(ctx, config, obligation, complaint, names...)
	},
		Entry("misses a theft", missesConflicts, 6, "to be Conflict", "sets-and-clears-conflict"),
		Entry("leaves a deleted Service in associatedTo", remembersDeletedServices, 5, "once the Service is deleted",
			"attaches-a-service", "attaches-a-dual-stack-service"),
		Entry("attaches half of a Dual claim", attachesOneFamily, 5, "a Service to show its claim's IPs", "attaches-a-dual-stack-service"),
		Entry("takes the class from the spec", readsClassFromSpec, 1, "a claim to be Bound", "reads-the-class-from-status"),
		Entry("never completes a Dual claim that names an address", skipsNamedDualClaims, duty, "a claim to be Bound", "completes-a-named-dual-claim"),
	)

	It("catches a driver that does not copy the reclaim policy", func(ctx context.Context) {
		expectCaught(ctx, startDriver(behavior{flaw: ignoresThePolicy}), 2, "has the reclaimPolicy Retain, and its class Delete",
			"provisions-pre-bound", "provisions-ipv6", "provisions-dual-stack")
	})

	It("catches a driver that keeps a deleted address's reservation", func(ctx context.Context) {
		config := startDriver(behavior{flaw: leaksReservations})
		config.Restart = nil
		expectCaught(ctx, config, 4, "the provider still has its reservation", "releases-at-the-provider")
	})

	It("catches a driver that abandons a teardown when it restarts", func(ctx context.Context) {
		config := startDriver(behavior{flaw: abandonsTeardownOnRestart, latency: providerLatency})
		expectCaught(ctx, config, 2, "the provider still has its reservation", "survives-a-crash")
	})

	It("catches a driver that reserves anew when it restarts", func(ctx context.Context) {
		config := startDriver(behavior{flaw: keysByProcess, latency: providerLatency})
		config.Timeout = 3 * time.Second
		expectCaught(ctx, config, duty, "reservations that no address records", "leaks-nothing-in-a-crash")
	})

	It("catches a driver that hands an IP to another namespace at once", func(ctx context.Context) {
		config := startDriver(behavior{flaw: skipsDrain})
		// On a busy machine the move itself can take the default second.
		config.DrainTime = 10 * time.Second
		expectCaught(ctx, config, duty, "must wait 10s", "drains-before-another-namespace")
	})

	It("catches a driver that ignores ClassResolved, with a class that labels open", func(ctx context.Context) {
		reserveByLabels()
		config := startDriver(behavior{flaw: ignoresClassResolved})
		expectCaught(ctx, config, duty, "ClassResolved is False", "waits-for-class-resolved")
	})
})

// providerLatency keeps an operation in flight for long enough that a restart interrupts it.
const providerLatency = 400 * time.Millisecond
