package harness

import (
	"context"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

// Sentinel is the name of the objects that Ping uses. Tests should overlook them.
const Sentinel = wiretap.Sentinel

// Ping breaks a sentinel of each kind, and waits for the manager to mend it.
// Watches deliver in order, so by then it has seen all that came before.
func (c *Cluster) Ping(except ...string) {
	ginkgo.GinkgoHelper()
	c.sentinels.Do(c.createSentinels)
	const unprotect = `{"metadata":{"finalizers":null}}`
	const unname = `{"metadata":{"annotations":{"` + v1alpha1.ServiceClaimAnnotation + `":null}}}`
	protected := gomega.HaveField("ObjectMeta.Finalizers", gomega.HaveLen(1))
	named := metav1.ObjectMeta{Name: Sentinel}
	namespaced := metav1.ObjectMeta{Namespace: Sentinel, Name: Sentinel}
	probes := slices.DeleteFunc([]probe{
		{wiretap.Classes, &v1alpha1.IPAddressClass{ObjectMeta: named}, unprotect, protected},
		{wiretap.Addresses, &v1alpha1.IPAddress{ObjectMeta: named}, unprotect, protected},
		{wiretap.Claims, &v1alpha1.IPAddressClaim{ObjectMeta: namespaced}, unprotect, protected},
		{wiretap.Services, &corev1.Service{ObjectMeta: namespaced}, unname, Annotated(v1alpha1.ServiceClaimAnnotation, Sentinel)},
	}, func(p probe) bool { return slices.Contains(except, p.resource) })
	for _, p := range probes {
		c.Must(c.Client.Patch(context.Background(), p.object, client.RawPatch(types.MergePatchType, []byte(p.damage))))
	}
	for _, p := range probes {
		c.Await(p.object, p.mended)
	}
}

type probe struct {
	resource string
	object   client.Object
	damage   string
	mended   gomega.OmegaMatcher
}

func (c *Cluster) createSentinels() {
	service := fixtures.Service(Sentinel, Sentinel).ClusterIP().Obj
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Sentinel}}, service, fixtures.Class(Sentinel).Obj)
	c.Create(fixtures.Address("192.0.2.255").Name(Sentinel).Class(Sentinel).Obj,
		fixtures.Claim(Sentinel, Sentinel).Class(Sentinel).OwnedBy(service).Obj)
}
