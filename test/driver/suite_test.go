// These specs run pkg/driver against a provider that is as awkward as a cloud, and the example driver against its own.
package driver_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/invariants"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var (
	k       *Cluster
	core    *Manager
	history *invariants.History
	// account has the shipped role for drivers, and no more.
	account *rest.Config
	ns      string
)

func TestDriver(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Driver")
}

var _ = BeforeSuite(func() {
	k = Start(controlplane.Options{Audit: true})
	var err error
	history, err = invariants.Follow(k.ControlPlane)
	k.Must(err)
	DeferCleanup(history.Close)
	account = k.User("default", "address-controller-driver", true).Config
	core = k.NewManager()
	core.Start()
	DeferCleanup(core.Stop)
})

var _ = BeforeEach(func() {
	ns = k.Namespace()
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Print(k.Shell("get", "ipam,svc,events", "-A", "-o", "wide"))
		}
		k.WipeUntilEmpty()
		Expect(history.Violations(context.Background())).To(BeEmpty())
	})
})

// instance is the library, with the fake cloud as its backend. One tap has its requests to both the API server and the cloud.
type instance struct {
	*fakeCloud
	tap              *wiretap.Tap
	settings         driver.Settings
	consistencyDelay time.Duration
	stop             func()
}

// startDriver runs an instance until the end of the spec, and creates its class.
func startDriver(settings driver.Settings) *instance {
	GinkgoHelper()
	settings.ListInterval = 50 * time.Millisecond
	i := &instance{tap: wiretap.New(), settings: settings, consistencyDelay: cloudLag}
	i.fakeCloud = newFakeCloud(i.tap)
	i.start()
	DeferCleanup(func() { i.stop() })
	createClass()
	return i
}

func (i *instance) start() {
	GinkgoHelper()
	d := driver.Driver{Name: Driver(Public), Provisioner: i, Attacher: i, Lister: i, ConsistencyDelay: i.consistencyDelay}
	i.stop = k.RunDriver(d, i.tap.Wrap(account), i.settings, false)
}

func createClass() {
	GinkgoHelper()
	class := Class(Public).Policy(v1alpha1.ReclaimDelete).Obj
	k.Create(class)
	k.Await(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
}

// claimed creates a claim, and returns it and its address once both are Bound.
func claimed(name string) (*v1alpha1.IPAddressClaim, *v1alpha1.IPAddress) {
	GinkgoHelper()
	claim := Claim(ns, name).Obj
	k.Create(claim)
	k.Await(claim, InPhase(v1alpha1.ClaimBound))
	address := Address(claim.Status.Addresses[0].Address).Obj
	k.Await(address, InPhase(v1alpha1.AddressBound))
	return claim, address
}

func idOf(address *v1alpha1.IPAddress) string { return address.Spec.Source.ProviderRef.ID }
