package e2e

import (
	"context"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

const listAll = "kubectl get ipclass,ipaddr,ipclaim -A -o json"

// earlierInstallation is what put the CRDs into a cluster.
type earlierInstallation struct{ namespace, install, uninstall string }

func fromBundles() earlierInstallation {
	return earlierInstallation{system, Documented("With the bundles")[0], Documented("Uninstall")[0]}
}

func fromAnotherRelease() earlierInstallation {
	return earlierInstallation{"old", "helm install old dist/chart -n old --create-namespace", "helm uninstall old -n old"}
}

// The documented commands, in their order.
const (
	takeOwnership = iota
	leaveCRDsAlone
)

// test/upgrade has the takeover in place, under traffic.
var _ = DescribeTable("Helm installs into another namespace where the CRDs exist already, and no address changes",
	func(ctx context.Context, installation func() earlierInstallation, way int) {
		Expect(controlplane.Tool(ctx, "helm")).To(BeAnExistingFile())
		earlier := installation()
		command := strings.ReplaceAll(Documented("Where the CRDs exist already")[way], "-n "+system, "-n addresses")
		c := install(earlier.install)
		try := func(script string) error {
			_, err := c.Bash(ctx, controlplane.Path("."), programs, script)
			return err
		}
		manager, namespace := startManager(c, earlier.namespace), c.Namespace()
		c.Create(Class(Public).Obj)
		bound(c, Claim(namespace, "web"), Address(ip1))
		manager.Kill()
		before := run(c, listAll)

		By("making a CRD differ from the chart's, as an older one would")
		const crd, description = "crd/ipaddresses.local.sdn.cozystack.io", "/spec/versions/0/schema/openAPIV3Schema/description"
		run(c, "kubectl patch "+crd+` --type=json -p '[{"op":"replace","path":"`+description+`","value":"An older text."}]'`)

		Expect(try(command)).To(MatchError(ContainSubstring("is installed in namespace " + earlier.namespace)))
		run(c, earlier.uninstall)
		Expect(try(Documented("With Helm")[0])).To(MatchError(Containing("CustomResourceDefinition", "invalid ownership metadata")))

		run(c, command)
		Expect(strings.Contains(run(c, "kubectl get -o json "+crd), "An older text.")).To(Equal(way == leaveCRDsAlone))

		By("upgrading to a chart in which every CRD has changed")
		newer := filepath.Join(GinkgoT().TempDir(), "chart")
		run(c, "cp -R dist/chart "+newer+"; sed 's/Written by/A newer text by/' dist/chart/generated/crds.yaml >"+newer+"/generated/crds.yaml")
		run(c, strings.Replace(Documented("Upgrade")[1], "dist/chart", newer+" --force-conflicts", 1))
		Expect(strings.Contains(run(c, "kubectl get -o json "+crd), "A newer text")).To(Equal(way == takeOwnership))
		Expect(run(c, listAll)).To(Equal(before))

		manager = startManager(c, "addresses")
		bound(c, Claim(namespace, "next"), Address(ip2))
		manager.Kill()
		before = run(c, listAll)
		run(c, Documented("With Helm")[1])
		Expect(run(c, listAll)).To(Equal(before))
		Expect(run(c, "kubectl get crd -o json")).NotTo(ContainSubstring(`"deletionTimestamp": "`))
	},
	Entry("after the bundles, by taking them over", fromBundles, takeOwnership),
	Entry("after a release of another name, by taking them over", fromAnotherRelease, takeOwnership),
	Entry("after the bundles, by leaving them alone", fromBundles, leaveCRDsAlone),
)
