package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = Describe("Auto-claim", func() {
	var class *v1alpha1.IPAddressClass
	BeforeEach(func() {
		class = Class(Public).AutoClaim().Obj
		serve(class)
	})
	names := func(claim string) OmegaMatcher { return Annotated(v1alpha1.ServiceClaimAnnotation, claim) }
	claimed := func(builder ServiceBuilder) (*corev1.Service, *v1alpha1.IPAddressClaim) {
		GinkgoHelper()
		k.Create(builder.Obj)
		k.Await(builder.Obj, names(builder.Obj.Name))
		claim := Claim(ns, builder.Obj.Name).Obj
		k.Await(claim, Not(Stamped("")))
		return builder.Obj, claim
	}
	expectNoClaims := func() {
		GinkgoHelper()
		mgr.Settle()
		Expect(mgr.Requests(wiretap.Is("create ipaddressclaims"))).To(BeEmpty())
	}

	It("gives a plain Service a claim of its own [AUTO-1, AUTO-4, AUTO-6]", func() {
		available(Address(ip1))
		builder := Service(ns, "shop").Annotated("example.com/note", "kept")
		builder.Obj.Labels, builder.Obj.Spec.Selector = map[string]string{"app": "shop"}, map[string]string{"app": "shop"}
		service, claim := claimed(builder)

		k.Check(claim, BoundWith(ip1), HaveField("Spec", v1alpha1.IPAddressClaimSpec{ClassName: Public, Family: v1alpha1.FamilyIPv4}),
			HaveField("Labels", BeEmpty()), HaveField("Annotations", HaveLen(2)), Stamped(Driver(Public)), Recorded(ip1))
		Expect(metav1.IsControlledBy(claim, service)).To(BeTrue())
		Expect(mgr.Requests(wiretap.Is("create ipaddressclaims"))).To(ConsistOf(HaveField("Body", ContainSubstring(v1alpha1.ClaimFinalizer))))
		k.Check(service, Annotated("example.com/note", "kept"), HaveField("Spec.Selector", HaveLen(1)), HaveField("Spec.Ports", HaveLen(1)))
		expectNormal(service, v1alpha1.ReasonAutoClaimed, "shop")
	})

	It("leaves alone the Services that do not qualify [AUTO-1, AUTO-2]", func() {
		mgr.Stop()
		other, pinned, addressed := Service(ns, "other").Obj, Service(ns, "pinned").Obj, Service(ns, "addressed").Obj
		other.Spec.LoadBalancerClass, pinned.Spec.LoadBalancerIP = new("example.com/other"), ip1
		leaving := Service(ns, "leaving").Obj
		leaving.Finalizers = []string{"example.com/cleanup"}
		k.Create(other, pinned, addressed, leaving, Service(ns, "internal").ClusterIP().Obj,
			Service(ns, "named").Annotated(v1alpha1.ServiceClaimAnnotation, "web").Obj,
			Service(ns, "opted-out").Annotated(v1alpha1.ServiceAutoClaimAnnotation, "false").Obj)
		for i, key := range binding.KnownSourceKeys() {
			k.Create(Service(ns, fmt.Sprint("own-source-", i)).Annotated(key, "mine").Obj)
		}
		k.EditStatus(addressed, func() { ServiceBuilder{Obj: addressed}.Showing(ip2) })
		k.Delete(leaving)
		mgr.Start()
		expectNoClaims()
	})

	DescribeTable("takes the family from the Service [AUTO-4]", func(want v1alpha1.Family, policy corev1.IPFamilyPolicy, families ...corev1.IPFamily) {
		_, claim := claimed(Service(ns, "shop").Families(policy, families...))
		Expect(claim.Spec.Family).To(Equal(want))
	},
		Entry("IPv6 alone", v1alpha1.FamilyIPv6, corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol),
		Entry("both required", v1alpha1.FamilyDual, corev1.IPFamilyPolicyRequireDualStack),
		Entry("both preferred", v1alpha1.FamilyIPv4, corev1.IPFamilyPolicyPreferDualStack),
		Entry("both preferred, IPv6 first", v1alpha1.FamilyIPv6, corev1.IPFamilyPolicyPreferDualStack, corev1.IPv6Protocol),
	)

	It("uses the class that the Service names [AUTO-3]", func() {
		k.Create(Class("private").Obj)
		_, claim := claimed(Service(ns, "shop").Annotated(v1alpha1.ServiceClassAnnotation, "private"))
		Expect(claim.Spec.ClassName).To(Equal("private"))
	})

	It("does nothing until a class is marked, and the default class does not count [AUTO-3]", func() {
		k.Edit(class, func() { class.Annotations = Class(Public).Default().Obj.Annotations })
		mgr.Settle()
		service := Service(ns, "shop").Obj
		k.Create(service)
		expectNoClaims()
		k.Edit(class, func() { ClassBuilder{Obj: class}.AutoClaim() })
		k.Await(service, names("shop"))
	})

	It("does not guess between two marked classes [AUTO-3]", func() {
		second, service := Class("second").AutoClaim().Obj, Service(ns, "shop").Obj
		k.Create(second)
		mgr.Settle()
		k.Create(service)
		expectWarning(service, v1alpha1.ReasonMultipleAutoClaimClasses, "public, second")
		expectNoClaims()
		k.Delete(second)
		k.Await(service, names("shop"))
	})

	It("adopts no claim that is in the way, and goes on when it is removed [AUTO-5]", func() {
		clash, service := pending(Claim(ns, "shop")), Service(ns, "shop").Obj
		k.Create(service)
		expectWarning(service, v1alpha1.ReasonAutoClaimNameTaken)
		k.Check(service, names(""))
		k.Check(clash, HaveField("OwnerReferences", BeEmpty()))
		k.Delete(clash)
		k.Await(service, names("shop"))
	})

	It("says to wait for a claim of its name that is being deleted [AUTO-5]", func() {
		k.Delete(pending(Claim(ns, "shop").Finalizer("example.com/backup")))
		service := Service(ns, "shop").Obj
		k.Create(service)
		expectWarning(service, v1alpha1.ReasonAutoClaimNameTaken, "is being deleted")
	})

	It("does not overwrite an annotation that the tenant sets at the same moment [AUTO-6, SAFE-1]", func() {
		service := Service(ns, "shop").Obj
		mine := service.DeepCopy()
		race := mgr.Tap.Once(wiretap.Is("patch services").Named("shop"), wiretap.After(func() {
			k.Edit(mine, func() { ServiceBuilder{Obj: mine}.Annotated(v1alpha1.ServiceClaimAnnotation, "mine") })
		}))
		k.Create(service)
		Eventually(race.Hits).Should(Equal(1))
		expectWarning(service, v1alpha1.ReasonClaimNotFound, "mine")
		k.Check(service, names("mine"))
	})

	DescribeTable("restores a stripped annotation [AUTO-7, AUTO-6]", func(prepare func(*corev1.Service, *v1alpha1.IPAddressClaim), want string) {
		available(Address(ip1))
		service, claim := claimed(Service(ns, "shop"))
		prepare(service, claim)
		k.Edit(service, func() { delete(service.Annotations, v1alpha1.ServiceClaimAnnotation) })
		mgr.Settle()
		k.Check(service, names(want))
	},
		Entry("with no ingress", func(*corev1.Service, *v1alpha1.IPAddressClaim) {}, "shop"),
		Entry("with the claim's IP as ingress", func(s *corev1.Service, _ *v1alpha1.IPAddressClaim) {
			k.EditStatus(s, func() { ServiceBuilder{Obj: s}.Showing(ip1) })
		}, "shop"),
		Entry("not with another IP as ingress", func(s *corev1.Service, _ *v1alpha1.IPAddressClaim) {
			k.EditStatus(s, func() { ServiceBuilder{Obj: s}.Showing(ip2) })
		}, ""),
		Entry("not after an opt-out", func(s *corev1.Service, _ *v1alpha1.IPAddressClaim) {
			k.Edit(s, func() { ServiceBuilder{Obj: s}.Annotated(v1alpha1.ServiceAutoClaimAnnotation, "false") })
		}, ""),
		Entry("not toward a terminating claim", func(_ *corev1.Service, c *v1alpha1.IPAddressClaim) {
			k.Edit(c, func() { ClaimBuilder{Obj: c}.Finalizer("example.com/backup") })
			k.Delete(c)
		}, ""),
	)

	It("leaves a claim that has its IP alone when the Service is edited [AUTO-8]", func() {
		available(Address(ip1))
		service, claim := claimed(Service(ns, "shop"))
		version := claim.ResourceVersion
		k.Edit(service, func() { ServiceBuilder{Obj: service}.ClusterIP().Annotated(v1alpha1.ServiceClassAnnotation, "other") })
		mgr.Settle()
		k.Check(claim, HaveField("ResourceVersion", version))
	})

	It("warns once when the claim is deleted, and makes no new one [AUTO-8]", func() {
		service, claim := claimed(Service(ns, "shop"))
		k.Delete(claim)
		expectWarning(service, v1alpha1.ReasonClaimNotFound, `"shop"`)
		k.AwaitGone(claim)
	})

	DescribeTable("warns once about an annotation that can name no claim [AUTO-8]", func(text string) {
		service := Service(ns, "shop").Annotated(v1alpha1.ServiceClaimAnnotation, text).Obj
		k.Create(service)
		expectWarning(service, v1alpha1.ReasonClaimNotFound)
		expectNoClaims()
	}, Entry("empty", ""), Entry("with a namespace", "other/web"), Entry("very long", strings.Repeat("%d", 50000)))

	It("warns once about a quota, and goes on when it is raised [AUTO-9]", func() {
		const counted = "count/ipaddressclaims.local.sdn.cozystack.io"
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "ips"}}
		quota.Spec.Hard = corev1.ResourceList{counted: resource.MustParse("0")}
		k.Create(quota)
		k.Await(quota, HaveField("Status.Used", HaveLen(1)))
		service := Service(ns, "shop").Obj
		// Admission has a cache of its own.
		Eventually(func() error { return k.Client.Create(context.Background(), Claim(ns, "probe").Obj, client.DryRunAll) }).
			Should(MatchError(ContainSubstring("exceeded quota")))
		k.Create(service)
		expectWarning(service, v1alpha1.ReasonAutoClaimRefused, "exceeded quota")
		k.Check(service, names(""))

		k.Edit(quota, func() { quota.Spec.Hard[counted] = resource.MustParse("1") })
		k.Await(service, names("shop"))
	})

	It("stops quietly in a terminating namespace [AUTO-9]", func() {
		service := Service(ns, "shop").Obj
		mgr.Tap.Once(wiretap.Is("create ipaddressclaims"), wiretap.After(func() {
			k.Delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}})
			Eventually(func() error { return k.Client.Create(context.Background(), Claim(ns, "probe").Obj, client.DryRunAll) }).ShouldNot(Succeed())
		}))
		k.Create(service)
		Eventually(mgr.Requests).WithArguments(wiretap.Is("create ipaddressclaims")).Should(ContainElement(HaveField("Status", http.StatusForbidden)))
		mgr.Settle()
		Expect(mgr.Requests(wiretap.Is("create ipaddressclaims"))).To(HaveLen(1))
		Expect(mgr.Requests(wiretap.Is("create events").Containing(v1alpha1.ReasonAutoClaimRefused))).To(BeEmpty())
	})

	Context("when the Service is deleted", func() {
		var (
			service *corev1.Service
			claim   *v1alpha1.IPAddressClaim
			address *v1alpha1.IPAddress
		)
		BeforeEach(func() {
			address = available(Address(ip1))
			service, claim = claimed(Service(ns, "shop"))
		})

		DescribeTable("deletes the claim and its Retain address [AUTO-10, RECLAIM-5]", func(policy metav1.DeletionPropagation) {
			k.Delete(service, client.PropagationPolicy(policy))
			k.AwaitGone(service)
			k.AwaitGone(claim)
			k.AwaitGone(address)
		}, Entry("in the background", metav1.DeletePropagationBackground), Entry("in the foreground", metav1.DeletePropagationForeground))

		It("keeps both if the deletion orphans [AUTO-10]", func() {
			k.Delete(service, client.PropagationPolicy(metav1.DeletePropagationOrphan))
			k.AwaitGone(service)
			mgr.Settle()
			k.Check(claim, BoundWith(ip1), HaveField("OwnerReferences", BeEmpty()), Not(Terminating()))
		})

		It("keeps a detached claim, which is an ordinary one from then on [AUTO-10, RECLAIM-5]", func() {
			k.Edit(claim, func() { claim.OwnerReferences = nil })
			mgr.Settle()
			k.Check(claim, HaveField("OwnerReferences", BeEmpty()))
			k.Delete(service, client.PropagationPolicy(metav1.DeletePropagationForeground))
			k.AwaitGone(service)
			k.Check(claim, BoundWith(ip1), Not(Terminating()))

			k.Delete(claim)
			k.Await(address, InPhase(v1alpha1.AddressReleased))
		})
	})
})
