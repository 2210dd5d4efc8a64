//go:build lab && linux

package upgrade

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

const (
	// public serves the Services. scarce has two IPs, both Released, and a claim that waits for one.
	public, scarce = Public, "scarce"

	dualIPv4, dualIPv6  = "203.0.113.1", "2001:db8::1"
	attachedIP, idleIP  = "203.0.113.2", "203.0.113.3"
	autoClaimedIP       = "203.0.113.4"
	heldIP, releasingIP = "203.0.113.129", "203.0.113.130"
)

// usedCluster is a lab in which the release has made an object in each state.
type usedCluster struct {
	*lab.Lab
	namespace string
	client    *lab.Client
	stored    []client.Object
	// checkouts says whose build each Deployment should run.
	checkouts map[string]string
}

func putToUse(l *lab.Lab) *usedCluster {
	GinkgoHelper()
	u := &usedCluster{Lab: l, namespace: l.Namespace(), checkouts: map[string]string{core: released, driver: released}}
	u.expectVersions()
	ns := u.namespace
	l.Create(
		Class(public).AutoClaim().Policy(v1alpha1.ReclaimDelete).Ranged(`{addresses: [203.0.113.0/25, "2001:db8::/64"], metallb: {}}`).Obj,
		Class(scarce).ReleaseDelay("168h").Ranged(`{addresses: [203.0.113.129-203.0.113.130], metallb: {}}`).Obj)

	u.bind(Claim(ns, "dual").Family(v1alpha1.FamilyDual), dualIPv6, dualIPv4)
	u.bind(Claim(ns, "web"), attachedIP)
	u.bind(Claim(ns, "idle"), idleIP)
	l.Create(
		Service(ns, "dual").Selecting(lab.Blue).Using("dual").Families(corev1.IPFamilyPolicyRequireDualStack).Obj,
		Service(ns, "web").Selecting(lab.Green).Using("web").Obj,
		Service(ns, "auto").Selecting(lab.Blue).Obj)

	first, second := u.bind(Claim(ns, "first").Class(scarce), heldIP), u.bind(Claim(ns, "second").Class(scarce), releasingIP)
	l.Delete(first)
	l.Delete(second)
	l.AwaitGone(first)
	l.AwaitGone(second)
	l.Await(Address(heldIP).Obj, InPhase(v1alpha1.AddressReleased))
	l.Await(Address(releasingIP).Obj, InPhase(v1alpha1.AddressReleased))
	l.BashIn(released, "kubectl ipaddr hold "+heldIP)
	pending := Claim(ns, "pending").Class(scarce).Obj
	l.Create(pending)
	l.Await(pending, InPhase(v1alpha1.ClaimPending))

	u.client = l.Connect(lab.Answers{
		dualIPv4: lab.Blue, dualIPv6: lab.Blue, attachedIP: lab.Green, autoClaimedIP: lab.Blue, idleIP: lab.Nobody, releasingIP: lab.Nobody,
	})
	u.stored = l.Objects()
	return u
}

func (u *usedCluster) bind(claim ClaimBuilder, ips ...string) *v1alpha1.IPAddressClaim {
	GinkgoHelper()
	u.Create(claim.Obj)
	u.Await(claim.Obj, BoundWith(ips...))
	return claim.Obj
}

// expectUnchanged reads etcd's history, so that a change which was undone again counts too.
func (u *usedCluster) expectUnchanged() {
	GinkgoHelper()
	for _, object := range u.stored {
		versions := u.StoredSince(object)
		for _, version := range versions[1:] {
			Expect(lasting(version)).To(BeComparableTo(lasting(versions[0])), "%T %s", object, object.GetName())
		}
	}
}

// lasting strips an object of what a migration may add, such as annotations and conditions.
func lasting(object client.Object) client.Object {
	identity := metav1.ObjectMeta{
		UID: object.GetUID(), DeletionTimestamp: object.GetDeletionTimestamp(), OwnerReferences: object.GetOwnerReferences(),
	}
	switch object := object.(type) {
	case *v1alpha1.IPAddressClass:
		return &v1alpha1.IPAddressClass{ObjectMeta: identity, Spec: object.Spec}
	case *v1alpha1.IPAddressClaim:
		status := v1alpha1.IPAddressClaimStatus{Phase: object.Status.Phase, ClassName: object.Status.ClassName, Addresses: object.Status.Addresses}
		return &v1alpha1.IPAddressClaim{ObjectMeta: identity, Spec: object.Spec, Status: status}
	case *v1alpha1.IPAddress:
		identity.Annotations = map[string]string{v1alpha1.HeldAnnotation: object.Annotations[v1alpha1.HeldAnnotation]}
		status := v1alpha1.IPAddressStatus{Phase: object.Status.Phase, AssociatedTo: object.Status.AssociatedTo}
		// This condition's time is the release clock.
		if bound := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionBound); bound != nil {
			status.Conditions = []metav1.Condition{{Reason: bound.Reason, LastTransitionTime: bound.LastTransitionTime}}
		}
		return &v1alpha1.IPAddress{ObjectMeta: identity, Spec: object.Spec, Status: status}
	case *corev1.Service:
		return &corev1.Service{ObjectMeta: identity, Spec: object.Spec, Status: corev1.ServiceStatus{LoadBalancer: object.Status.LoadBalancer}}
	}
	return object
}

// expectStillManaged shows that the objects stood still because they should, and not because nobody looks after them.
func (u *usedCluster) expectStillManaged() {
	GinkgoHelper()
	ns, class := u.namespace, Class(scarce).Obj
	u.Edit(class, func() { class.Spec.ReleaseDelay = "1s" })
	u.Await(Claim(ns, "pending").Obj, BoundWith(releasingIP))
	u.Check(Address(heldIP).Obj, InPhase(v1alpha1.AddressReleased))

	u.client.Step("move one IP, and give one up", lab.Answers{attachedIP: lab.Blue, autoClaimedIP: lab.Nobody}, func() {
		u.Create(Service(ns, "next").Selecting(lab.Blue).Using("web").Obj)
		u.Delete(Service(ns, "web").Obj)
		u.Delete(Service(ns, "auto").Obj)
		u.AwaitGone(Address(autoClaimedIP).Obj)
	})
}
