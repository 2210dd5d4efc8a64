package metallb_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = It("With the driver killed at random, no invariant breaks and every Service ends with its claim's IP", func() {
	const names, lives, actionsPerLife = 6, 12, 10
	rangeDriver.stop()
	programs := k.BuildPrograms("range-driver")
	k.Create(Class(Public).Policy(v1alpha1.ReclaimDelete).Ranged(`{addresses: [203.0.113.0/28, "2001:db8::/64"], metallb: {}}`).Obj)
	random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
	name := func() string { return fmt.Sprint("n", random.IntN(names)) }
	ctx := context.Background()
	// They act blindly, so a refusal is no failure.
	actions := []func() error{
		func() error { return tenant.Client.Create(ctx, Claim(ns, name()).Obj) },
		func() error { return tenant.Client.Create(ctx, Claim(ns, name()).Family(v1alpha1.FamilyDual).Obj) },
		func() error { return tenant.Client.Delete(ctx, Claim(ns, name()).Obj) },
		func() error { return tenant.Client.Create(ctx, Service(ns, name()).Using(name()).Obj) },
		func() error { return tenant.Client.Delete(ctx, Service(ns, name()).Obj) },
		func() error {
			service, claim := Service(ns, name()), name()
			return tenant.TryEdit(service.Obj, func() { service.Using(claim) })
		},
	}
	for life := range lives {
		// With no lease to wait out, the successor starts while the last writes are still on their way.
		pod := k.StartPod(controlplane.ManagerNamespace, controlplane.DriverName, programs, "--leader-elect=false")
		Eventually(pod.Log).Should(ContainSubstring("Caught up"))
		for range 1 + random.IntN(2*actionsPerLife) {
			_ = actions[random.IntN(len(actions))]()
		}
		// It dies in the midst of work that it surely has.
		claim := Claim(ns, fmt.Sprint("last-", life)).Family(v1alpha1.FamilyIPv6).Obj
		tenant.Create(claim)
		k.Await(claim, Not(Stamped("")))
		pod.Kill()
	}

	rangeDriver = startDriver(false)
	Eventually(func(g Gomega) {
		var claims v1alpha1.IPAddressClaimList
		var addresses v1alpha1.IPAddressList
		var services corev1.ServiceList
		k.Must(errors.Join(k.Client.List(ctx, &claims), k.Client.List(ctx, &addresses), k.Client.List(ctx, &services, client.InNamespace(ns))))
		Expect(history.Violations(ctx)).To(BeEmpty()) // Each is reported once, so there is no second try.
		g.Expect(history.Unsettled(nil)).To(BeEmpty())
		g.Expect(claims.Items).To(HaveEach(InPhase(v1alpha1.ClaimBound)))
		g.Expect(addresses.Items).To(HaveEach(InPhase(v1alpha1.AddressBound)), "none is surplus")
		shown := 0
		for _, address := range addresses.Items {
			naming := slices.DeleteFunc(slices.Clone(services.Items), func(s corev1.Service) bool {
				return s.Annotations[v1alpha1.ServiceClaimAnnotation] != address.Spec.ClaimRef.Name || !address.IP().Is4()
			})
			if len(naming) == 0 {
				g.Expect(&address).To(AttachedTo(nil))
				continue
			}
			g.Expect(address.Status.AssociatedTo).NotTo(BeNil())
			holder := slices.IndexFunc(naming, func(s corev1.Service) bool { return s.Name == address.Status.AssociatedTo.Name })
			g.Expect(holder).NotTo(Equal(-1))
			g.Expect(&naming[holder]).To(Shows(address.Spec.Address))
			shown++
		}
		g.Expect(slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return len(s.Status.LoadBalancer.Ingress) == 0 })).To(HaveLen(shown))
	}).Should(Succeed())
})
