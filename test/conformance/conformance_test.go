package conformance_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/cmd/conformance/app"
	"sdn.cozystack.io/address-controller/pkg/conformance"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// reserveByLabels opens the class to labelled namespaces alone, until the spec ends.
func reserveByLabels() {
	class := Class(Public).Obj
	k.Edit(class, func() {
		class.Spec.AllowedNamespaces = &v1alpha1.AllowedNamespaces{MatchLabels: map[string]string{"example.com/test": "true"}}
	})
	DeferCleanup(func() { k.Edit(class, func() { class.Spec.AllowedNamespaces = nil }) })
}

var _ = Describe("The suite", func() {
	It("passes a sound driver whose provider picks the IP, and leaves no reservation", func(ctx context.Context) {
		config := startDriver(behavior{})
		Expect(mustRun(ctx, config)).To(HaveEach(HaveField("Verdict", conformance.Passed)))
		Expect(config.Provider.(conformance.ReservationLister).ListReservations(ctx)).To(BeEmpty())
	})

	It("passes a cloud driver that shows hostnames, and is slow to allocate after a restart", func(ctx context.Context) {
		config := startDriver(behavior{hostname: true, latency: 50 * time.Millisecond, warmUp: 500 * time.Millisecond})
		config.Features, config.HostnameIngress, config.Strict = []conformance.Feature{conformance.Association}, true, true
		config.Run = "crash|service|namespace|detaches"
		report := mustRun(ctx, config)
		Expect(checksWith(conformance.Passed, report)).To(ConsistOf("survives-a-crash", "leaks-nothing-in-a-crash", "attaches-a-service",
			"serves-one-service-at-a-time", "keeps-to-the-namespace", "drains-before-another-namespace"), report.String())
		Expect(report.Failed()).To(BeFalse(), report.String())
	})

	It("gives its namespaces the labels that the class asks for", func(ctx context.Context) {
		reserveByLabels()
		config := startDriver(behavior{})
		config.Features, config.Run = []conformance.Feature{conformance.DualStack}, "class-resolved|uid"
		Expect(checksWith(conformance.Passed, mustRun(ctx, config))).To(ConsistOf("waits-for-class-resolved", "sets-the-claims-uid"))
	})

	It("only warns of a driver that cannot take an IP off a live Service", func(ctx context.Context) {
		config := startDriver(behavior{flaw: leavesIPOnService})
		if !*allChecks {
			config.Features, config.Run = []conformance.Feature{conformance.Association, conformance.DualStack}, "taches"
		}
		report := mustRun(ctx, config)
		Expect(checksWith(conformance.Warning, report)).To(
			ConsistOf("attaches-and-detaches", "attaches-dual-stack", "detaches-before-the-address-goes"), report.String())
		Expect(report.Verdict(5)).To(Equal(conformance.Passed))
		Expect(report.Failed()).To(BeFalse())
	})

	It("reports what it cannot observe as not checked", func(ctx context.Context) {
		config := startDriver(behavior{flaw: leaksReservations})
		config.Features, config.Provider, config.Restart = nil, nil, nil
		config.Run = "crash|provider|lost|conflict|taches"
		report := mustRun(ctx, config)
		Expect(report).To(HaveEach(HaveField("Verdict", conformance.NotChecked)))
		Expect(report.String()).To(Containing("not checked  releases-at-the-provider: the API does not show", "survives-a-crash: the suite cannot restart"))
	})

	It("returns an error for a claimed feature that the cluster keeps it from checking", func(ctx context.Context) {
		class := Class(Public).Obj
		k.EditStatus(class, func() { class.Status.LoadBalancerClass = "no Service can have this" })
		DeferCleanup(func() { k.EditStatus(class, func() { class.Status.LoadBalancerClass = "" }) })
		config := startDriver(behavior{})
		config.Features, config.Run = []conformance.Feature{conformance.Association}, "attaches-a-service"
		report, err := conformance.Run(ctx, config)
		Expect(err).To(RefusedWith("the feature association is claimed", "the cluster refuses the Service"))
		Expect(report.Failed()).To(BeFalse())
	})

	It("stops with an error, and blames no driver, when the restart hook fails", func(ctx context.Context) {
		config, broken := startDriver(behavior{}), errors.New("no such process")
		config.Run = "crash"
		config.Restart = func(context.Context) error { return broken }
		report, err := conformance.Run(ctx, config)
		Expect(err).To(MatchError(broken))
		Expect(report.Failed()).To(BeFalse())
	})

	It("refuses a class whose own addresses it would use up", func(ctx context.Context) {
		spare := Address("203.0.113.1").Obj
		k.Create(spare)
		DeferCleanup(k.ForceDelete, spare)
		k.Await(spare, Unclaimed())
		_, err := conformance.Run(ctx, conformance.Config{Cluster: k.Config, Class: Public})
		Expect(err).To(RefusedWith(spare.Name))
		k.Check(spare, Unclaimed())
	})
})

var _ = Describe("The program", func() {
	run := func(args ...string) (int, string) {
		var output strings.Builder
		code := app.Main(append([]string{"--kubeconfig=" + k.Kubeconfig, "--class=" + Public, "--quiet=100ms"}, args...), &output, &output)
		return code, output.String()
	}

	DescribeTable("exits, for a driver that leaves out the UID,", func(wantCode int, wantText string, args ...string) {
		startDriver(behavior{flaw: omitsUID})
		code, output := run(args...)
		Expect(output).To(ContainSubstring(wantText))
		Expect(code).To(Equal(wantCode), output)
	},
		Entry("with 0 and a warning", 0, "warning      sets-the-claims-uid", "--run=uid"),
		Entry("with 1 if it is strict", 1, "FAILED       sets-the-claims-uid", "--run=uid", "--strict"),
		Entry("with 2 if a claimed feature is not selected", 2, "the feature conflict is claimed", "--run=uid", "--features=conflict"),
		Entry("with 1 if there is a failure as well", 1, "FAILED", "--run=uid", "--features=conflict", "--strict"),
		Entry("with 2 if the restart command fails", 2, `exit status 7, with the output "oops"`, "--run=crash", "--restart-command=echo oops; exit 7"),
	)

	It("runs the restart command for each crash", func() {
		startDriver(behavior{})
		log := filepath.Join(GinkgoT().TempDir(), "restarts")
		code, output := run("--run=crash", "--restart-command=echo restart >>'"+log+"'")
		Expect(code).To(BeZero(), output)
		Expect(output).To(ContainSubstring("passed       survives-a-crash"))
		Expect(os.ReadFile(log)).To(BeEquivalentTo(strings.Repeat("restart\n", 3)))
	})
})
