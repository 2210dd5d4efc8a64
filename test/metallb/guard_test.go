package metallb_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

const (
	guardBinding = "validatingadmissionpolicybinding/address-controller-range-pins"
	// guardLimit is the size that the docs state.
	guardLimit = 4000
)

var _ = Describe("The policy on pins", inUse, func() {
	It("works at its stated size, beyond which a class is refused", func() {
		// The pool counts as one entry. The worst case has long CIDRs, and some of every length.
		var cidrs []string
		for length := 49; length < 128; length++ {
			cidrs = append(cidrs, fmt.Sprintf(`"2001:db8:%x::/%d"`, 2*length, length))
		}
		var last string
		for i := 0; len(cidrs) < guardLimit-1; i++ {
			last = fmt.Sprintf("2001:db8:aaaa:aaaa:%x:1234:5678:9abc", 0x1000+i)
			cidrs = append(cidrs, `"`+last+`"`)
		}
		class := accepted(Class(Public).Ranged(`{addresses: [` + strings.Join(cidrs, ", ") + `], metallb: {}}`))
		external := withExternalIP(ns, last)
		Eventually(tenant.TryCreate).WithArguments(external).Should(RefusedWith("belongs to an IPAddressClass"))

		By("the most that one write can ask it to check")
		external.Spec.ExternalIPs = nil
		for i := range 32 {
			external.Spec.ExternalIPs = append(external.Spec.ExternalIPs, fmt.Sprintf("2001:db8:1234:5678:9abc:def0:1234:%x", 0x1000+i))
		}
		start := time.Now()
		Expect(tenant.TryCreate(external)).To(Succeed())
		GinkgoWriter.Println("32 external IPs took", time.Since(start))
		external.Spec.ExternalIPs[31] = strings.ToUpper(last)
		Expect(tenant.TryCreate(external)).To(RefusedWith("belongs to an IPAddressClass"))

		k.Shell("create", "role", "status", "-n", ns, "--verb=update", "--resource=services/status")
		k.Shell("create", "rolebinding", "status", "-n", ns, "--role=status", "--group=system:serviceaccounts:"+ns)
		onNodes := Service(ns, "on-nodes")
		onNodes.Obj.Spec.LoadBalancerClass = new("example.com/other")
		tenant.Create(onNodes.Obj)
		var nodeIPs []string
		for i := range 100 {
			nodeIPs = append(nodeIPs, fmt.Sprintf("2001:db8:1234:5678:9abc:def0:1234:%x", 0x1000+i))
		}
		Eventually(tenant.TryEditStatus).WithArguments(onNodes.Obj, func() { onNodes.Showing(nodeIPs...) }).Should(Succeed())

		another := Class("another").Ranged(onlyIPv4).Obj
		k.Create(another)
		k.Await(another, Says(v1alpha1.ConditionAccepted, ranges.ReasonTooManyRanges, fmt.Sprint("up to ", guardLimit)))
		reconfigure(class, `{addresses: `+scattered(20000)+`, metallb: {}}`, ranges.ReasonTooManyRanges)
	})

	It("refuses what it cannot check, and evaluates nothing for other writes", func() {
		accepted(Class(Public).Ranged(onlyIPv4))
		claimed(Claim(ns, "web"), ip1)
		served := attached(Service(ns, "web").Using("web"), ip1)
		rangeDriver.stop()
		const listed = "range.drivers.local.sdn.cozystack.io/guarded-cidrs"
		for change, refusal := range map[string]string{listed + "-": "has not said yet", listed + "=garbage": "resulted in error"} {
			k.Shell("annotate", guardBinding, "--overwrite", change)
			Eventually(tenant.TryCreate).WithArguments(withExternalIP(ns, "192.0.2.1")).Should(RefusedWith(refusal))
			Expect(tenant.TryEdit(served, func() { served.Annotations[metallb.PinAnnotation] = ip2 })).NotTo(Succeed())
			Expect(tenant.TryCreate(Service(ns, "plain").Obj)).To(Succeed())
			tenant.Edit(served, func() { served.Labels["edited"] = refusal[:3] })
		}
		rangeDriver.start(false)
		Eventually(tenant.TryCreate).WithArguments(withExternalIP(ns, "192.0.2.1")).Should(Succeed())
	})

	It("follows the classes after it has been deleted and applied again", func() {
		class := accepted(Class(Public).Ranged(onlyIPv4))
		k.Shell("delete", guardBinding)
		Eventually(tenant.TryCreate).WithArguments(withExternalIP(ns, ip1)).Should(Succeed())
		k.Shell("apply", "-f", "dist/range-driver.yaml")
		reconfigure(class, `{addresses: [192.0.2.0/24], metallb: {}}`, driver.ReasonAccepted)
		Eventually(tenant.TryCreate).WithArguments(withExternalIP(ns, "192.0.2.1")).Should(RefusedWith("belongs to an IPAddressClass"))
		Expect(tenant.TryCreate(withExternalIP(ns, ip1))).To(Succeed())
	})
})
