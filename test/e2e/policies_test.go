package e2e

import (
	"context"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("The policy on claims", func() {
	var service *corev1.Service
	BeforeEach(func() {
		service = Service(ns, "owner").ClusterIP().Obj
		k.Create(Class(Public).Default().Obj, service)
	})

	DescribeTable("keeps a field from a tenant, and says what to do instead", func(set func(*v1alpha1.IPAddressClaim), advice string) {
		fresh := Claim(ns, "fresh").Obj
		set(fresh)
		Expect(tenant.TryCreate(fresh)).To(RefusedWith(advice))
		claim, _ := bound(k, Claim(ns, "web"), Address(ip1))
		Expect(tenant.TryEdit(claim, func() { set(claim) })).To(RefusedWith(advice))

		gitOps := k.Tenant(ns)
		Expect(gitOps.TryCreate(fresh)).To(RefusedWith(advice))
		k.Shell("create", "clusterrolebinding", ns, "--clusterrole=address-controller-policy-exempt",
			"--user="+gitOps.Shell("auth", "whoami", "-o=jsonpath={.status.userInfo.username}"))
		Eventually(gitOps.TryCreate).WithArguments(fresh).Should(Succeed())
		Expect(k.User(ns, "address-controller-admin", true).TryCreate(fresh)).To(Succeed())
	},
		Entry("the stamp", func(claim *v1alpha1.IPAddressClaim) {
			claim.Annotations = map[string]string{v1alpha1.ProvisionerAnnotation: "example.com/other"}
		}, "choose a driver with spec.className"),
		Entry("addressName", func(claim *v1alpha1.IPAddressClaim) { claim.Spec.AddressName = "ip-203-0-113-9" }, "ask an admin to assign"),
		Entry("a controller owner", func(claim *v1alpha1.IPAddressClaim) {
			claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: "owner", UID: service.UID, Controller: new(true)}}
		}, "leave 'controller: true' out"),
	)

	It("is not lifted by an exemption that holds in the tenant's namespace alone", func() {
		k.Shell("create", "rolebinding", "exempt", "-n", ns, "--clusterrole=address-controller-policy-exempt", "--group=system:authenticated")
		Expect(k.Tenant(ns).TryCreate(Claim(ns, "web").Naming("any").Obj)).To(RefusedWith("addressName"))
	})

	It("keeps the finalizer on a claim that is being deleted", func() {
		// The manager would let it go at once, so this one stays behind its back.
		stuck := Claim(ns, "stuck").Finalizer(v1alpha1.ClaimFinalizer).Obj
		for _, pod := range managers {
			Expect(pod.Signal(syscall.SIGSTOP)).To(Succeed())
			defer func() { Expect(pod.Signal(syscall.SIGCONT)).To(Succeed()) }()
		}
		tenant.Create(stuck)
		tenant.Delete(stuck)
		Expect(tenant.TryEdit(stuck, func() { stuck.Finalizers = nil })).To(RefusedWith("wait for that"))
		tenant.Edit(stuck, func() { stuck.Labels = map[string]string{"still": "editable"} })
	})

	It("lets a tenant apply and replace their own YAML, and edit what an admin has set up", func() {
		address, claim := Address(ip1).Obj, Claim(ns, "web").Obj
		k.Create(address)
		k.Await(address, Unclaimed())
		for _, verb := range []string{"apply", "apply", "replace", "apply --server-side"} {
			tenant.Shell(append(strings.Fields(verb), "-f", "config/samples/claim.yaml")...)
			k.Await(claim, BoundWith(ip1), Stamped(Driver(Public)), WithFinalizers(v1alpha1.ClaimFinalizer))
		}
		named, _ := bound(k, Claim(ns, "named").Naming(Address(ip2).Obj.Name).OwnedBy(service), Address(ip2))
		tenant.Edit(named, func() { named.Labels = map[string]string{"team": "shop"} })
		tenant.Edit(named, func() { named.OwnerReferences = nil })
	})

	DescribeTable("lets the garbage collector work", func(cascade string, outcome func(*v1alpha1.IPAddressClaim)) {
		class, shop := Class(Public).Obj, Service(ns, "shop").Obj
		k.Edit(class, func() { ClassBuilder{Obj: class}.AutoClaim() })
		k.Create(Address(ip1).Obj)
		tenant.Create(shop)
		claim := Claim(ns, "shop").Obj
		k.Await(claim, BoundWith(ip1))
		tenant.Shell("delete", "service", "shop", "--cascade="+cascade)
		outcome(claim)
	},
		Entry("in the background", "background", func(*v1alpha1.IPAddressClaim) { k.AwaitGone(Address(ip1).Obj) }),
		Entry("in the foreground", "foreground", func(*v1alpha1.IPAddressClaim) { k.AwaitGone(Address(ip1).Obj) }),
		Entry("to orphan", "orphan", func(claim *v1alpha1.IPAddressClaim) {
			k.Await(claim, BoundWith(ip1), HaveField("ObjectMeta.OwnerReferences", BeEmpty()))
		}),
	)
})

var _ = Describe("The policy on Bound addresses", func() {
	var claim *v1alpha1.IPAddressClaim
	var address *v1alpha1.IPAddress
	BeforeEach(func() {
		k.Create(Class(Public).Obj)
		claim, address = bound(k, Claim(ns, "web"), Address(ip1))
	})

	It("stops even a cluster admin's mistake", func(ctx context.Context) {
		for _, admin := range []*Cluster{k, k.User(ns, "address-controller-admin", true)} {
			Expect(admin.Client.Delete(ctx, address)).To(RefusedWith(ns+"/web holds this IP", "delete the claim instead"))
			Expect(admin.TryEdit(address, func() { address.Spec.ClaimRef = nil })).To(RefusedWith("leave spec.claimRef as it is"))
			Expect(admin.TryEdit(address, func() { address.Spec.ClaimRef.Name = "other" })).To(RefusedWith("leave spec.claimRef as it is"))
			admin.Edit(address, func() { address.Labels = map[string]string{"edited-at": address.ResourceVersion} })
		}
		_, err := k.Kubectl(ctx, "", "delete", "ipaddr", "--all")
		Expect(err).To(RefusedWith("delete the claim instead"))
		k.Check(address, HeldBy(claim), Not(Terminating()))
	})

	It("yields to an admin who names the claim", func() {
		take := func(from string) error {
			return k.TryEdit(address, func() {
				address.Annotations, address.Spec.ClaimRef = map[string]string{v1alpha1.TakeFromAnnotation: from}, nil
			})
		}
		Expect(take(ns + "/other")).To(RefusedWith("take-from=" + ns + "/web"))
		Expect(take(ns + "/web")).To(Succeed())
		k.AwaitWarning(claim, v1alpha1.ReasonAddressLost, ip1)
	})

	It("leaves reclaim, and a Released address, alone", func() {
		release(k, claim, address)
		k.Edit(address, func() { address.Spec.ClaimRef = nil })
		k.Delete(address)
		doomed, doomedAddress := bound(k, Claim(ns, "doomed"), Address(ip2).Policy(v1alpha1.ReclaimDelete))
		tenant.Delete(doomed)
		k.AwaitGone(doomedAddress)
	})
})

var _ = Describe("The policy on reserved classes", func() {
	gold := map[string]string{"plan": "gold"}

	It("refuses a claim by name, by default and by auto-claim, and an edit toward the class", func() {
		k.Create(Class("open").Obj, Class(Public).Default().AutoClaim().Reserved(gold, "elsewhere").Obj)
		advice := "name another class, or ask an admin to allow namespace " + ns
		Eventually(tenant.TryCreate).WithArguments(Claim(ns, "web").Obj).Should(RefusedWith("class public is reserved", advice))
		Expect(tenant.TryCreate(Claim(ns, "web").Class("").Obj)).To(RefusedWith("the default class public", advice))
		claim, service := Claim(ns, "web").Class("open").Obj, Service(ns, "shop").Obj
		tenant.Create(claim, service)
		Expect(tenant.TryEdit(claim, func() { claim.Spec.ClassName = Public })).To(RefusedWith(advice))
		k.AwaitWarning(service, v1alpha1.ReasonAutoClaimRefused, advice)
	})

	It("allows a namespace by its name or its labels, and its bound claims stay editable after that ends", func() {
		k.Create(Class("named").Reserved(nil, ns).Obj, Class(Public).Reserved(gold).Obj, Address(ip1).Obj)
		Eventually(tenant.TryCreate).WithArguments(Claim(ns, "web").Obj).Should(RefusedWith("reserved"))
		Expect(tenant.TryCreate(Claim(ns, "web").Class("named").Obj)).To(Succeed())
		k.Shell("label", "namespace", ns, "plan=gold")
		claim := Claim(ns, "web").Obj
		Eventually(tenant.Client.Create).WithArguments(context.Background(), claim).Should(Succeed())
		k.Await(claim, BoundWith(ip1))
		k.Shell("label", "namespace", ns, "plan-")
		Eventually(tenant.TryCreate).WithArguments(Claim(ns, "second").Obj).Should(RefusedWith("reserved"))
		tenant.Edit(claim, func() { claim.Labels = gold })
	})

	It("leaves a default that comes later to the core [CLASS-5]", func() {
		claim := Claim(ns, "web").Class("").Obj
		tenant.Create(claim)
		k.Create(Address(ip1).Obj, Class(Public).Default().Reserved(gold).Obj)
		k.Await(claim, InPhase(v1alpha1.ClaimPending), Stamped(""), Says(v1alpha1.ConditionClassResolved, v1alpha1.ReasonClassNotAllowed))
	})
})
