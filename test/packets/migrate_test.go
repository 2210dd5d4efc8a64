//go:build lab && linux

package packets

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	"sdn.cozystack.io/address-controller/test/lab"
)

const livePool = `
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: default, namespace: metallb-system}
spec: {addresses: [203.0.113.1-203.0.113.200, "2001:db8::100/120"]}
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {name: default, namespace: metallb-system}`

// mixedServices returns ten Services, of all the kinds that a pool in use has. Each number gives other names and pins.
func mixedServices(namespace string, number int) []*corev1.Service {
	named := func(kind string) ServiceBuilder {
		return Service(namespace, fmt.Sprint(kind, "-", number)).Selecting(lab.Blue)
	}
	pin := func(offset int) string { return fmt.Sprint("203.0.113.", 100+10*number+offset) }
	sharing := func(kind string) ServiceBuilder {
		return named(kind).Annotated("metallb.io/allow-shared-ip", "key").Annotated(metallb.PinAnnotation, pin(3))
	}
	bySpec, udp := named("by-spec").Obj, sharing("shared-udp").Obj
	bySpec.Spec.LoadBalancerIP, udp.Spec.Ports[0].Protocol = pin(0), corev1.ProtocolUDP
	return []*corev1.Service{
		named("plain").Obj,
		bySpec,
		named("by-annotation").Annotated(metallb.PinAnnotation, pin(1)).Obj,
		named("by-old-annotation").Annotated("metallb.universe.tf/loadBalancerIPs", pin(2)).Obj,
		named("by-pool").Annotated("metallb.io/address-pool", "default").Obj,
		named("dual").Families(corev1.IPFamilyPolicyRequireDualStack).Obj,
		named("prefer").Families(corev1.IPFamilyPolicyPreferDualStack).Obj,
		named("six").Families(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol).Obj,
		sharing("shared-tcp").Obj,
		udp,
	}
}

var _ = It("No connection fails while a pool of 50 mixed Services is migrated, and one of its IPs then moves", func() {
	l.Apply(livePool)
	otherNS := l.Namespace()
	var services []*corev1.Service
	for number, namespace := range []string{ns, ns, ns, otherNS, otherNS} {
		services = append(services, mixedServices(namespace, number)...)
	}
	Expect(services).To(HaveLen(50))
	for _, service := range services {
		l.Create(service)
	}
	answers := lab.Answers{}
	for _, service := range services {
		l.Await(service, HaveField("Status.LoadBalancer.Ingress", HaveLen(len(service.Spec.IPFamilies))))
		for _, ip := range driver.IngressIPs(service) {
			answers[ip.String()] = lab.Blue
		}
	}
	client := l.Connect(answers)

	client.Undisturbed("migrate", func() {
		start := time.Now()
		output := l.BashIn(controlplane.Path("."), "kubectl ipaddr migrate --pool default --class public")
		Expect(output).To(ContainSubstring("50 of 50 Services"))
		GinkgoWriter.Println("migrate took", time.Since(start))
		l.ExpectWorking(Public)
	})
	for _, service := range services {
		Expect(l.StoredSince(service)).To(HaveEach(HaveField("Status", service.Status)), service.Name)
	}

	old := services[0]
	expectShortGaps(client.Step("move a migrated IP", lab.Answers{driver.IngressIPs(old)[0].String(): lab.Green}, func() {
		tenant.Create(Service(ns, "new").Selecting(lab.Green).Using(old.Name).Obj)
		tenant.Delete(old)
	}))
})
