package metallb_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/conformance"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

var _ = It("An IP goes from claim to Service to Service, and on through dual-stack, auto-claim, theft and exhaustion", func() {
	accepted(Class(Public).AutoClaim().Policy(v1alpha1.ReclaimDelete).Ranged(`{addresses: [203.0.113.1-203.0.113.3, "2001:db8::/64"], metallb: {}}`))
	web, address := claimed(Claim(ns, "web"), ip1), Address(ip1).Obj
	k.Check(address, HeldBy(web), HaveField("Spec.ReclaimPolicy", v1alpha1.ReclaimDelete), HaveField("Spec.Source.FromClass", Not(BeNil())))

	By("moving it from A to B")
	tenant.Delete(attached(Service(ns, "a").Using("web"), ip1))
	k.Await(address, AttachedTo(nil), InPhase(v1alpha1.AddressBound))
	b := attached(Service(ns, "b").Using("web"), ip1)

	By("detaching")
	tenant.Edit(b, func() { b.Annotations[v1alpha1.ServiceAutoClaimAnnotation] = "false" })
	tenant.Edit(b, func() { delete(b.Annotations, v1alpha1.ServiceClaimAnnotation) })
	k.Await(address, AttachedTo(nil), InPhase(v1alpha1.AddressBound))
	k.Check(b, Shows(), Annotated(metallb.PinAnnotation, ""), HaveField("ObjectMeta.Labels", BeEmpty()))

	By("dual-stack")
	claimed(Claim(ns, "mail").Family(v1alpha1.FamilyDual), ipv6, ip2)
	attached(Service(ns, "mail").Using("mail").Families(corev1.IPFamilyPolicyRequireDualStack), ip2, ipv6)

	By("auto-claim")
	shop := attached(Service(ns, "shop"), ip3)

	By("theft")
	Eventually(tenant.TryCreate).WithArguments(Service(ns, "thief").Annotated(metallb.PinAnnotation, ip1).Obj).Should(RefusedWith("cannot be pinned"))
	thief := stranger(ip1)
	k.Await(address, InPhase(v1alpha1.AddressConflict), Says("Conflict", driver.ReasonConflict, thief.Namespace+"/stranger"))
	k.Delete(thief)
	k.Await(address, InPhase(v1alpha1.AddressBound), HeldBy(web), HaveField("Status.Conditions", HaveLen(1)))

	By("exhaustion")
	late := Claim(ns, "late").Obj
	tenant.Create(late)
	k.AwaitWarning(late, ranges.ReasonRangeExhausted, "no free IPv4 address")
	tenant.Delete(shop)
	k.Await(late, BoundWith(ip3))
	Expect(k.Events(late, corev1.EventTypeWarning, ranges.ReasonRangeExhausted)).To(HaveLen(1))
})

var _ = It("The conformance program passes the driver", func(ctx context.Context) {
	accepted(Class(Public).Ranged(usual))
	program, err := k.Build(ctx, "./cmd/conformance", "conformance")
	k.Must(err)
	junit := filepath.Join(k.Dir, "junit.xml")
	run, err := k.Run(program, "--kubeconfig="+k.Kubeconfig, "--class="+Public, "--features=ipv6,dual-stack,association,conflict",
		"--junit="+junit, "--quiet=500ms", "--strict")
	k.Must(err)
	Expect(run.ExitCode()).To(BeZero(), run.Log())
	Expect(regexp.MustCompile(`(?m)^\d\. .* passed$`).FindAllString(run.Log(), -1)).To(HaveLen(6), run.Log())
	Expect(run.Log()).To(MatchRegexp(`Further duties +passed`))
	Expect(os.ReadFile(junit)).To(And(ContainSubstring(`<testcase name="attaches-dual-stack"`), Not(ContainSubstring("<failure"))))
	Expect(k.Objects()).To(ContainElement(HaveField("ObjectMeta.Name", Public)))

	accepted(Class("six").Ranged(`{addresses: ["2001:db8:6::/64"], metallb: {}}`))
	report, err := conformance.Run(ctx, conformance.Config{
		Cluster: k.Config, Class: "six", Family: v1alpha1.FamilyIPv6, Features: []conformance.Feature{conformance.Conflict}, Quiet: time.Millisecond,
		Restart: func(context.Context) error {
			defer rangeDriver.tap.Always(wiretap.Request.IsWrite, wiretap.Fail).MayNotFire().End()
			rangeDriver.stop()
			rangeDriver.start(false)
			return nil
		},
	})
	k.Must(err)
	Expect([]conformance.Verdict{report.Verdict(1), report.Verdict(2), report.Verdict(6)}).To(HaveEach(conformance.Passed), report.String())

	Expect(report).To(ContainElement(And(HaveField("Check", "survives-a-crash"), HaveField("Verdict", conformance.Passed))))

	blind, err := k.RunWithEnv([]string{"KUBECONFIG=" + k.Kubeconfig}, program, "--class="+Public)
	k.Must(err)
	Expect(blind.ExitCode()).To(Equal(2))
	Expect(blind.Log()).To(ContainSubstring("--kubeconfig"))
})
