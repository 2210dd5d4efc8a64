package conformance_test

import (
	"context"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/conformance"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var (
	k *Cluster
	// driverClient has the shipped role for drivers, and what the test double needs beyond it.
	driverClient client.Client
)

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
	k.Shell("create", "clusterrole", "balancer", "--verb=update", "--resource=services/status")
	k.Shell("create", "clusterrole", "deleter", "--verb=delete", "--resource=ipaddresses."+v1alpha1.GroupVersion.Group)
	for _, role := range []string{"balancer", "deleter"} {
		k.Shell("create", "clusterrolebinding", role, "--clusterrole="+role, "--group=system:serviceaccounts:default")
	}
	driverClient = k.User("default", "address-controller-driver", true).Client
})

// startDriver runs the test double until the spec ends, and returns a Config that can check all of it.
func startDriver(b behavior) conformance.Config {
	provider := &fakeProvider{reservations: map[string]string{}}
	var kill func()
	restarts := 0
	start := func() {
		d := &flawedDriver{
			Client: driverClient, behavior: b, provider: provider, restarts: restarts, started: time.Now(),
			firstSeen: map[string]time.Time{}, lastAttached: map[string]attachment{},
		}
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { wait.UntilWithContext(ctx, d.round, 20*time.Millisecond) })
		kill = func() {
			cancel()
			running.Wait()
		}
	}
	start()
	DeferCleanup(func() {
		Eventually(k.Objects).Should(ConsistOf(HaveField("ObjectMeta.Name", Public)), "the suite cleans up")
	})
	DeferCleanup(func() { kill() })
	return conformance.Config{
		Cluster: k.Config, Class: Public, Features: conformance.Features, Provider: provider, Timeout: 10 * time.Second, Quiet: 300 * time.Millisecond,
		Restart: func(context.Context) error {
			kill()
			restarts++
			start()
			return nil
		},
	}
}

func mustRun(ctx context.Context, config conformance.Config) conformance.Report {
	GinkgoHelper()
	report, err := conformance.Run(ctx, config)
	Expect(err).NotTo(HaveOccurred(), report.String())
	return report
}

func checksWith(verdict conformance.Verdict, report conformance.Report) []string {
	var names []string
	for _, result := range report {
		if result.Verdict == verdict {
			names = append(names, result.Check)
		}
	}
	return names
}
