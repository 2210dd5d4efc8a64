//go:build lab && linux

// Package packets sends real packets to claimed IPs. Each spec has a lab of its own.
package packets

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

const (
	ip1, ip2, ip3 = "203.0.113.1", "203.0.113.2", "203.0.113.3"
	ipv6          = "2001:db8::1"
	bothFamilies  = `{addresses: [203.0.113.0/28, "2001:db8::/64"], metallb: {}}`
	// longestGap leaves room for kube-proxy's and ARP's one-second timers, and none for a retry of ours.
	longestGap = 5 * time.Second
)

var (
	l      *lab.Lab
	ns     string
	tenant *Cluster
)

func TestPackets(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Packets")
}

var _ = BeforeEach(func() {
	l = lab.Start()
	ns = l.Namespace()
	tenant = l.Tenant(ns)
})

func accepted(builder ClassBuilder) *v1alpha1.IPAddressClass {
	GinkgoHelper()
	l.Create(builder.Obj)
	l.Await(builder.Obj, Says(v1alpha1.ConditionAccepted, driver.ReasonAccepted))
	return builder.Obj
}

func claimed(builder ClaimBuilder, ips ...string) *v1alpha1.IPAddressClaim {
	GinkgoHelper()
	l.Create(builder.Obj)
	l.Await(builder.Obj, BoundWith(ips...))
	return builder.Obj
}

// dualStack returns a Service of both families for a backend, which names the claim web.
func dualStack(namespace, backend string) *corev1.Service {
	return Service(namespace, backend).Selecting(backend).Using("web").Families(corev1.IPFamilyPolicyRequireDualStack).Obj
}

// both expects one answer at the first IP of each family.
func both(answer string) lab.Answers { return lab.Answers{ip1: answer, ipv6: answer} }

func expectShortGaps(traffic map[string]lab.Traffic) {
	GinkgoHelper()
	for ip, connections := range traffic {
		Expect(connections.Gap()).To(BeNumerically("<", longestGap), ip)
	}
}

// expectSoonSilent takes the traffic of a step that detaches blue.
func expectSoonSilent(traffic map[string]lab.Traffic) {
	GinkgoHelper()
	for ip, connections := range traffic {
		Expect(connections.AnsweredUntil(lab.Blue)).To(BeNumerically("<", longestGap), ip)
	}
}
