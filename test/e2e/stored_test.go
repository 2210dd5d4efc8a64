package e2e

import (
	"context"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

// Each file in testdata is etcd's content under some release. Add files; never change one.
var _ = It("Stored objects in every phase load whole, and are left unchanged", func() {
	files, err := filepath.Glob("testdata/stored-*.yaml")
	Expect(err).NotTo(HaveOccurred())
	Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		c := Start(controlplane.Options{})
		decoder := serializer.NewCodecFactory(c.Client.Scheme(), serializer.EnableStrict).UniversalDeserializer()
		var objects []client.Object
		phases := sets.New[string]()
		for document := range strings.SplitSeq(ReadFile("test/e2e/"+file), "\n---\n") {
			object, kind, err := decoder.Decode([]byte(document), nil, nil)
			Expect(err).NotTo(HaveOccurred())
			objects = append(objects, object.(client.Object))
			phases.Insert(kind.Kind + " " + strings.Join(Captures(`(?m)^  phase: (\w+)`, document), ""))
		}
		Expect(sets.List(phases)).To(ContainElements("IPAddressClaim Pending", "IPAddressClaim Bound", "IPAddressClaim Lost", "IPAddress Pending",
			"IPAddress Available", "IPAddress Bound", "IPAddress Released", "IPAddress Conflict", "IPAddress Lost"))
		c.Shell("create", "namespace", "shop")
		c.Store(objects...)

		mgr := c.NewManager()
		DeferCleanup(mgr.Stop)
		mgr.Start()
		mgr.Settle()
		Expect(mgr.Requests(func(r wiretap.Request) bool { return r.IsWrite() && r.Resource != "events" })).To(BeEmpty())
		for _, stored := range objects {
			loaded := stored.DeepCopyObject().(client.Object)
			Expect(c.Load(loaded)).To(Succeed())
			// The API server checks a write against today's schema, so this shows that the object can still be edited.
			Expect(c.Client.Update(context.Background(), loaded.DeepCopyObject().(client.Object), client.DryRunAll)).To(Succeed())
			loaded.SetResourceVersion("")
			loaded.GetObjectKind().SetGroupVersionKind(stored.GetObjectKind().GroupVersionKind())
			Expect(loaded).To(BeComparableTo(stored))
		}
		mgr.Stop()
	}
})
