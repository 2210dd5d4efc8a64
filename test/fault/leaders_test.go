package fault

import (
	"context"
	"fmt"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("With two manager processes", Label("leases"), Ordered, ContinueOnFailure, func() {
	const claims, addresses = 100, 120
	var (
		program, kubeconfig string
		leader, standby     *controlplane.Process
	)
	run := func() *controlplane.Process {
		process, err := k.Run(program, "--kubeconfig="+kubeconfig, "--leader-elect", "--health-probe-bind-address=0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() {
			process.Kill()
			GinkgoWriter.Printf("The end of a manager's log:\n%s", tail(process.Log()))
			Expect(process.Log()).NotTo(ContainSubstring("DATA RACE"))
		})
		return process
	}
	awaitTakeover := func(what string, since time.Time) {
		Eventually(standby.Log).Should(ContainSubstring("Bound an address"))
		AddReportEntry("seconds from "+what+" to the successor's first bind", fmt.Sprintf("%.1f", time.Since(since).Seconds()))
	}
	awaitAllBound := func() map[string]int {
		Eventually(census).Should(HaveKeyWithValue("claims Bound", claims))
		converge()
		return census()
	}
	exactly := Equal(map[string]int{"claims Bound": claims, "addresses Bound": claims, "addresses Available": addresses - claims})

	BeforeAll(func(ctx context.Context) {
		var err error
		program, err = k.Build(ctx, "./cmd", "manager")
		Expect(err).NotTo(HaveOccurred())
		kubeconfig, err = k.WriteKubeconfig(k.ManagerConfig, controlplane.ManagerNamespace)
		Expect(err).NotTo(HaveOccurred())
	})
	BeforeEach(func() {
		DeferCleanup(func() { k.Delete(Lease()) })
		leader = run()
		Eventually(k.Leader).ShouldNot(BeEmpty())
		standby = run()
		k.Create(Class(Public).Obj)
		supply(addresses)
		converge()
	})

	It("kill -9 of the leader in a burst leaves each claim one address", func() {
		var killed time.Time
		burst(claims, func() {
			leader.Kill()
			killed = time.Now()
		})
		awaitTakeover("kill -9", killed)
		Expect(awaitAllBound()).To(exactly)
	})

	It("SIGTERM to the leader in a burst leaves each claim one address", func() {
		var stopped time.Time
		burst(claims, func() {
			Expect(leader.Signal(syscall.SIGTERM)).To(Succeed())
			stopped = time.Now()
		})
		awaitTakeover("SIGTERM", stopped)
		Expect(leader.ExitCode()).To(BeZero())
		Expect(awaitAllBound()).To(exactly)
	})

	It("a leader that was frozen past its lease starts no write when it resumes", func() {
		history.LateWrites = true
		DeferCleanup(func() { history.LateWrites = false })
		var frozen time.Time
		burst(claims, func() {
			Expect(leader.Signal(syscall.SIGSTOP)).To(Succeed())
			frozen = time.Now()
		})
		awaitTakeover("a freeze", frozen)
		awaitAllBound()

		// The lease is free again, and only the deposed leader is left to serve a new claim.
		Expect(standby.Signal(syscall.SIGTERM)).To(Succeed())
		Expect(standby.ExitCode()).To(BeZero())
		unserved := Claim(ns, "unserved").Obj
		k.Create(unserved)
		Expect(leader.Signal(syscall.SIGCONT)).To(Succeed())
		Eventually(leader.Exited).Should(BeClosed())
		k.Check(unserved, WithFinalizers())

		run()
		k.Await(unserved, InPhase(v1alpha1.ClaimBound))
		converge()
		Expect(census()).To(HaveKeyWithValue("addresses Bound", claims+1))
	})

	It("a restart of the API server in a burst leaves each claim one address", func() {
		var back time.Time
		burst(claims, func() {
			Expect(k.RestartAPIServer()).To(Succeed())
			back = time.Now()
		})
		// If the leader lost its lease meanwhile it has exited, and the standby takes over.
		Expect(awaitAllBound()).To(exactly)
		AddReportEntry("seconds from the API server's return until all is bound", fmt.Sprintf("%.1f", time.Since(back).Seconds()))
	})
})
