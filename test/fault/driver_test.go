package fault

import (
	"context"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

// startDriver runs a small driver for the class Public, which provisions
// whatever a stamped claim's status lacks, once. Its IPs start at the given index.
func startDriver(first int) (stop func()) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	claims, err := k.Client.Watch(ctx, &v1alpha1.IPAddressClaimList{}, client.InNamespace(ns),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	Expect(err).NotTo(HaveOccurred())
	var running sync.WaitGroup
	running.Go(func() {
		defer GinkgoRecover()
		served := sets.New[types.UID]()
		for event := range claims.ResultChan() {
			claim, isClaim := event.Object.(*v1alpha1.IPAddressClaim)
			if !isClaim || event.Type != watch.Modified || claim.DeletionTimestamp != nil || served.Has(claim.UID) ||
				claim.Annotations[v1alpha1.ProvisionerAnnotation] != Driver(Public) || len(claim.Status.Addresses) > 0 {
				continue
			}
			k.Create(Address(IPv4(first + served.Len())).BoundTo(claim).Policy(v1alpha1.ReclaimDelete).Finalizer(theirFinalizer).Obj)
			served.Insert(claim.UID)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	DeferCleanup(stop)
	return stop
}
