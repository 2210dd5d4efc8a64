// Package e2e installs the product as an admin would, and runs the shipped
// programs under their Deployments' own accounts and arguments.
package e2e

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

const (
	ip1, ip2, ip3 = "203.0.113.7", "203.0.113.8", "203.0.113.9"
	system        = controlplane.ManagerNamespace
)

var (
	// k has the bundle and the policies, and two managers. Each spec finds it empty.
	k        *Cluster
	managers [2]*controlplane.Pod
	programs string

	ns     string
	tenant *Cluster
)

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "End to end")
}

var _ = BeforeSuite(func() {
	k = install("kubectl apply -f dist/install.yaml -f dist/policies.yaml")
	programs = k.BuildPrograms("manager", "range-driver", "kubectl-ipaddr")
	managers[0] = startManager(k, system)
	Eventually(k.Leader).ShouldNot(BeEmpty())
	managers[1] = startManager(k, system)
	awaitPolicies(k)
})

var _ = BeforeEach(func() {
	ns = k.Namespace()
	tenant = k.Tenant(ns)
	DeferCleanup(func() {
		// The manager's deletions pass the policies, so the claims go first.
		Eventually(func() []client.Object {
			for _, object := range k.Objects() {
				_ = k.Client.Delete(context.Background(), object) // Refused while it is Bound.
			}
			return k.Objects()
		}).Should(BeEmpty())
	})
})

// install starts an empty cluster and runs a script in it.
func install(script string) *Cluster {
	GinkgoHelper()
	c := StartBare(controlplane.Options{WithoutCRDs: true, WithoutControllers: true})
	run(c, script+"\nkubectl wait crd --all --for=condition=Established")
	// Started later than the CRDs, the garbage collector need not wait to discover them.
	_, err := c.RunControllers(c.Kubeconfig, controlplane.UsualControllers)
	Expect(err).NotTo(HaveOccurred())
	return c
}

// run runs a script as the admin, from the repository's root.
func run(c *Cluster, script string) string {
	GinkgoHelper()
	output, err := c.Bash(context.Background(), controlplane.Path("."), programs, script)
	Expect(err).NotTo(HaveOccurred())
	return output
}

func startManager(c *Cluster, namespace string) *controlplane.Pod {
	GinkgoHelper()
	return c.StartPod(namespace, controlplane.ManagerName, programs)
}

// awaitPolicies waits until the API server has loaded them, the one with parameters too.
func awaitPolicies(c *Cluster) {
	GinkgoHelper()
	namespace, closed := c.Namespace(), Class("closed").Reserved(nil).Obj
	user := c.Tenant(namespace)
	c.Create(closed)
	Eventually(user.TryCreate).WithArguments(Claim(namespace, "probe").Class(closed.Name).Obj).Should(RefusedWith("reserved"))
	Eventually(user.TryCreate).WithArguments(Claim(namespace, "probe").Naming("any").Obj).Should(RefusedWith("addressName"))
	c.Delete(closed)
	c.AwaitGone(closed)
}

// bound creates an address and a claim for it, and waits until both say so.
func bound(c *Cluster, claim ClaimBuilder, address AddressBuilder) (*v1alpha1.IPAddressClaim, *v1alpha1.IPAddress) {
	GinkgoHelper()
	c.Create(address.Obj)
	c.Await(address.Obj, Unclaimed())
	c.Create(claim.Obj)
	c.Await(claim.Obj, BoundWith(address.Obj.Spec.Address), Not(Stamped("")))
	c.Await(address.Obj, InPhase(v1alpha1.AddressBound))
	return claim.Obj, address.Obj
}

func release(c *Cluster, claim *v1alpha1.IPAddressClaim, address *v1alpha1.IPAddress) {
	GinkgoHelper()
	c.Delete(claim)
	c.AwaitGone(claim)
	c.Await(address, InPhase(v1alpha1.AddressReleased))
}
