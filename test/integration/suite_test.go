// Package integration drives the real manager through a real control plane.
// Spec names cite the clauses of docs/contract.md.
package integration

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

const (
	ip1, ip2, ip3 = "203.0.113.1", "203.0.113.2", "203.0.113.3"
	ipv6          = "2001:db8::1"

	bound           = v1alpha1.ConditionBound
	waiting         = v1alpha1.ReasonWaitingForProvisioning
	driverFinalizer = "example.com/teardown"
)

var (
	k *Cluster
	// Each spec has an empty cluster, a namespace and a manager of its own.
	ns  string
	mgr *Manager
)

func TestIntegration(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Integration")
}

var _ = BeforeSuite(func() { k = Start(controlplane.Options{}) })

var _ = BeforeEach(func() {
	ns, mgr = k.Namespace(), k.NewManager()
	DeferCleanup(func() {
		mgr.Stop()
		GinkgoWriter.Printf("The manager's log:\n%s", mgr.Log.Contents())
		k.Wipe()
	})
})

// serve creates objects, starts the manager, and waits until it has dealt with them.
func serve(objects ...client.Object) {
	GinkgoHelper()
	k.Create(objects...)
	mgr.Start()
	mgr.Settle()
}

// available creates an address, and waits until it can be claimed.
func available(builder AddressBuilder) *v1alpha1.IPAddress {
	GinkgoHelper()
	k.Create(builder.Obj)
	k.Await(builder.Obj, Unclaimed())
	return builder.Obj
}

// pending creates a claim, and waits until it is in line for its driver.
func pending(builder ClaimBuilder) *v1alpha1.IPAddressClaim {
	GinkgoHelper()
	k.Create(builder.Obj)
	k.Await(builder.Obj, InPhase(v1alpha1.ClaimPending), Not(Stamped("")))
	return builder.Obj
}

// pair creates an address and a claim, and waits until they are bound to each other.
func pair(claim ClaimBuilder, builder AddressBuilder) (*v1alpha1.IPAddressClaim, *v1alpha1.IPAddress) {
	GinkgoHelper()
	address := available(builder)
	k.Create(claim.Obj)
	k.Await(claim.Obj, BoundWith(address.IP().String()), Not(Stamped("")))
	k.Await(address, InPhase(v1alpha1.AddressBound), HeldBy(claim.Obj))
	return claim.Obj, address
}

// released returns an address whose claim has been deleted.
func released(builder AddressBuilder) *v1alpha1.IPAddress {
	GinkgoHelper()
	claim, address := pair(Claim(ns, "former"), builder)
	k.Delete(claim)
	k.AwaitGone(claim)
	k.Await(address, InPhase(v1alpha1.AddressReleased))
	return address
}

// expectWarning waits for exactly one Warning of that reason, which has all the fragments.
func expectWarning(object client.Object, reason string, fragments ...string) {
	GinkgoHelper()
	expectEvent(object, corev1.EventTypeWarning, reason, fragments)
}

func expectNormal(object client.Object, reason string, fragments ...string) {
	GinkgoHelper()
	expectEvent(object, corev1.EventTypeNormal, reason, fragments)
}

func expectEvent(object client.Object, kind, reason string, fragments []string) {
	GinkgoHelper()
	Eventually(k.Events).WithArguments(object, kind, reason).ShouldNot(BeEmpty())
	// A change that means nothing makes for another reconcile, which must not repeat the event.
	Expect(client.IgnoreNotFound(k.TryEdit(object, func() { object.SetLabels(map[string]string{"poked": reason}) }))).To(Succeed())
	k.Ping()
	messages := k.Events(object, kind, reason)
	Expect(messages).To(HaveLen(1))
	for _, fragment := range fragments {
		Expect(messages[0]).To(ContainSubstring(fragment))
	}
}
