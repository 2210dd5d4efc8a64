//go:build lab && linux

package packets

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

var _ = Describe("No connection fails", func() {
	var class *v1alpha1.IPAddressClass
	var client *lab.Client
	BeforeEach(func() {
		class = accepted(Class(Public).Ranged(bothFamilies))
		claimed(Claim(ns, "web").Family(v1alpha1.FamilyDual), ipv6, ip1)
		tenant.Create(dualStack(ns, lab.Blue))
		client = l.Connect(both(lab.Blue))
	})

	It("across edits of the class's ranges", func() {
		for _, edit := range []struct{ name, parameters, verdict string }{
			{"widen", `{addresses: [203.0.113.0/24, "2001:db8::/48"], metallb: {}}`, driver.ReasonAccepted},
			{"exclude the IPs", `{addresses: [203.0.113.0/24, "2001:db8::/48"], exclude: [203.0.113.1, "2001:db8::1"], metallb: {}}`,
				driver.ReasonAccepted},
			{"mistype", `{addresses: [203.0.113.0/33], metallb: {}}`, driver.ReasonInvalidParameters},
			{"replace", `{addresses: [203.0.113.128/25], metallb: {}}`, driver.ReasonAccepted},
			{"restore", bothFamilies, driver.ReasonAccepted},
		} {
			client.Undisturbed("range edit: "+edit.name, func() {
				l.Edit(class, func() { ClassBuilder{Obj: class}.Ranged(edit.parameters) })
				l.Await(class, Says(v1alpha1.ConditionAccepted, edit.verdict),
					HaveField("Status.Conditions", ContainElement(HaveField("ObservedGeneration", class.Generation))))
				if edit.verdict == driver.ReasonAccepted {
					l.ExpectWorking(Public)
				}
			})
		}
	})

	It("across a change of leader, or kill -9 of either program", func() {
		deployments := []string{controlplane.ManagerName, controlplane.DriverName}
		for _, deployment := range deployments {
			client.Undisturbed("SIGTERM to the leader of "+deployment, func() {
				l.Terminate(l.AwaitLeader(deployment))
				l.RollOut()
				l.ExpectWorking(Public)
			})
		}
		for _, deployment := range deployments {
			client.Undisturbed("kill -9 of the leader of "+deployment, func() {
				l.AwaitLeader(deployment).Kill()
				l.RollOut()
				l.ExpectWorking(Public)
			})
		}
	})
})

var _ = It("No connection fails across adopt, and the hand-over from the old pool is short", func() {
	const (
		adopted4, adopted6 = "203.0.113.200", "2001:db8::c8"
		oldPool            = `
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: old, namespace: metallb-system}
spec: {addresses: [203.0.113.200/32, "2001:db8::c8/128"]}
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {name: old, namespace: metallb-system}
spec: {ipAddressPools: [old]}`
	)
	l.Apply(oldPool)
	service := Service(ns, "web").Selecting(lab.Blue).Families(corev1.IPFamilyPolicyRequireDualStack).Obj
	tenant.Create(service)
	accepted(Class(Public).Ranged(`{addresses: [203.0.113.0/28, "2001:db8::/124"], metallb: {}}`))
	client := l.Connect(lab.Answers{adopted4: lab.Blue, adopted6: lab.Blue})

	client.Undisturbed("adopt", func() {
		l.BashIn(controlplane.Path("."), "kubectl ipaddr adopt service/web --class public -n "+ns)
		l.Await(Claim(ns, "web").Obj, BoundWith(adopted6, adopted4))
		l.Await(Address(adopted4).Obj, AttachedTo(service))
		l.Await(Address(adopted6).Obj, AttachedTo(service))
	})
	expectShortGaps(client.Step("hand-over between pools", lab.Answers{adopted4: lab.Blue, adopted6: lab.Blue}, func() {
		l.Shell("delete", "ipaddresspool", "old", "-n", controlplane.MetalLBNamespace)
		Eventually(l.Shell).WithArguments("get", "ipaddresspool", "range-public", "-n", controlplane.MetalLBNamespace, "-o=jsonpath={.status}").
			Should(Containing(`"assignedIPv4":1`, `"assignedIPv6":1`))
	}))
	expectSoonSilent(client.Step("detach an adopted IP", lab.Answers{adopted4: lab.Nobody, adopted6: lab.Nobody}, func() { detach(service) }))
})
