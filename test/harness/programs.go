package harness

import (
	"context"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// BuildPrograms compiles programs of cmd/ into the cluster's folder, and returns that.
func (c *Cluster) BuildPrograms(names ...string) string {
	ginkgo.GinkgoHelper()
	for _, name := range names {
		pkg := "./cmd/" + name
		if name == "manager" {
			pkg = "./cmd"
		}
		_, err := c.Build(context.Background(), pkg, name)
		c.Must(err)
	}
	return c.Dir
}

// StartPod runs one replica of a shipped Deployment until the end of the current spec or container, and waits until it is ready.
func (c *Cluster) StartPod(namespace, deployment, programs string, extra ...string) *controlplane.Pod {
	ginkgo.GinkgoHelper()
	pod, err := c.RunDeployment(context.Background(), client.ObjectKey{Namespace: namespace, Name: deployment}, programs, extra...)
	c.Must(err)
	ginkgo.DeferCleanup(func() {
		pod.Kill()
		c.Expect(pod.Log()).NotTo(gomega.ContainSubstring("DATA RACE"))
	})
	c.Eventually(Fetch).WithArguments("http://"+pod.Probes+"/readyz", "").Should(gomega.Equal("200 ok"), pod.Log)
	return pod
}

// Versions returns the resourceVersion of each of Objects, to show that nothing is written.
func (c *Cluster) Versions() map[string]string {
	ginkgo.GinkgoHelper()
	versions := map[string]string{}
	for _, object := range c.Objects() {
		versions[client.ObjectKeyFromObject(object).String()+" "+string(object.GetUID())] = object.GetResourceVersion()
	}
	return versions
}
