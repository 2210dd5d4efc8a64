package driver

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func TestADrainHoldsUpOnlyOtherNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, d := NewWithT(t), newDrains()
		detached, idle := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
		d.start(detached, "shop")
		g.Expect(d.remaining("shop", detached)).To(BeZero(), "a move within the namespace")
		g.Expect(d.remaining("store", idle)).To(BeZero())
		g.Expect(d.remaining("store", idle, detached)).To(Equal(DrainTime))

		<-time.After(DrainTime + time.Nanosecond) // The clock is synctest's.
		g.Expect(d.remaining("store", detached)).To(BeZero())
		d.start(idle, "shop")
		g.Expect(d.byIP).To(HaveLen(1), "ended drains are forgotten")
	})
}

func TestAServiceDoesNotWaitForAnIPThatIsAssociatedWithIt(t *testing.T) {
	own := &v1alpha1.IPAddress{Spec: v1alpha1.IPAddressSpec{Address: "203.0.113.1"}}
	own.Status.AssociatedTo = &v1alpha1.AssociationReference{Kind: "Service", Namespace: "shop", Name: "web"}
	added := &v1alpha1.IPAddress{Spec: v1alpha1.IPAddressSpec{Address: "2001:db8::1"}}
	a := plan{key: types.NamespacedName{Namespace: "shop", Name: "web"}, attachment: Attachment{Addresses: []*v1alpha1.IPAddress{own, added}}}
	NewWithT(t).Expect(a.newIPs()).To(ConsistOf(added.IP()))
}
