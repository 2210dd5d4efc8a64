package metallb_test

import (
	"context"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// onLine is a writer that calls a function once, when it is given a line with some text.
type onLine struct {
	text string
	do   func()
}

func (o *onLine) Write(line []byte) (int, error) {
	if o.do != nil && strings.Contains(string(line), o.text) {
		do := o.do
		o.do = nil
		do()
	}
	return len(line), nil
}

var _ = Describe("migrate", inUse, func() {
	const command = "migrate --pool old --class public"
	// live has the pool's Services, as they were when MetalLB had given them their IPs.
	var live []*corev1.Service
	serve := func(builder ServiceBuilder) *corev1.Service {
		GinkgoHelper()
		k.Create(builder.Obj)
		k.Await(builder.Obj, Not(Shows()))
		live = append(live, builder.Obj.DeepCopy())
		return builder.Obj
	}
	expectNoStatusChanged := func() {
		GinkgoHelper()
		for _, service := range live {
			Expect(k.StoredSince(service)).To(HaveEach(HaveField("Status", service.Status)), service.Name)
		}
	}
	expectMigrated := func() {
		GinkgoHelper()
		k.Check(Class(Public).Obj, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
		awaitMetalLB()
		expectNoStatusChanged()
		for _, before := range live {
			service := before.DeepCopy()
			k.Check(service, HaveField("ObjectMeta.Labels", HaveKeyWithValue(metallb.GateLabel, Public)))
			k.Check(Claim(service.Namespace, service.Annotations[v1alpha1.ServiceClaimAnnotation]).Obj, InPhase(v1alpha1.ClaimBound),
				HaveField("ObjectMeta.OwnerReferences", BeEmpty()), HaveField("Spec.AddressName", ""))
			for _, reason := range []string{driver.ReasonAttachFailed, driver.ReasonClaimInUse, ranges.ReasonForeignPool} {
				Expect(k.Events(service, corev1.EventTypeWarning, reason)).To(BeEmpty())
			}
		}
		Expect(ipaddr("audit")).To(exits(0))
	}
	BeforeEach(func() {
		live = nil
		metalLBObject("IPAddressPool", "old", `{addresses: [203.0.113.0/27, "2001:db8::1-2001:db8::ff"]}`)
		// The policy may still know an earlier spec's pool.
		Eventually(tenant.TryCreate).WithArguments(withExternalIP(ns, ip1)).Should(Succeed())
	})

	It("takes over every kind of Service with no change to any status, and the docs' way back gives them up again", func(ctx context.Context) {
		plain := serve(Service(ns, "plain"))
		pinned := Service(ns, "pinned")
		pinned.Obj.Spec.LoadBalancerIP = "203.0.113.20"
		serve(pinned)
		serve(Service(ns, "annotated").Annotated("metallb.universe.tf/loadBalancerIPs", "203.0.113.21"))
		serve(Service(ns, "by-name").Annotated(poolKey, "old"))
		serve(Service(ns, "dual").Families(corev1.IPFamilyPolicyRequireDualStack))
		serve(Service(ns, "prefer").Families(prefer, corev1.IPv6Protocol))
		serve(Service(ns, "six").Families(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol))
		serve(onPort(Service(ns, "dns-tcp").Annotated(metallb.PinAnnotation, "203.0.113.22"), corev1.ProtocolTCP, 53, "dns"))
		serve(onPort(Service(ns, "dns-udp").Annotated(metallb.PinAnnotation, "203.0.113.22"), corev1.ProtocolUDP, 53, "dns"))
		serve(Service(k.Namespace(), "plain"))
		// Its name is taken.
		k.Create(Claim(ns, "dual").Class("elsewhere").Obj)
		admin, pool := k.User("default", "address-controller-admin", true), poolField("old", ".spec")

		core.Stop()
		versions := k.Versions()
		for _, mode := range []string{"--dry-run", "--dry-run=server"} {
			Expect(ipaddrAs(ctx, admin, command+" "+mode, io.Discard)).To(exits(0,
				"ipclass/public created (dry run)", "ipclaim/dual-2 -n "+ns+" created (dry run)", "closed to Services without a claim (dry run)"))
		}
		Expect(k.Versions()).To(Equal(versions))
		Expect(poolField("old", ".spec")).To(Equal(pool))
		core.Start()

		Expect(ipaddrAs(ctx, admin, command, io.Discard)).To(exits(0,
			"Step 5 of 5", "10 of 10 Services", "a new Service that names no claim gets no IP from pool old"))
		expectMigrated()
		Expect(ipaddr(command).Output).NotTo(MatchRegexp(`(?m)(created|annotated|configured|labelled)$`))

		By("moving an IP to a new Service")
		next := Service(ns, "next").Using("plain").Obj
		tenant.Create(next)
		tenant.Edit(plain, func() { delete(plain.Annotations, v1alpha1.ServiceClaimAnnotation) })
		k.Await(next, Shows("203.0.113.0"))
		tenant.Delete(plain)

		By("going back")
		live[0] = next
		sh(strings.NewReplacer("POOL=default", "POOL=old").Replace(strings.Join(Documented("The way back"), "")))
		k.AwaitGone(Class(Public).Obj)
		Expect(poolField("old", ".spec")).To(Equal(pool))
		Eventually(tenant.TryCreate).WithArguments(withExternalIP(ns, ip1)).Should(Succeed())
		serve(Service(ns, "after"))
		expectNoStatusChanged()
		k.Check(next, HaveField("ObjectMeta.Labels", BeEmpty()))
	})

	It("takes PreferDualStack Services of a pool of one family, and keeps the pool's namespaces", func() {
		patchPool("old", `{"spec": {"addresses": ["203.0.113.1-203.0.113.9"], "serviceAllocation": {"namespaces": ["`+ns+`"]}}}`)
		serve(Service(ns, "traefik").Families(prefer))
		serve(Service(ns, "six-first").Families(prefer, corev1.IPv6Protocol))
		Expect(ipaddr(command)).To(exits(0))
		k.Check(Class(Public).Obj, HaveField("Spec.AllowedNamespaces.Names", ConsistOf(ns)))
		attached(Service(ns, "new").Annotated(v1alpha1.ServiceClassAnnotation, Public).Families(prefer), ip3)
		expectNoStatusChanged()
	})

	It("takes Services that appear while it runs, and lets none get an IP after its last list", func(ctx context.Context) {
		serve(Service(ns, "first"))
		late := Service(ns, "late").Annotated(poolKey, "old").Obj
		watch := io.MultiWriter(
			&onLine{"ipclaim/first", func() { serve(Service(ns, "second").Annotated(poolKey, "old")) }},
			&onLine{"Step 4", func() { serve(Service(ns, "third").Annotated(metallb.PinAnnotation, "203.0.113.9")) }},
			&onLine{"Step 5", func() {
				k.Create(late)
				Eventually(k.Events).WithArguments(late, corev1.EventTypeNormal, "IPAllocated").ShouldNot(BeEmpty())
			}},
		)
		Expect(ipaddrAs(ctx, k, command, watch)).To(exits(0, "3 of 3 Services", "service/late -n "+ns+" has no IP yet"))
		expectMigrated()
		Expect(k.StoredSince(late)).To(HaveEach(Shows()))
	})

	It("can be interrupted after every write", func(ctx context.Context) {
		serve(Service(ns, "dual").Families(corev1.IPFamilyPolicyRequireDualStack))
		serve(onPort(Service(ns, "a").Annotated(metallb.PinAnnotation, "203.0.113.9"), corev1.ProtocolTCP, 53, "dns"))
		serve(onPort(Service(ns, "b").Annotated(metallb.PinAnnotation, "203.0.113.9"), corev1.ProtocolUDP, 53, "dns"))
		interruptions := 0
		for {
			run, interrupt := context.WithCancel(ctx)
			var triggers []io.Writer
			for _, action := range []string{" set to ", " created\n", " annotated\n", " configured\n", " labelled\n", " closed to "} {
				triggers = append(triggers, &onLine{action, interrupt})
			}
			result := ipaddrAs(run, k, command, io.MultiWriter(triggers...))
			interrupt()
			if result.Code == 0 {
				break
			}
			Expect(result).To(exits(1, "interrupted", "Run this command again"))
			interruptions++
		}
		Expect(interruptions).To(Equal(14))
		expectMigrated()
		Expect(k.Shell("get", "ipclaim", "-n", ns, "-o=jsonpath={.items[*].metadata.name}")).To(Equal("a dual"))
	})

	It("names each Service that it cannot take, stops before the selector, and goes on after the remedy", func() {
		serve(Service(ns, "plain"))
		serve(onPort(Service(ns, "here").Annotated(metallb.PinAnnotation, "203.0.113.9"), corev1.ProtocolTCP, 53, "dns"))
		confused := serve(Service(ns, "confused"))
		k.Create(Claim(ns, "elsewhere").Class("elsewhere").Obj)
		k.Edit(confused, func() { ServiceBuilder{Obj: confused}.Using("elsewhere") })
		there := serve(onPort(Service(k.Namespace(), "there").Annotated(metallb.PinAnnotation, "203.0.113.9"), corev1.ProtocolUDP, 53, "dns"))

		for _, flag := range []string{" --dry-run", ""} {
			Expect(ipaddr(command + flag)).To(exits(1, "service/here -n "+ns, "service/there -n "+there.Namespace,
				"across namespaces", "move them into one", "remove the annotation that names it from service/confused"))
		}
		Expect(poolField("old", ".spec")).NotTo(ContainSubstring("serviceSelectors"))
		expectNoStatusChanged()

		k.Delete(there)
		live = live[:3]
		k.Edit(confused, func() { delete(confused.Annotations, v1alpha1.ServiceClaimAnnotation) })
		Expect(ipaddr(command)).To(exits(0))
		expectMigrated()
	})

	It("links a Service again whose operator removes the annotation, and names the operator if that goes on", func(ctx context.Context) {
		service := serve(Service(ns, "owned"))
		reset := operator(service, nil)
		annotated := "service/owned -n " + ns + " annotated"
		always := &onLine{text: annotated}
		var resetAgain func()
		resetAgain = func() {
			reset()
			always.do = resetAgain
		}
		always.do = resetAgain
		Expect(ipaddrAs(ctx, k, command, always)).To(exits(1, "service/owned", "have its owner set that to owned"))

		By("following that advice")
		operator(service, map[string]string{v1alpha1.ServiceClaimAnnotation: "owned"})()
		Expect(ipaddr(command)).To(exits(0))
		expectNoStatusChanged()
	})

	It("does not give an idle claim to the Service that got its IP while the pool was open again", func() {
		former := serve(Service(ns, "former"))
		Expect(ipaddr(command)).To(exits(0, "Claim former is to keep [203.0.113.0] for service/former"))
		Expect(ipaddr("audit --strict")).To(exits(0))
		k.Delete(former)
		patchPool("old", poolField("old", `.metadata.annotations.range\.drivers\.local\.sdn\.cozystack\.io/undo`))
		newcomer := serve(Service(ns, "newcomer"))
		Expect(ipaddr(command)).To(exits(1, "service/newcomer", "203.0.113.0, which is claim former's"))
		k.Check(newcomer, Annotated(v1alpha1.ServiceClaimAnnotation, ""))
	})

	It("writes nothing for a pool or class that does not fit", func() {
		accepted(Class("ranged").Ranged(`{addresses: [192.0.2.0/24], metallb: {}}`))
		theirs := Class("theirs").Ranged(`pool: old`).Obj
		theirs.Spec.Provisioner = "metallb.drivers.local.sdn.cozystack.io"
		Expect(ipaddr("migrate --pool typo --class public")).To(exits(1, `no IPAddressPool "typo"`))
		Expect(ipaddr("migrate --pool range-ranged --class public")).To(exits(1, "own pool for class ranged"))
		Expect(ipaddr("migrate --pool old --class ranged")).To(exits(1, "give a new name with --class"))
		Expect(ipaddr("migrate --pool old --class Public")).To(exits(2, "lower-case"))
		k.Create(theirs)
		Expect(ipaddr(command)).To(exits(1, "class theirs", "uses pool old already"))
		Expect(poolField("old", ".metadata.generation")).To(Equal("1"))
	})
})
