package harness

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Store writes objects straight into etcd, as an earlier release left them, and returns a function that removes them again.
func (c *Cluster) Store(objects ...client.Object) (remove func()) {
	ginkgo.GinkgoHelper()
	var puts, deletes []clientv3.Op
	for _, object := range objects {
		object.GetObjectKind().SetGroupVersionKind(c.kindOf(object))
		stored, err := json.Marshal(object)
		c.Must(err)
		key := c.etcdKey(object)
		puts, deletes = append(puts, clientv3.OpPut(key, string(stored))), append(deletes, clientv3.OpDelete(key))
	}
	c.commit(puts)
	return func() { c.commit(deletes) }
}

func (c *Cluster) commit(operations []clientv3.Op) {
	ginkgo.GinkgoHelper()
	etcd := c.connectToEtcd()
	defer func() { c.Must(etcd.Close()) }()
	for batch := range slices.Chunk(operations, 100) {
		_, err := etcd.Txn(context.Background()).Then(batch...).Commit()
		c.Must(err)
	}
}

// StoredSince returns the given version of an object and every later one, oldest first, as etcd has them.
// It fails if the object was deleted meanwhile. The API server compacts history that is over five minutes old.
func (c *Cluster) StoredSince(object client.Object) []client.Object {
	ginkgo.GinkgoHelper()
	etcd := c.connectToEtcd()
	defer func() { c.Must(etcd.Close()) }()
	oldest, err := strconv.ParseInt(object.GetResourceVersion(), 10, 64)
	c.Must(err)
	key, decoder := c.etcdKey(object), serializer.NewCodecFactory(c.Client.Scheme()).UniversalDeserializer()

	var versions []client.Object
	var revision int64 // Zero asks for the latest.
	for {
		found, err := etcd.Get(context.Background(), key, clientv3.WithRev(revision))
		c.Must(err)
		c.Expect(found.Kvs).To(gomega.HaveLen(1), "%s was deleted", key)
		version, _, err := decoder.Decode(found.Kvs[0].Value, nil, nil)
		c.Must(err)
		versions = slices.Insert(versions, 0, version.(client.Object))
		if found.Kvs[0].ModRevision <= oldest {
			return versions
		}
		revision = found.Kvs[0].ModRevision - 1
	}
}

func (c *Cluster) connectToEtcd() *clientv3.Client {
	ginkgo.GinkgoHelper()
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{c.EtcdURL()}, Logger: zap.NewNop()})
	c.Must(err)
	return etcd
}

func (c *Cluster) kindOf(object client.Object) schema.GroupVersionKind {
	ginkgo.GinkgoHelper()
	kind, err := c.Client.GroupVersionKindFor(object)
	c.Must(err)
	return kind
}

func (c *Cluster) etcdKey(object client.Object) string {
	ginkgo.GinkgoHelper()
	kind := c.kindOf(object)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	folder := path.Join(resource.Group, resource.Resource)
	if kind.Kind == "Service" {
		folder += "/specs"
	}
	return path.Join("/registry", folder, object.GetNamespace(), object.GetName())
}
