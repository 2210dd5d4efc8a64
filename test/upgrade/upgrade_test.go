//go:build lab && linux

// Package upgrade installs the release, puts it to use, and follows
// docs/admins/upgrade.md to this checkout and back, with the client running.
package upgrade

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

const (
	core   = controlplane.ManagerName
	driver = controlplane.DriverName

	installBundles = "kubectl apply -f dist/install.yaml -f dist/policies.yaml -f dist/range-driver.yaml"
)

// The two checkouts. A step runs in one of them, with its bundles, chart and plugin.
var released, current string

func TestUpgrade(t *testing.T) {
	released, current = controlplane.ReleasedPath("."), controlplane.Path(".")
	RegisterFailHandler(Fail)
	RunSpecs(t, "Upgrade")
}

// bundleCommand returns the documented command that upgrades one of the two Deployments.
func bundleCommand(deployment string) string {
	GinkgoHelper()
	commands := strings.Split(strings.TrimSpace(Documented("Upgrade")[0]), "\n")
	Expect(commands).To(HaveExactElements(ContainSubstring("install.yaml"), ContainSubstring("range-driver.yaml")))
	if deployment == core {
		return commands[0]
	}
	return commands[1]
}

// step runs a script in a checkout, after which the given Deployments must run that checkout's build.
// No connection may fail, both programs must work, and nothing that the release stored may have changed.
func (u *usedCluster) step(name, checkout, script string, deployments ...string) {
	GinkgoHelper()
	u.client.Undisturbed(name, func() {
		u.BashIn(checkout, script)
		u.RollOut()
		for _, deployment := range deployments {
			u.checkouts[deployment] = checkout
		}
		u.expectVersions()
		u.ExpectWorking(public)
		u.BashIn(checkout, Documented("Upgrade")[2])
	})
	u.expectUnchanged()
}

// expectVersions keeps these specs from testing one build against itself.
func (u *usedCluster) expectVersions() {
	GinkgoHelper()
	for deployment, checkout := range u.checkouts {
		versions := Captures(`"msg":"Starting","version":"(.*?)"`, u.AwaitLeader(deployment).Log())
		Expect(versions).To(HaveLen(1))
		if checkout == released {
			Expect(versions[0]).To(Equal("released"), deployment)
		} else {
			Expect(versions[0]).NotTo(Equal("released"), deployment)
		}
	}
}

var _ = DescribeTable("An upgrade and a rollback with the bundles change nothing, half-way or whole", func(first, second string) {
	u := putToUse(lab.StartWith(released, installBundles))
	u.step("upgrade "+first+" alone", current, bundleCommand(first), first)
	u.step("upgrade "+second+" too", current, bundleCommand(second), second)
	u.step("roll back", released, Documented("Upgrade")[0], core, driver)
	u.expectStillManaged()
},
	Entry("with the core first", core, driver),
	Entry("with the driver first", driver, core),
)

var _ = It("An upgrade and a rollback with Helm change nothing", func() {
	u := putToUse(lab.StartWith(released, `
		kubectl apply -f `+controlplane.Path("test/upgrade/testdata/monitoring-crds.yaml")+`
		kubectl wait crd --all --for=condition=Established
		helm install address-controller dist/chart -n addresses --create-namespace \
			--set policies.enabled=true,rangeDriver.enabled=true,monitoring.enabled=true,image.tag=released`))
	u.step("helm upgrade", current, Documented("Upgrade")[1], core, driver)
	Expect(u.Shell("get", "servicemonitors", "-A", "-o", "yaml")).To(And(ContainSubstring("authorization"), Not(ContainSubstring("bearerTokenFile"))))
	u.step("helm rollback", released, Documented("Roll back")[0]+Documented("Finish the rollback")[0], core, driver)
	u.step("helm upgrade again", current, Documented("Upgrade")[1], core, driver)
	u.expectStillManaged()
})

var _ = It("Helm's takeover of the release's bundles changes nothing", func() {
	u := putToUse(lab.StartWith(released, installBundles))
	u.step("take over", current, Documented("Where the CRDs exist already")[0], core, driver)
	u.expectStillManaged()
})
