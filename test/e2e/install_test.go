package e2e

import (
	"context"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = DescribeTable("An installation takes a tenant from claim to release, and its removal loses no address",
	func(ctx context.Context, namespace string, installation, removal func() string) {
		for _, tool := range []string{"helm", "kustomize"} {
			Expect(controlplane.Tool(ctx, tool)).To(BeAnExistingFile())
		}
		c := install(installation())
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: controlplane.ManagerName}}
		c.Check(deployment, HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2))))
		c.Check(&policyv1.PodDisruptionBudget{ObjectMeta: deployment.ObjectMeta}, HaveField("Spec.Selector", deployment.Spec.Selector))
		expectRestricted(c, deployment)
		pods := []*controlplane.Pod{startManager(c, namespace), startManager(c, namespace)}
		awaitPolicies(c)

		run(c, "kubectl apply -f config/samples/class.yaml -f config/samples/addresses.yaml")
		run(c, "kubectl wait ipaddr --all --for=jsonpath={.status.phase}=Available")
		user := c.Tenant(c.Namespace())
		user.Shell("apply", "-f", "config/samples/claim.yaml")
		user.Shell("wait", "ipclaim/web", "--for=condition=Bound", "--timeout=1m")
		Expect(user.Shell("get", "ipclaim", "web")).To(ContainSubstring(ip1))
		user.Shell("delete", "-f", "config/samples/claim.yaml")
		c.Await(Address(ip1).Obj, InPhase(v1alpha1.AddressReleased))
		user.Shell("apply", "-f", "config/samples/claim_dual.yaml")
		c.Await(Address(ip2).Obj, InPhase(v1alpha1.AddressBound))

		for _, pod := range pods {
			Expect(pod.Signal(syscall.SIGTERM)).To(Succeed())
			Expect(pod.ExitCode()).To(BeZero())
		}
		before := run(c, "kubectl get ipam -A -o json")
		run(c, removal())
		c.AwaitGone(deployment)
		Expect(run(c, "kubectl get clusterrole,validatingadmissionpolicy -l app.kubernetes.io/name=address-controller -o name")).To(BeEmpty())
		Expect(run(c, "kubectl get ipam -A -o json")).To(Equal(before))
		Expect(run(c, "kubectl get crd -o json")).NotTo(ContainSubstring("deletionTimestamp\": \""))
	},
	Entry("from the bundle", system,
		func() string { return Documented("With the bundles")[0] }, func() string { return Documented("Uninstall")[0] }),
	Entry("from the chart", "addresses",
		func() string { return Documented("With Helm")[0] }, func() string { return Documented("With Helm")[1] }),
	Entry("with kustomize", system,
		func() string { return Documented("With kustomize")[0] }, func() string { return "make undeploy" }),
)

var _ = It("The chart's switch keepAttached installs the policy in the version that the cluster has", func(ctx context.Context) {
	Expect(controlplane.Tool(ctx, "helm")).To(BeAnExistingFile())
	c := install("helm install addresses dist/chart -n addresses --create-namespace --set keepAttached.enabled=true")
	c.AwaitKeepAttached(true)
	run(c, "helm upgrade addresses dist/chart -n addresses --set keepAttached.enabled=false")
	c.AwaitKeepAttached(false)
})

// expectRestricted has Pod Security admission judge a Deployment's pod.
func expectRestricted(c *Cluster, deployment *appsv1.Deployment) {
	GinkgoHelper()
	strict := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "strict-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	c.Create(strict)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: strict.Name, Name: "pod"}, Spec: *deployment.Spec.Template.Spec.DeepCopy()}
	Expect(c.TryCreate(pod)).To(Succeed())
	pod.Spec.SecurityContext = nil
	Expect(c.TryCreate(pod)).To(RefusedWith("violates PodSecurity"))
}
