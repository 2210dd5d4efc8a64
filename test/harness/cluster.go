// Package harness is what the suites share: a control plane, the manager under
// its shipped rights, and the things that tenants, admins and drivers do.
package harness

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
)

const (
	// Patience is how long a condition may take to come true, on a busy machine.
	Patience = 60 * time.Second
	polling  = 10 * time.Millisecond
)

var persistence = wait.Backoff{Steps: 200, Duration: time.Millisecond, Jitter: 2}

// Cluster acts as the cluster admin. Its methods fail the test on any error.
type Cluster struct {
	*controlplane.ControlPlane
	gomega.Gomega
	// ManagerConfig has the shipped ServiceAccount's rights and no more.
	ManagerConfig *rest.Config

	sentinels sync.Once
}

// Start starts a control plane for the current Ginkgo suite or spec, and applies the shipped manifests.
func Start(options controlplane.Options) *Cluster {
	ginkgo.GinkgoHelper()
	c := StartBare(options)
	var err error
	c.ManagerConfig, err = c.InstallManager(context.Background())
	c.Must(err)
	return c
}

// StartBare is Start with nothing applied.
func StartBare(options controlplane.Options) *Cluster {
	ginkgo.GinkgoHelper()
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	gomega.SetDefaultEventuallyTimeout(Patience)
	gomega.SetDefaultEventuallyPollingInterval(polling)

	c := &Cluster{Gomega: gomega.Default}
	var err error
	c.ControlPlane, err = controlplane.Start(context.Background(), options)
	c.Must(err)
	ginkgo.DeferCleanup(c.Stop)
	return c
}

// Must fails the test if there is an error.
func (c *Cluster) Must(err error) {
	ginkgo.GinkgoHelper()
	c.Expect(err).NotTo(gomega.HaveOccurred())
}

// Namespace creates a namespace with a name of its own.
func (c *Cluster) Namespace() string {
	ginkgo.GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "tenant-"}}
	c.Create(namespace)
	return namespace.Name
}

// Create creates objects in order, and updates them from the replies.
func (c *Cluster) Create(objects ...client.Object) {
	ginkgo.GinkgoHelper()
	for _, object := range objects {
		c.Must(c.Client.Create(context.Background(), object))
	}
}

// Delete asks for an object's deletion, and does not wait.
func (c *Cluster) Delete(object client.Object, options ...client.DeleteOption) {
	ginkgo.GinkgoHelper()
	c.Must(c.Client.Delete(context.Background(), object, options...))
}

// Load reads an object again.
func (c *Cluster) Load(object client.Object) error {
	return c.Client.Get(context.Background(), client.ObjectKeyFromObject(object), object)
}

// Edit reads an object, calls change, and sends a full update.
func (c *Cluster) Edit(object client.Object, change func()) {
	ginkgo.GinkgoHelper()
	c.Must(c.TryEdit(object, change))
}

// TryEdit is Edit that returns the error.
func (c *Cluster) TryEdit(object client.Object, change func()) error {
	return c.update(object, change, func() error { return c.Client.Update(context.Background(), object) })
}

// EditStatus is Edit for the status.
func (c *Cluster) EditStatus(object client.Object, change func()) {
	ginkgo.GinkgoHelper()
	c.Must(c.TryEditStatus(object, change))
}

// TryEditStatus is EditStatus that returns the error.
func (c *Cluster) TryEditStatus(object client.Object, change func()) error {
	return c.update(object, change, func() error { return c.Client.Status().Update(context.Background(), object) })
}

func (c *Cluster) update(object client.Object, change func(), send func() error) error {
	return retry.RetryOnConflict(persistence, func() error {
		if err := c.Load(object); err != nil {
			return err
		}
		change()
		return send()
	})
}

// SetPhase sets an address's phase, as its driver would.
func (c *Cluster) SetPhase(address *v1alpha1.IPAddress, phase v1alpha1.AddressPhase) {
	ginkgo.GinkgoHelper()
	c.EditStatus(address, func() { address.Status.Phase = phase })
}

// ForceDelete deletes an object and strips its finalizers, as an impatient admin would.
func (c *Cluster) ForceDelete(object client.Object) {
	ginkgo.GinkgoHelper()
	c.Must(client.IgnoreNotFound(c.Client.Delete(context.Background(), object)))
	strip := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	c.Must(client.IgnoreNotFound(c.Client.Patch(context.Background(), object, strip)))
}

// Wipe removes every class, address, claim and tenant's Service. A running manager may make another claim meanwhile.
func (c *Cluster) Wipe() {
	ginkgo.GinkgoHelper()
	for _, object := range c.Objects() {
		c.ForceDelete(object)
	}
}

// Objects returns the tenants' Services, then the claims, addresses and classes, but for the sentinels.
func (c *Cluster) Objects() []client.Object {
	ginkgo.GinkgoHelper()
	var objects []client.Object
	for _, list := range []client.ObjectList{
		&corev1.ServiceList{}, &v1alpha1.IPAddressClaimList{}, &v1alpha1.IPAddressList{}, &v1alpha1.IPAddressClassList{},
	} {
		c.Must(c.Client.List(context.Background(), list))
		c.Must(meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			own := object.GetNamespace() == controlplane.ManagerNamespace || object.GetName() == "kubernetes"
			if !own && object.GetName() != Sentinel {
				objects = append(objects, object)
			}
			return nil
		}))
	}
	return objects
}

// Leader returns who holds the manager's lease, or "".
func (c *Cluster) Leader() string {
	lease := Lease()
	if c.Load(lease) != nil {
		return ""
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

// Lease returns the manager's lease, to be loaded or deleted.
func Lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.ManagerNamespace, Name: v1alpha1.LeaseName}}
}

// Shell runs kubectl as the admin, and returns what it prints.
func (c *Cluster) Shell(args ...string) string {
	ginkgo.GinkgoHelper()
	output, err := c.Kubectl(context.Background(), "", args...)
	c.Must(err)
	return output
}
