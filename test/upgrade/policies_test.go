//go:build lab && linux

package upgrade

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

// A policy and its binding are two writes. An apply can stop between them, and the API server can reload between them.
var _ = It("An upgrade or a rollback that stops after any policy or binding refuses what it should, and nothing else", func() {
	l := lab.StartWith(released, installBundles)
	l.Create(Class(public).Ranged(`{addresses: [203.0.113.0/25], metallb: {}}`).Obj)
	l.ExpectWorking(public)
	ns := l.Namespace()
	tenant := l.Tenant(ns)
	claim := Claim(ns, "web").Class(public).Obj
	stamped := claim.DeepCopy()
	stamped.Annotations = map[string]string{v1alpha1.ProvisionerAnnotation: "example.com/forged"}
	taking := Service(ns, "taking").ClusterIP().Obj
	taking.Spec.ExternalIPs = []string{"203.0.113.1"}

	expectGuarded := func() {
		awaitPolicyReload(l)
		Expect(tenant.TryCreate(claim)).To(Succeed())
		Expect(tenant.TryCreate(Service(ns, "web").Using("web").Obj)).To(Succeed())
		Expect(tenant.TryCreate(Service(ns, "plain").ClusterIP().Obj)).To(Succeed())
		Expect(tenant.TryCreate(stamped)).To(RefusedWith("address-controller-claim-fields"))
		Expect(tenant.TryCreate(taking)).To(RefusedWith("IPAddressClass"))
	}
	applyOneByOne := func(checkout string) {
		for _, manifest := range policiesAndBindings(checkout) {
			applied, err := l.Kubectl(context.Background(), manifest, "apply", "--server-side", "--force-conflicts", "-f", "-")
			l.Must(err)
			By(applied, expectGuarded)
		}
	}

	finishUpgrade, finishRollback := Documented("Upgrade")[3], Documented("Finish the rollback")[0]

	By("finishing an upgrade too early")
	l.BashIn(current, finishUpgrade)
	expectGuarded()

	By("upgrading")
	applyOneByOne(current)
	l.BashIn(current, Documented("Upgrade")[0])
	l.RollOut()

	By("deleting what the upgrade left over")
	l.BashIn(current, finishUpgrade)
	expectGuarded()
	left := l.Shell("get", "validatingadmissionpolicies,validatingadmissionpolicybindings",
		"-l", "app.kubernetes.io/name=address-controller", "-o", "name")
	Expect(strings.Fields(left)).To(HaveLen(len(policiesAndBindings(current))))

	By("finishing a rollback too early")
	l.BashIn(current, finishRollback)
	expectGuarded()

	By("rolling back")
	applyOneByOne(released)
	l.BashIn(released, Documented("Upgrade")[0])
	l.RollOut()
	l.BashIn(released, finishRollback)
	expectGuarded()

	By("upgrading again, after the release has taken on another range")
	later := Class("later").Ranged(`{addresses: [203.0.113.128/25], metallb: {}}`).Obj
	l.Create(later)
	l.Await(later, Says(v1alpha1.ConditionAccepted, "Accepted"))
	taking.Spec.ExternalIPs = []string{"203.0.113.129"}
	l.BashIn(current, Documented("Upgrade")[0])
	expectGuarded()
})

// policiesAndBindings returns those manifests of a checkout's bundles, in the order in which they are applied.
func policiesAndBindings(checkout string) []string {
	GinkgoHelper()
	var found []string
	for _, bundle := range []string{"dist/policies.yaml", "dist/range-driver.yaml"} {
		content, err := os.ReadFile(filepath.Join(checkout, bundle))
		Expect(err).NotTo(HaveOccurred())
		for manifest := range strings.SplitSeq(string(content), "\n---\n") {
			if strings.Contains(manifest, "\nkind: ValidatingAdmissionPolicy") {
				found = append(found, manifest)
			}
		}
	}
	Expect(found).NotTo(BeEmpty())
	return found
}

const markerPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [%[1]s]}]
  validations: [{expression: "false", message: reloaded}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

// awaitPolicyReload waits until the API server enforces every policy and binding written so far.
// It learns of them in order, so a new pair that is in force shows that the earlier ones are.
func awaitPolicyReload(l *lab.Lab) {
	GinkgoHelper()
	name := l.Namespace()
	l.Apply(fmt.Sprintf(markerPolicy, name))
	marker := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name}}
	Eventually(l.TryCreate).WithArguments(marker).Should(RefusedWith("reloaded"))
}
