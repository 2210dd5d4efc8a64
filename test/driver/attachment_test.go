package driver_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/conformance"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

func (i *instance) attached(name, claim string, address *v1alpha1.IPAddress) *corev1.Service {
	GinkgoHelper()
	service := Service(ns, name).Using(claim).Obj
	k.Create(service)
	k.Await(service, HaveField("Status.LoadBalancer.Ingress", HaveLen(1)))
	k.Check(address, AttachedTo(service))
	Expect(i.targetOf(idOf(address))).To(Equal(name))
	return service
}

var _ = Describe("Attaching at a cloud that shows only a hostname", func() {
	var d *instance
	BeforeEach(func() { d = startDriver(driver.Settings{}) })

	It("passes the conformance checks on association", func(ctx context.Context) {
		report, err := conformance.Run(ctx, conformance.Config{
			Cluster: k.Config, Class: Public, Features: []conformance.Feature{conformance.Association}, HostnameIngress: true, Strict: true,
			Run: "attaches-a-service|attaches-and-detaches|one-service|the-namespace|detaches-before|drains", Quiet: 300 * time.Millisecond,
		})
		k.Must(err)
		Expect(report.Failed()).To(BeFalse(), report.String())
		Expect(report.Verdict(5)).To(Equal(conformance.Passed))
	})

	It("goes on for other Services while one call hangs", func() {
		_, slow := claimed("slow")
		_, quick := claimed("quick")
		hung, resume := d.stall(attachment.Containing("slow"))
		k.Create(Service(ns, "slow").Using("slow").Obj)
		Eventually(hung.Hits).Should(Equal(1))
		d.attached("quick", "quick", quick)
		resume()
		Eventually(d.targetOf).WithArguments(idOf(slow)).Should(Equal("slow"))
	})

	It("keeps associatedTo, and the next Service waiting, until the cloud says that the IP is off", func() {
		_, address := claimed("web")
		blue, green := d.attached("blue", "web", address), Service(ns, "green").Using("web").Obj
		d.edit(idOf(address), func(r *reservation) { r.stuck = true })
		k.Create(green)
		k.Delete(blue)
		// Each try reads the Service first.
		tries := func() int { return len(d.tap.Requests(wiretap.Is("get services").Named("blue"))) }
		Eventually(tries).Should(BeNumerically(">=", tries()+3))
		k.Check(address, AttachedTo(blue))
		d.edit(idOf(address), func(r *reservation) { r.stuck = false })
		Eventually(d.targetOf).WithArguments(idOf(address)).Should(Equal("green"))
		Expect(k.Events(green, corev1.EventTypeWarning, driver.ReasonAttachFailed)).To(BeEmpty())
	})

	It("does not believe that an IP is off while an Attach with no answer may still take effect", func() {
		_, address := claimed("web")
		service := Service(ns, "web").Using("web").Obj
		hung, resume := d.stall(attachment)
		failure := d.tap.Always(attachment, wiretap.Fail).MayNotFire()
		defer failure.End()
		k.Create(service)
		Eventually(hung.Hits).Should(Equal(1))
		k.Delete(service)
		resume()
		Eventually(d.targetOf).WithArguments(idOf(address)).Should(Equal("web"))
		// As a read would that does not show the attachment yet.
		d.edit(idOf(address), func(r *reservation) { r.offAt = time.Now() })
		answered := time.Now()
		k.Await(address, AttachedTo(nil))
		Expect(time.Since(answered)).To(BeNumerically(">=", cloudLag/2))
	})

	It("attaches an IP again whose detachment was called off half-way", func() {
		_, address := claimed("web")
		service, class := d.attached("web", "web", address), Class(Public).Obj
		claimed("later") // The driver has seen the Service's hostname by now.
		stalled, resume := d.stall(wiretap.Is("create detachments"))
		k.Edit(class, func() { class.Labels = map[string]string{"closed": "true"} })
		Eventually(stalled.Hits).Should(Equal(1))
		k.Edit(class, func() { class.Labels = nil })
		claimed("last")
		resume()
		Eventually(d.tap.Requests).WithArguments(attachment).Should(HaveLen(2))
		Eventually(func() time.Time { return d.get(idOf(address)).offAt }).Should(BeZero())
		k.Check(address, AttachedTo(service))
	})

	It("tells the tenant why it fails, and that it has worked just once, also after a restart", func() {
		_, address := claimed("web")
		refusal, service := d.tap.Always(attachment, wiretap.Forbid), Service(ns, "web").Using("web").Obj
		k.Create(service)
		k.AwaitWarning(service, "QuotaReached")
		refusal.End()
		Eventually(k.Events).WithArguments(service, corev1.EventTypeNormal, driver.ReasonAttached).Should(HaveLen(1))
		d.stop()
		d.edit(idOf(address), func(r *reservation) { r.offAt = time.Now() })
		d.start()
		Eventually(d.targetOf).WithArguments(idOf(address)).Should(Equal("web"))
		claimed("later")
		Expect(k.Events(service, corev1.EventTypeNormal, driver.ReasonAttached)).To(HaveLen(1))
	})

	It("gives both addresses of a Dual claim to one of two Services that ask at once", func() {
		claim := Claim(ns, "dual").Family(v1alpha1.FamilyDual).Obj
		k.Create(claim)
		k.Await(claim, InPhase(v1alpha1.ClaimBound))
		// The first has decided and not yet written, when one comes that is ahead of it in line.
		hung, resume := d.stall(wiretap.Is("patch ipaddresses/status"))
		four := Service(ns, "four").Using("dual").Obj
		k.Create(four)
		Eventually(hung.Hits).Should(Equal(1))
		six := Service(ns, "six").Using("dual").Families(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol).Obj
		k.Create(six)
		k.Show(six, claim.Status.Addresses[1].Address)
		_, later := claimed("later")
		d.attached("later", "later", later)
		resume()
		k.Await(Address(claim.Status.Addresses[0].Address).Obj, AttachedTo(four))
		k.AwaitWarning(six, driver.ReasonClaimInUse, "serves Service four")
		k.Check(Address(claim.Status.Addresses[1].Address).Obj, AttachedTo(nil))
	})
})
