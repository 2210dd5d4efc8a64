package conformance_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/wait"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/conformance"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var k *Cluster

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conformance")
}

var _ = BeforeSuite(func() {
	k = Start(controlplane.Options{})
	mgr := k.NewManager()
	mgr.Start()
	DeferCleanup(mgr.Stop)
	k.Create(Class(Public).Policy(v1alpha1.ReclaimDelete).Obj)
})

// drive runs the test driver under the shipped role for drivers, and the right to be its own load balancer.
func drive(broken flaw) *cloud {
	role := fmt.Sprint("balancer-", broken)
	k.Shell("create", "clusterrole", role, "--verb=update", "--resource=services/status")
	k.Shell("create", "clusterrolebinding", role, "--clusterrole="+role, "--group=system:serviceaccounts:default")
	DeferCleanup(func() { k.Shell("delete", "clusterrole,clusterrolebinding", role) })
	account := k.User("default", "address-controller-driver", true)
	d := &cloudDriver{Client: account.Client, cloud: &cloud{reservations: map[string]string{}}, flaw: broken}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, d.round, 20*time.Millisecond) })
	DeferCleanup(func() {
		stop()
		running.Wait()
	})
	return d.cloud
}

func judge(ctx context.Context, provider conformance.Provider, features ...conformance.Feature) (conformance.Report, []conformance.Verdict) {
	GinkgoHelper()
	report, err := conformance.Run(ctx, conformance.Config{
		Cluster: k.Config, Class: Public, Features: features, Provider: provider, Timeout: 10 * time.Second, Quiet: 500 * time.Millisecond,
	})
	Expect(err).NotTo(HaveOccurred())
	Eventually(k.Objects).Should(ConsistOf(HaveField("ObjectMeta.Name", Public)), "it cleans up")
	var verdicts []conformance.Verdict
	for obligation := 1; obligation <= 6; obligation++ {
		verdicts = append(verdicts, report.Verdict(obligation))
	}
	return report, verdicts
}

func allBut(obligation int, verdict conformance.Verdict) []conformance.Verdict {
	verdicts := slices.Repeat([]conformance.Verdict{conformance.Passed}, 6)
	verdicts[obligation-1] = verdict
	return verdicts
}

var _ = Describe("The suite", func() {
	It("passes a sound driver whose provider picks the IP, and leaves no reservation", func(ctx context.Context) {
		provider := drive(none)
		report, verdicts := judge(ctx, provider, conformance.Features...)
		Expect(verdicts).To(HaveEach(conformance.Passed), report.String())
		Expect(slices.DeleteFunc(report, func(r conformance.Result) bool { return r.Verdict == conformance.Passed })).To(
			ConsistOf(HaveField("Check", "survives-a-crash")))
		provider.mu.Lock()
		defer provider.mu.Unlock()
		Expect(provider.reservations).To(BeEmpty())
	})

	DescribeTable("fails just that obligation of a driver that", func(ctx context.Context, broken flaw, obligation int, complaint string) {
		report, verdicts := judge(ctx, drive(broken), conformance.Association, conformance.Conflict)
		Expect(verdicts).To(Equal(allBut(obligation, conformance.Failed)), report.String())
		Expect(report.String()).To(ContainSubstring(complaint))
		Expect(report.JUnit()).To(ContainSubstring("<failure message="))
	},
		Entry("serves another driver's claims", servesAnyStamp, 1, "stamped for another driver"),
		Entry("does not copy the reclaim policy", ignoresThePolicy, 2, "has the reclaimPolicy Retain, and its class Delete"),
		Entry("recycles Released addresses", recyclesReleased, 3, "cleared its claimRef"),
		Entry("keeps a deleted address's reservation", leaksReservations, 4, "the provider still has its reservation"),
		Entry("gives one IP to two Services", sharesAnIP, 5, "a second Service got the IP"),
		Entry("misses a theft", missesConflicts, 6, "to be Conflict"),
	)

	It("reports what it cannot observe as not checked", func(ctx context.Context) {
		drive(leaksReservations)
		report, verdicts := judge(ctx, nil)
		Expect(verdicts[4:]).To(HaveEach(conformance.NotChecked))
		Expect(report.String()).To(ContainSubstring("not checked  releases-at-the-provider"))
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
