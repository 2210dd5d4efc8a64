package metallb_test

import (
	"context"
	"maps"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// operator returns what sets a Service's labels and annotations, and no others, under the field manager db-operator.
func operator(service *corev1.Service, annotations map[string]string) (reset func()) {
	return func() {
		GinkgoHelper()
		Eventually(func() error {
			if err := tenant.Load(service); err != nil {
				return err
			}
			service.Labels, service.Annotations = map[string]string{"app": "db"}, maps.Clone(annotations)
			return tenant.Client.Update(context.Background(), service, client.FieldOwner("db-operator"))
		}).Should(Succeed())
	}
}

// awaitNextSecond makes the next writer of an object its last in managedFields. The API server sorts those by whole
// seconds and then by name, and it stores a write that changes only their order.
func awaitNextSecond() {
	GinkgoHelper()
	now := time.Now().Unix()
	Eventually(func() int64 { return time.Now().Unix() }).Should(BeNumerically(">", now))
}

var _ = Describe("An operator that resets labels and annotations", inUse, func() {
	naming := map[string]string{v1alpha1.ServiceClaimAnnotation: "db"}
	classOnly := map[string]string{v1alpha1.ServiceClassAnnotation: Public}
	create := func(annotations map[string]string) *corev1.Service {
		GinkgoHelper()
		if annotations[v1alpha1.ServiceClaimAnnotation] != "" {
			claimed(Claim(ns, "db"), ip1)
		}
		builder := Service(ns, "db")
		builder.Obj.Annotations = maps.Clone(annotations)
		return attached(builder, ip1)
	}
	BeforeEach(func() { accepted(Class(Public).Ranged(onlyIPv4)) })

	DescribeTable("is named in a Warning, and answered ever more slowly,", func(annotations map[string]string, repaired func() OmegaMatcher) {
		service := create(annotations)
		reset := operator(service, annotations)
		var waits []time.Duration
		for range 5 {
			start := time.Now()
			reset()
			k.Await(service, repaired())
			waits = append(waits, time.Since(start))
		}
		Expect(waits[3]+waits[4]).To(BeNumerically(">", 2*time.Second), "%v", waits)
		k.AwaitWarning(service, v1alpha1.ReasonMetadataReset, "field manager db-operator", "keep the labels", "address-controller-keep-attached")
		Expect(k.Events(service, corev1.EventTypeWarning, v1alpha1.ReasonMetadataReset)).To(HaveLen(1))
		k.Await(service, Shows(ip1))
	},
		Entry("by the driver", naming, func() OmegaMatcher { return Annotated(metallb.PinAnnotation, ip1) }),
		Entry("by the core, for an auto-claim", classOnly, func() OmegaMatcher { return Annotated(v1alpha1.ServiceClaimAnnotation, "db") }),
	)

	It("is answered ever more slowly too when its Service is no longer a LoadBalancer, but is not warned of a lost IP", func() {
		service := create(classOnly)
		tenant.Edit(service, func() { service.Spec.Type = corev1.ServiceTypeClusterIP })
		reset, start := operator(service, classOnly), time.Now()
		for range 5 {
			reset()
			k.Await(service, Annotated(v1alpha1.ServiceClaimAnnotation, "db"))
		}
		Expect(time.Since(start)).To(BeNumerically(">", 2*time.Second))
		Expect(k.Events(service, corev1.EventTypeWarning, v1alpha1.ReasonMetadataReset)).To(BeEmpty())
	})

	Describe("under the policy that carries them over", Ordered, func() {
		BeforeAll(func() { DeferCleanup(k.InstallKeepAttached()) })

		DescribeTable("changes nothing", func(annotations map[string]string) {
			service := create(annotations)
			check, reset := keeps(service, ip1), operator(service, annotations)
			awaitNextSecond()
			reset()
			version := service.ResourceVersion
			for range 5 {
				reset()
			}
			awaitMetalLB()
			k.Check(service, HaveField("ObjectMeta.ResourceVersion", version), HaveField("ObjectMeta.Labels", HaveKeyWithValue("app", "db")))
			check()
		},
			Entry("for a claim", naming),
			Entry("for an auto-claim", classOnly),
			Entry("for a chart's own pin", map[string]string{v1alpha1.ServiceClaimAnnotation: "db", metallb.PinAnnotation: ip1}),
			Entry("for a chart's empty pin", map[string]string{v1alpha1.ServiceClassAnnotation: Public, metallb.PinAnnotation: ""}),
		)

		It("nor does kubectl replace with no metadata at all, or a patch that removes all labels", func(ctx context.Context) {
			service := create(classOnly)
			check := keeps(service, ip1)
			_, err := tenant.Kubectl(ctx, "apiVersion: v1\nkind: Service\nmetadata: {name: db}\nspec: {type: LoadBalancer, ports: [{port: 443}]}",
				"replace", "-f", "-")
			k.Must(err)
			tenant.Shell("patch", "service", "db", "--type=merge", "-p", `{"metadata":{"labels":null}}`)
			awaitMetalLB()
			check()
			k.Check(service, Annotated(metallb.PinAnnotation, ip1))
		})

		DescribeTable("a tenant still detaches", func(annotations map[string]string, detach func(*corev1.Service)) {
			service := create(annotations)
			detach(service)
			k.Await(Address(ip1).Obj, AttachedTo(nil))
			k.Check(service, Shows(), Annotated(metallb.PinAnnotation, ""), Not(HaveField("ObjectMeta.Labels", HaveKey(metallb.GateLabel))))
		},
			Entry("by replacing the Service without the annotation", naming, func(service *corev1.Service) { operator(service, nil)() }),
			Entry("by deleting the claim", naming, func(*corev1.Service) { tenant.Delete(Claim(ns, "db").Obj) }),
			Entry("by opting out of auto-claim", classOnly, func(service *corev1.Service) {
				operator(service, map[string]string{v1alpha1.ServiceAutoClaimAnnotation: "False"})()
			}),
			Entry("by removing the annotation of an auto-claim that was kept", classOnly, func(*corev1.Service) {
				Expect(ipaddr("keep service/db -n " + ns)).To(exits(0))
				tenant.Shell("annotate", "service", "db", v1alpha1.ServiceClaimAnnotation+"-")
			}),
		)

		It("a tenant cannot have the label carried over to another's IP", func() {
			service := create(naming)
			Expect(tenant.TryEdit(service, func() {
				service.Labels, service.Annotations = nil, map[string]string{v1alpha1.ServiceClaimAnnotation: "db", metallb.PinAnnotation: ip2}
			})).To(RefusedWith("cannot be pinned"))
		})
	})
})
