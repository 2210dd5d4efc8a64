package harness

import (
	"context"
	"encoding/json"
	"path"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/api/meta"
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

// Store writes objects straight into etcd, as an earlier release left them, and returns a function that removes them again.
func (c *Cluster) Store(objects ...client.Object) (remove func()) {
	ginkgo.GinkgoHelper()
	var puts, deletes []clientv3.Op
	for _, object := range objects {
		kind, err := c.Client.GroupVersionKindFor(object)
		c.Must(err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		folder := path.Join(resource.Group, resource.Resource)
		if kind.Kind == "Service" {
			folder += "/specs"
		}
		stored, err := json.Marshal(object)
		c.Must(err)
		key := path.Join("/registry", folder, object.GetNamespace(), object.GetName())
		puts, deletes = append(puts, clientv3.OpPut(key, string(stored))), append(deletes, clientv3.OpDelete(key))
	}
	c.commit(puts)
	return func() { c.commit(deletes) }
}

func (c *Cluster) commit(operations []clientv3.Op) {
	ginkgo.GinkgoHelper()
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{c.EtcdURL()}, Logger: zap.NewNop()})
	c.Must(err)
	defer func() { c.Must(etcd.Close()) }()
	for batch := range slices.Chunk(operations, 100) {
		_, err := etcd.Txn(context.Background()).Then(batch...).Commit()
		c.Must(err)
	}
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
