package metallb_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

// scattered returns that many IPv6 addresses of 2001:db8::/64 that are far apart, as a YAML list.
func scattered(count int) string {
	var ips []string
	for i := range count {
		ips = append(ips, fmt.Sprintf(`"2001:db8::%x:1234:5678:9abc"`, 2*i+1))
	}
	return "[" + strings.Join(ips, ", ") + "]"
}

// These run without MetalLB's webhook. The lab has the specs that need it, or speakers.
var _ = Describe("A class's pool", inUse, func() {
	const advertised = `{addresses: [203.0.113.0/24], metallb: {advertise: BGP}}`

	It("keeps exclusions inside its entries, until another class needs them", func() {
		class := accepted(Class(Public).Ranged(
			`{addresses: [203.0.113.0/24, "2001:db8::/64"], exclude: ` + scattered(1200)[:len(scattered(1200))-1] + `, 203.0.113.1], metallb: {}}`))
		Expect(poolField("range-public", ".spec.addresses[*]")).To(Equal("203.0.113.0/24 2001:db8::/64"))
		web := attached(Service(ns, "web").Annotated(v1alpha1.ServiceClassAnnotation, Public), ip2)
		Eventually(tenant.TryCreate).WithArguments(withExternalIP(ns, ip3)).Should(RefusedWith("belongs to an IPAddressClass"))
		Expect(tenant.TryCreate(withExternalIP(ns, ip1))).To(Succeed(), "an excluded IP is not the class's")
		Expect(tenant.TryEdit(web, func() { web.Annotations[metallb.PinAnnotation] = ip1 })).To(RefusedWith("cannot be pinned"))
		Expect(tenant.TryEdit(web, func() { web.Annotations = map[string]string{metallb.PinAnnotation: ip1} })).To(RefusedWith("cannot be pinned"))

		other := accepted(Class("other").Ranged(`{addresses: [203.0.113.1], metallb: {}}`))
		Expect(k.Events(other, corev1.EventTypeWarning, ranges.ReasonOverlap)).To(BeEmpty())
		attached(Service(ns, "other").Annotated(v1alpha1.ServiceClassAnnotation, "other"), ip1)
		Expect(poolField("range-public", ".spec.addresses[*]")).To(HavePrefix("203.0.113.0/32 203.0.113.2/31 "))
		k.Check(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
	})

	DescribeTable("never gets an entry narrower than the aggregation length of", func(advertise func()) {
		class := accepted(Class(Public).Ranged(advertised))
		advertise()
		reconfigure(class, `{addresses: [203.0.113.0/24], exclude: [203.0.113.1], metallb: {advertise: BGP}}`, driver.ReasonAccepted)
		reconfigure(class, `{addresses: [203.0.113.0/25], metallb: {advertise: BGP}}`, ranges.ReasonCannotAnnounce, "203.0.113.0/25", "whole /24")
		reconfigure(class, advertised, driver.ReasonAccepted)
		handMade := Address("198.51.100.7").Obj
		k.Create(handMade)
		k.Await(class, Says(v1alpha1.ConditionReady, ranges.ReasonCannotAnnounce, "198.51.100.7/32"))
		k.Delete(handMade)
		k.Await(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
		Expect(poolField("range-public", ".metadata.generation")).To(Equal("1"))
	},
		Entry("its own advertisement", func() {
			k.Shell("patch", "bgpadvertisement", "range-public", "-n", controlplane.MetalLBNamespace, "--type=merge",
				"-p", `{"spec":{"aggregationLength":24}}`)
		}),
		Entry("an advertisement for all pools", func() { metalLBObject("BGPAdvertisement", "all", `{aggregationLength: 24}`) }),
		Entry("one that selects it by label", func() {
			metalLBObject("BGPAdvertisement", "some", `{aggregationLength: 24, ipAddressPoolSelectors: [{matchLabels: {`+metallb.PoolLabel+`: public}}]}`)
		}),
	)

	It("is mended if an earlier version has cut an exclusion out of it, too narrow for the aggregation length", func() {
		class := accepted(Class(Public).Ranged(`{addresses: [203.0.113.0/24], exclude: [203.0.113.128/25], metallb: {advertise: BGP}}`))
		web := attached(Service(ns, "web").Annotated(v1alpha1.ServiceClassAnnotation, Public), ip1)
		check := keeps(web, ip1)
		rangeDriver.stop()
		patchPool("range-public", `{"spec": {"addresses": ["203.0.113.0/25"]}}`)
		metalLBObject("BGPAdvertisement", "all", `{aggregationLength: 24}`)
		rangeDriver.start(false)
		Eventually(poolField).WithArguments("range-public", ".spec.addresses[*]").Should(Equal("203.0.113.0/24"))
		k.Await(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
		awaitMetalLB()
		check()
	})

	It("is not announced twice with different preferences", func() {
		node("192.0.2.1")
		metalLBObject("BGPAdvertisement", "all", `{localPref: 100}`)
		class := Class(Public).Ranged(advertised).Obj
		k.Create(class)
		k.Await(class, Says(v1alpha1.ConditionAccepted, ranges.ReasonCannotAnnounce, "localPref"))
		Expect(configuration()).NotTo(ContainSubstring("range-public"))
		reconfigure(class, `{addresses: [203.0.113.0/24], metallb: {advertise: None}}`, driver.ReasonAccepted)
	})

	It("gets IPv6 under BGP only on the admin's word, if no webhook can tell the mode", func() {
		class := accepted(Class(Public).Ranged(advertised))
		reconfigure(class, `{addresses: ["2001:db8::/64"], metallb: {advertise: BGP}}`, ranges.ReasonCannotAnnounce, "allowIPv6OverBGP")
		Expect(configuration()).NotTo(ContainSubstring("2001:db8"))
		reconfigure(class, `{addresses: ["2001:db8::/64"], metallb: {advertise: BGP, allowIPv6OverBGP: true}}`, driver.ReasonAccepted)
	})

	DescribeTable("stays the driver's without", func(patch string) {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		rangeDriver.stop()
		patchPool("range-public", patch)
		k.Shell("annotate", "l2advertisement", "range-public", "-n", controlplane.MetalLBNamespace, "range.drivers.local.sdn.cozystack.io/class-")
		rangeDriver.start(false)
		reconfigure(class, `{addresses: [192.0.2.0/24], metallb: {}}`, driver.ReasonAccepted)
		Expect(poolField("range-public", ".metadata")).To(Containing(`/class":"public"`, `/pool":"public"`))
	},
		Entry("its annotations", `{"metadata":{"annotations":null}}`),
		Entry("its annotations and labels", `{"metadata":{"annotations":null,"labels":null}}`),
	)
})

var _ = Describe("A class's conditions", inUse, func() {
	It("are false for the present generation while MetalLB's webhook is down", func() {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		closed, err := controlplane.FreeAddress()
		k.Must(err)
		webhook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "down"}, Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "down.example.com", ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://" + closed)},
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"metallb.io"}, APIVersions: []string{"*"}, Resources: []string{"ipaddresspools"}},
			}},
		}}}
		k.Create(webhook)
		Eventually(func() error {
			_, err := k.Kubectl(context.Background(), "", "label", "ipaddresspool", "range-public", "a=b",
				"-n", controlplane.MetalLBNamespace, "--dry-run=server")
			return err
		}).ShouldNot(Succeed())
		DeferCleanup(func() { k.Must(client.IgnoreNotFound(k.Client.Delete(context.Background(), webhook))) })
		reconfigure(class, usual, ranges.ReasonBackendUnusable, "failed calling webhook")
		k.Check(class, Says(v1alpha1.ConditionReady, ranges.ReasonBackendUnusable))
		k.Delete(webhook)
		k.Await(class, Says(v1alpha1.ConditionReady, driver.ReasonAccepted))
	})

	It("are false while the driver cannot even read what it needs", func() {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		failure := rangeDriver.tap.Always(wiretap.Is("list ipaddresspools"), wiretap.Fail)
		reconfigure(class, usual, driver.ReasonDriverError, "read its log")
		failure.End()
		k.Await(class, Says(v1alpha1.ConditionReady, driver.ReasonAccepted))
	})

	It("warn of a key metallb with no value, which still means no MetalLB", func(ctx context.Context) {
		_, err := k.Kubectl(ctx, `
apiVersion: local.sdn.cozystack.io/v1alpha1
kind: IPAddressClass
metadata: {name: public}
spec:
  provisioner: range.drivers.local.sdn.cozystack.io
  parameters:
    addresses: [203.0.113.0/24]
    metallb:
`, "create", "-f", "-")
		k.Must(err)
		class := Class(Public).Obj
		k.Await(class, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted, "metallb has no value"))
		k.AwaitWarning(class, ranges.ReasonOnlyAllocates, "metallb: {}")
		Expect(configuration()).To(BeEmpty())
	})
})
