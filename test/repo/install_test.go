package repo

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/test/controlplane"
)

// objectsIn returns a stream's objects by "Kind name".
func objectsIn(t *testing.T, stream string) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(stream), 4096); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		if object.GetKind() != "" {
			objects[object.GetKind()+" "+object.GetName()] = object
		}
	}
}

func render(t *testing.T, args ...string) (string, error) {
	t.Helper()
	helm, err := controlplane.Tool(t.Context(), "helm")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	output, err := exec.CommandContext(t.Context(), helm,
		append([]string{"template", "any", controlplane.Path("dist/chart"), "--kube-version=1.34.0"}, args...)...).CombinedOutput()
	return string(bytes.TrimSpace(output)), err
}

// make verify holds the bundles to the kustomizations.
func TestTheChartInstallsWhatTheBundlesDo(t *testing.T) {
	g := NewWithT(t)
	for values, bundles := range map[string][]string{
		"policies.enabled=false":                         {"install"},
		"policies.enabled=true,rangeDriver.enabled=true": {"install", "policies", "range-driver"},
	} {
		var stream string
		for _, bundle := range bundles {
			stream += "\n---\n" + read(t, "dist/"+bundle+".yaml")
		}
		want := objectsIn(t, stream)
		delete(want, "Namespace "+controlplane.ManagerNamespace)
		rendered, err := render(t, "--namespace="+controlplane.ManagerNamespace, "--set="+values)
		g.Expect(err).NotTo(HaveOccurred(), rendered)
		got := objectsIn(t, rendered)
		g.Expect(got).To(HaveLen(len(want)))
		for name, object := range got {
			if object.GetKind() == "CustomResourceDefinition" {
				g.Expect(object.GetAnnotations()).To(HaveKeyWithValue("helm.sh/resource-policy", "keep"))
				unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "helm.sh/resource-policy")
			}
			g.Expect(object).To(BeComparableTo(want[name]), name)
		}
	}
}

func TestTheChartPicksTheVersionOfTheMutatingPolicy(t *testing.T) {
	g := NewWithT(t)
	for version, bundle := range map[string]string{"v1": "keep-attached", "v1beta1": "keep-attached-v1beta1"} {
		rendered, err := render(t, "--set=keepAttached.enabled=true", "--api-versions=admissionregistration.k8s.io/"+version+"/MutatingAdmissionPolicy")
		g.Expect(err).NotTo(HaveOccurred(), rendered)
		want := objectsIn(t, read(t, "dist/"+bundle+".yaml"))
		g.Expect(want).To(HaveLen(2))
		for name, object := range want {
			g.Expect(object.GetAPIVersion()).To(HaveSuffix("/" + version))
			g.Expect(objectsIn(t, rendered)[name]).To(BeComparableTo(object))
		}
	}
	refusal, err := render(t, "--set=keepAttached.enabled=true")
	g.Expect(err).To(HaveOccurred())
	g.Expect(refusal).To(ContainSubstring("which this cluster lacks"))
}

func TestTheChartFollowsItsValues(t *testing.T) {
	g := NewWithT(t)
	rendered, err := render(t, "--namespace=elsewhere", "--set=rangeDriver.enabled=true,rangeDriver.metallbNamespace=lb,crds.enabled=false",
		"--set=monitoring.enabled=true,monitoring.labels.release=prom,image.tag=v9,policies.exempt[0].kind=Group,policies.exempt[0].name=gitops")
	g.Expect(err).NotTo(HaveOccurred(), rendered)
	g.Expect(rendered).NotTo(MatchRegexp("address-controller-system|metallb-system|CustomResourceDefinition"))
	g.Expect(rendered).To(And(ContainSubstring("--metallb-namespace=lb"), ContainSubstring("address-controller:v9")))
	objects := objectsIn(t, rendered)
	g.Expect(objects).To(HaveKey("ClusterRoleBinding address-controller-policy-exempt"))
	g.Expect(objects["ServiceMonitor address-controller-metrics"].GetLabels()).To(HaveKeyWithValue("release", "prom"))

	refusal, err := render(t, "--set=policies.enable=true")
	g.Expect(err).To(HaveOccurred())
	g.Expect(refusal).To(ContainSubstring("enable"))
}

func TestTheChartMountsAMetricsCertificate(t *testing.T) {
	g := NewWithT(t)
	rendered, err := render(t, "--set=rangeDriver.enabled=true,metricsCertSecret=mine,monitoring.enabled=true,monitoring.tlsConfig.serverName=metrics")
	g.Expect(err).NotTo(HaveOccurred(), rendered)
	objects := objectsIn(t, rendered)
	for _, name := range []string{controlplane.ManagerName, controlplane.DriverName} {
		var deployment appsv1.Deployment
		g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(objects["Deployment "+name].Object, &deployment)).To(Succeed())
		pod := deployment.Spec.Template.Spec
		g.Expect(pod.Volumes).To(ConsistOf(HaveField("Secret.SecretName", "mine")))
		g.Expect(pod.Containers[0].VolumeMounts).To(ConsistOf(HaveField("Name", pod.Volumes[0].Name)))
		g.Expect(pod.Containers[0].Args).To(ContainElement("--metrics-cert-path=" + pod.Containers[0].VolumeMounts[0].MountPath))
	}
	g.Expect(rendered).To(ContainSubstring("serverName: metrics"))
	g.Expect(rendered).NotTo(MatchRegexp("insecureSkipVerify|bearerTokenFile"))
}

// helm upgrade --reuse-values gives the templates none of the values that are newer than the installed chart.
func TestTheChartRendersWithoutItsNewerValues(t *testing.T) {
	g := NewWithT(t)
	rendered, err := render(t, "--set=monitoring.enabled=true,metricsCertSecret=null,monitoring.tlsConfig=null,keepAttached=null")
	g.Expect(err).NotTo(HaveOccurred(), rendered)
	g.Expect(rendered).To(ContainSubstring("insecureSkipVerify: true"))
	g.Expect(rendered).NotTo(ContainSubstring("metrics-cert"))
}

func TestTheDriversRoleHasWhatItChecksForAndNoClaimWrite(t *testing.T) {
	g := NewWithT(t)
	for file, name := range map[string]string{"range-driver": controlplane.DriverName, "install": "address-controller-driver"} {
		var role rbacv1.ClusterRole
		object := objectsIn(t, read(t, "dist/"+file+".yaml"))["ClusterRole "+name]
		g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role)).To(Succeed())
		g.Expect(flatten(role.Rules)).NotTo(ContainElement(MatchRegexp(`^(create|update|patch|delete) ipaddressclaims|^delete ipaddresses|\*`)))
		if file == "range-driver" {
			g.Expect(flatten(role.Rules)).To(ContainElements(flatten(ranges.NewDriver(&metallb.LoadBalancer{}).RequiredRights())))
		}
	}
}

func TestEveryAlertHasARunbook(t *testing.T) {
	g, rules := NewWithT(t), read(t, "config/monitoring/alerts.yaml")
	alerts := captures(`alert: (\w+)`, rules)
	g.Expect(alerts).NotTo(BeEmpty())
	for _, alert := range alerts {
		g.Expect(rules).To(ContainSubstring("runbook: docs/admins/runbook.md#" + strings.ToLower(alert) + "\n"))
		g.Expect(read(t, "docs/admins/runbook.md")).To(ContainSubstring("\n### " + alert + "\n"))
		g.Expect(read(t, "test/alerts/alerts_test.yaml")).To(ContainSubstring("alertname: " + alert))
	}
}
