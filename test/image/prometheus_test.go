//go:build lab && linux

package image

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	promapi "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// This Prometheus denies ServiceMonitors that read its files, and its own account may only discover targets.
const prometheusObjects = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: prometheus, namespace: monitoring}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: prometheus}
  rules: [{apiGroups: [""], resources: [services, endpoints, pods], verbs: [get, list, watch]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: prometheus}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: prometheus}
  subjects: [{kind: ServiceAccount, name: prometheus, namespace: monitoring}]
- apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  metadata: {name: lab, namespace: monitoring}
  spec:
    scrapeInterval: 1s
    evaluationInterval: 1s
    arbitraryFSAccessThroughSMs: {deny: true}
    serviceMonitorSelector: {}
    serviceMonitorNamespaceSelector: {}
    ruleSelector: {}
    ruleNamespaceSelector: {}
`

// startOperator runs the Prometheus Operator, which turns our ServiceMonitor and alerts into Prometheus' configuration.
func startOperator(ctx context.Context, c *Cluster) {
	GinkgoHelper()
	source, err := controlplane.ModuleSource(ctx, "prometheus", "github.com/prometheus-operator/prometheus-operator")
	c.Must(err)
	c.Shell("create", "-f", filepath.Join(source, "example/prometheus-operator-crd"))
	c.Shell("wait", "crd", "--all", "--for=condition=Established")
	_, err = c.Kubectl(ctx, prometheusObjects, "apply", "-f", "-")
	c.Must(err)

	operator, err := controlplane.Tool(ctx, "prometheus-operator")
	c.Must(err)
	_, err = c.RunWithEnv([]string{"KUBECONFIG=" + c.Kubeconfig}, operator, "--web.listen-address=127.0.0.1:8080")
	c.Must(err)
}

// startPrometheus runs Prometheus as a process, with the files that the operator has prepared for its pod.
func startPrometheus(ctx context.Context, k kubelet) promv1.API {
	GinkgoHelper()
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "monitoring", Name: name} }
	config := &corev1.Secret{ObjectMeta: named("prometheus-lab")}
	k.Await(config, WithTransform(configurationIn, ContainSubstring("address-controller-metrics")))
	rules := &corev1.ConfigMap{ObjectMeta: named("prometheus-lab-rulefiles-0")}
	k.Await(rules, HaveField("Data", HaveLen(1)))
	certificates := &corev1.Secret{ObjectMeta: named("prometheus-lab-tls-assets-0")}
	k.Await(certificates, Not(BeNil()))
	for _, file := range Captures(`/etc/prometheus/certs/(\S+)`, configurationIn(config)) {
		k.Await(certificates, HaveField("Data", HaveKey(file)))
	}

	folder := GinkgoT().TempDir()
	inPod := strings.NewReplacer("/etc/prometheus", folder, "$(POD_NAME)", "prometheus-lab-0", "$(SHARD)", "0")
	writeFiles(folder, map[string][]byte{"prometheus.yaml": []byte(inPod.Replace(configurationIn(config)))})
	for name, text := range rules.Data {
		writeFiles(filepath.Join(folder, "rules", rules.Name), map[string][]byte{name: []byte(text)})
	}
	writeFiles(filepath.Join(folder, "certs"), certificates.Data)
	writeFiles(serviceAccountFolder, k.serviceAccountFiles("monitoring", "prometheus"))

	const address = "127.0.0.1:9090"
	program, err := controlplane.Tool(ctx, "prometheus")
	k.Must(err)
	process, err := k.RunWithEnv(k.inClusterEnv(), program,
		"--config.file="+folder+"/prometheus.yaml", "--storage.tsdb.path="+folder+"/data", "--web.listen-address="+address)
	k.Must(err)
	DeferCleanup(process.Kill)
	client, err := promapi.NewClient(promapi.Config{Address: "http://" + address})
	k.Must(err)
	return promv1.NewAPI(client)
}

func configurationIn(secret *corev1.Secret) string {
	GinkgoHelper()
	unzipped, err := gzip.NewReader(bytes.NewReader(secret.Data["prometheus.yaml.gz"]))
	Expect(err).NotTo(HaveOccurred())
	text, err := io.ReadAll(unzipped)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}
