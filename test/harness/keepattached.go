package harness

import (
	"context"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

// InstallKeepAttached applies the bundle of that policy which fits the API server, and waits until it is in force.
// The function that it returns removes the policy, and waits for that too.
func (c *Cluster) InstallKeepAttached() (remove func()) {
	ginkgo.GinkgoHelper()
	bundle := "dist/keep-attached-v1beta1.yaml"
	if strings.Contains(c.Shell("get", "--raw", "/apis/admissionregistration.k8s.io/v1"), "mutatingadmissionpolicies") {
		bundle = "dist/keep-attached.yaml"
	}
	c.Shell("apply", "-f", bundle)
	c.AwaitKeepAttached(true)
	return func() {
		c.Shell("delete", "-f", bundle)
		c.AwaitKeepAttached(false)
	}
}

// AwaitKeepAttached waits until that policy is in force, or no longer is.
func (c *Cluster) AwaitKeepAttached(inForce bool) {
	ginkgo.GinkgoHelper()
	probe := fixtures.Service(c.Namespace(), "probe").ClusterIP().Using("probe").Annotated(v1alpha1.ServiceAutoClaimedAnnotation, "probe").Obj
	c.Create(probe)
	defer c.Delete(probe)
	c.Eventually(func() (bool, error) {
		reset := probe.DeepCopy()
		reset.Annotations = nil
		err := c.Client.Update(context.Background(), reset, client.DryRunAll)
		return len(reset.Annotations) > 0, err
	}).Should(gomega.Equal(inForce))
}
