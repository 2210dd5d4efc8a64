package integration

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("The schema", func() {
	const header = "apiVersion: local.sdn.cozystack.io/v1alpha1\n"
	kubectl := func(kind, body string, args ...string) (string, error) {
		return k.Kubectl(context.Background(), header+"kind: "+kind+"\nmetadata: {name: x}\n"+body, append(args, "-n", ns, "-f", "-")...)
	}
	apply := func(kind, body string) error {
		_, err := kubectl(kind, body, "apply")
		return err
	}
	const class, address, claim = "IPAddressClass", "IPAddress", "IPAddressClaim"
	addressWith := func(more string) string { return "spec: {className: public, address: 203.0.113.1, " + more + "}" }
	validAddress := addressWith("source: {fromClass: {}}")
	refTo := func(ref string) string { return addressWith("source: {fromClass: {}}, claimRef: {" + ref + "}") }
	delayOf := func(delay string) string { return "spec: {provisioner: a, releaseDelay: " + delay + "}" }
	valid := map[string]string{class: delayOf("1h"), address: refTo("namespace: a, name: b"), claim: "spec: {}"}
	refusedWith := func(fragments []string) OmegaMatcher {
		var matchers []OmegaMatcher
		for _, fragment := range fragments {
			matchers = append(matchers, ContainSubstring(fragment))
		}
		return MatchError(And(matchers...))
	}

	DescribeTable("refuses on create and on update, naming the field and a good value", func(kind, body string, fragments ...string) {
		Expect(apply(kind, body)).To(refusedWith(fragments))
		Expect(apply(kind, valid[kind])).To(Succeed())
		_, err := kubectl(kind, body, "replace")
		Expect(err).To(refusedWith(fragments))
	},
		Entry("a class with no spec [API-2]", class, "", "spec: Required"),
		Entry("a class with no provisioner [API-2]", class, "spec: {}", "spec.provisioner"),
		Entry("an unknown policy [API-2]", class, "spec: {provisioner: a, reclaimPolicy: retain}", "spec.reclaimPolicy", `"Retain", "Delete"`),
		Entry("a delay in days [API-3]", class, delayOf("7d"), "spec.releaseDelay", "168h"),
		Entry("a delay with no unit [API-3]", class, delayOf(`"30"`), "spec.releaseDelay", "30m"),
		Entry("a negative delay [API-3]", class, delayOf("-1s"), "spec.releaseDelay", "30m"),
		Entry("an empty delay [API-3]", class, delayOf(`""`), "spec.releaseDelay", "30m"),
		Entry("a delay that overflows [API-3]", class, delayOf("2562048h"), "spec.releaseDelay", "2562047h"),
		Entry("a delay with two points [API-3]", class, delayOf("1.2.3h"), "spec.releaseDelay", "30m"),
		Entry("an address with no spec [API-4]", address, "", "spec: Required"),
		Entry("an address with an empty spec [API-4]", address, "spec: {}", "spec.className", "spec.address", "spec.source"),
		Entry("no source [API-4]", address, addressWith("source: {}"), "spec.source", "fromClass: {}"),
		Entry("a source with no value [API-4]", address, addressWith("source: {fromClass: }"), "spec.source", "fromClass: {}"),
		Entry("both sources [API-4]", address, addressWith("source: {fromClass: {}, providerRef: {id: a}}"), "spec.source", "exactly one"),
		Entry("a provider with no handle [API-4]", address, addressWith("source: {providerRef: {}}"), "spec.source.providerRef.id"),
		Entry("a claimRef with no namespace [API-5]", address, refTo("name: b"), "spec.claimRef.namespace"),
		Entry("a claimRef with an empty namespace [API-5]", address, refTo(`namespace: "", name: b`), "spec.claimRef.namespace", "tenant-a"),
		Entry("a claimRef with a path as its name [API-5]", address, refTo("namespace: a, name: a/b"), "spec.claimRef.name", "web"),
		Entry("an unknown family [API-6]", claim, "spec: {family: ipv4}", "spec.family", `"IPv4", "IPv6", "Dual"`),
	)

	DescribeTable("refuses a change to an immutable field", func(kind, body string, fragments ...string) {
		Expect(apply(kind, valid[kind])).To(Succeed())
		Expect(apply(kind, body)).To(refusedWith(fragments))
	},
		Entry("the provisioner [API-2]", class, "spec: {provisioner: b}", "spec.provisioner", "keep a"),
		Entry("the IP [API-4]", address, strings.Replace(validAddress, ip1, ip2, 1), "spec.address", "keep "+ip1),
	)

	It("takes every delay that Go can read, and the types decode it [API-3]", func() {
		stored := Class("x").Obj
		k.Create(stored)
		for _, delay := range []string{"0", "0s", "90m", "1h30m", "1.5h", "+5s", "250ms", "5µs", "2562047h"} {
			k.Edit(stored, func() { stored.Spec.ReleaseDelay = delay })
			Expect(time.ParseDuration(stored.Spec.ReleaseDelay)).To(BeNumerically(">=", 0))
		}
	})

	DescribeTable("stores", func(kind, body, want string) {
		Expect(kubectl(kind, body, "create", "-o", "jsonpath={.spec}")).To(MatchJSON(want))
	},
		Entry("a class's parameters as they are, and Retain by default [API-2]", class, "spec: {provisioner: a, parameters: {any: [1, {b: c}]}}",
			`{"provisioner":"a","reclaimPolicy":"Retain","parameters":{"any":[1,{"b":"c"}]}}`),
		Entry("a provider's address, with Retain by default [API-4]", address, addressWith("source: {providerRef: {id: a}}"),
			`{"className":"public","address":"203.0.113.1","reclaimPolicy":"Retain","source":{"providerRef":{"id":"a"}}}`),
		Entry("a claim with no spec as IPv4 [API-6]", claim, "", `{"family":"IPv4"}`),
		Entry("a claim with a blank spec as IPv4 [API-6]", claim, "spec:", `{"family":"IPv4"}`),
	)

	DescribeTable("keeps the UID when a pre-binding is applied again [API-5]", func(args ...string) {
		serve(Class(Public).Obj)
		web := pending(Claim(ns, "web"))
		body := refTo("namespace: " + ns + ", name: web")
		Expect(kubectl(address, body, args...)).Error().NotTo(HaveOccurred())
		k.Await(web, BoundWith(ip1))
		mgr.Stop()
		Expect(kubectl(address, body, append(args, "-o", "jsonpath={.spec.claimRef.uid}")...)).To(Equal(string(web.UID)))
	}, Entry("by kubectl", "apply"), Entry("on the server", "apply", "--server-side"))

	It("answers to short names and the category, with useful columns and selectors [API-1, API-9]", func() {
		serve(Class(Public).Default().Obj)
		_, held := pair(Claim(ns, "web"), Address(ip1))
		k.EditStatus(held, func() { AddressBuilder{Obj: held}.AnnouncedIn(ns) })
		available(Address(ip2))

		Expect(k.Shell("get", "ipclass", Public)).To(MatchRegexp(`public +example.com/public +Retain +true`))
		Expect(k.Shell("get", "ipclaim", "-n", ns)).To(MatchRegexp(`web +Bound +203.0.113.1 +IPv4 +public`))
		Expect(k.Shell("get", "ipaddr", held.Name)).To(MatchRegexp(`203.0.113.1 +public +Bound +%s +web +old +Retain`, ns))
		Expect(k.Shell("get", "ipam", "-n", ns, "-o", "name")).To(And(ContainSubstring("/public"), ContainSubstring("/web"), ContainSubstring(held.Name)))
		Expect(k.Shell("get", "ipaddr", "-o", "jsonpath={.items[*].metadata.name}", "--field-selector",
			"spec.className=public,status.phase=Bound,spec.claimRef.name=web,spec.claimRef.namespace="+ns)).To(Equal(held.Name))
	})

	It("takes the samples, and serves them [API-1]", func() {
		serve()
		k.Shell("apply", "-n", ns, "-k", "config/samples")
		for _, name := range []string{"web", "mail", "shop"} {
			k.Await(Claim(ns, name).Obj, InPhase(v1alpha1.ClaimBound))
		}
	})
})
