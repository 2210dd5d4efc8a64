//go:build lab && linux

// Package image builds the Dockerfile, runs the shipped Deployments from it
// under runc, and scrapes them through the Prometheus Operator.
package image

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

var (
	image builtImage
	k     kubelet
)

func TestImage(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Image")
}

var _ = BeforeSuite(func() {
	lab.ExpectIsolation()
	// A cgroup, or buildah's cache in /var/lib, would outlive the lab. These mounts change only the lab's own view.
	output("sh", "-ec", `findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET | xargs -r -n 1 mount -o remount,bind,ro
		mkdir /run/upper /run/work
		mount -t overlay lab -o lowerdir=/var/lib,upperdir=/run/upper,workdir=/run/work /var/lib`)
	image = buildImage()
})

var _ = BeforeEach(func(ctx context.Context) {
	k = kubelet{network: lab.StartNetwork(), image: image}
	k.Cluster = lab.StartControlPlane(controlplane.Options{WithoutCRDs: true, WithoutControllers: true})
	_, err := k.RunControllers(k.Kubeconfig, "endpoint,serviceaccount-token")
	k.Must(err)
	startOperator(ctx, k.Cluster)
})

var _ = Describe("The image binds a claim, and Prometheus finds all that the alerts and panels use,", func() {
	It("from the bundles", func(ctx context.Context) {
		install(ctx, Documented("With the bundles")[0]+"kubectl apply -f dist/range-driver.yaml\nkubectl apply -k config/monitoring")
		checkInstallation(ctx, controlplane.ManagerNamespace)
	})

	It("from the chart, with a certificate that Prometheus verifies", func(ctx context.Context) {
		const namespace = "addresses"
		certificate, key, err := cert.GenerateSelfSignedCertKey("address-controller-metrics", nil, nil)
		k.Must(err)
		k.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "metrics-cert"},
			Data:       map[string][]byte{"tls.crt": certificate, "tls.key": key, "ca.crt": certificate},
		})
		values := Captures("(?s)```yaml\n(.*?)```", ReadFile("docs/admins/monitoring.md"))[0]
		install(ctx, "helm install address-controller dist/chart -n addresses --set rangeDriver.enabled=true -f - <<END\n"+values+"END")
		prometheus := checkInstallation(ctx, namespace)
		Expect(prometheus.Config(ctx)).To(HaveField("YAML", Containing("server_name: address-controller-metrics", "insecure_skip_verify: false")))
	})
})

func install(ctx context.Context, script string) {
	GinkgoHelper()
	_, err := k.Bash(ctx, controlplane.Path("."), controlplane.Path("bin"), script+"\nkubectl wait crd --all --for=condition=Established")
	k.Must(err)
}

func checkInstallation(ctx context.Context, namespace string) promv1.API {
	GinkgoHelper()
	pods := slices.Concat(k.runReplicas(namespace, controlplane.ManagerName), k.runReplicas(namespace, controlplane.DriverName))
	for _, pod := range pods {
		expectConfined(pod)
		Expect(pod.runc.Log()).To(ContainSubstring(`"version":"` + builtVersion + `"`))
	}
	Expect(image.config.Entrypoint).To(Equal(pods[0].Spec.Containers[0].Command))

	By("binding a claim, and leaving an address for each panel to count")
	tenant := k.Namespace()
	claim, former := Claim(tenant, "web").Obj, Claim(tenant, "former").Obj
	k.Create(Class(Public).Ranged(`addresses: [203.0.113.0/24]`).Obj, claim)
	k.Await(claim, BoundWith("203.0.113.1"))
	k.Create(former, Address("bad").Obj, Claim(tenant, "waiting").Family(v1alpha1.FamilyIPv6).Obj)
	k.Await(former, BoundWith("203.0.113.2"))
	k.Delete(former)

	prometheus := startPrometheus(ctx, k)
	expectScraped(ctx, prometheus, pods, tenant)

	for _, pod := range pods {
		Expect(pod.runc.Signal(syscall.SIGTERM)).To(Succeed())
		Eventually(pod.runc.Exited).WithTimeout(time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second).Should(BeClosed())
		Expect(pod.runc.ExitCode()).To(BeZero(), pod.runc.Log)
	}
	return prometheus
}

// expectConfined asks the kernel, so that a setting which runc did not get would show.
func expectConfined(pod runningPod) {
	GinkgoHelper()
	pid, err := os.ReadFile(pod.pidFile)
	Expect(err).NotTo(HaveOccurred())
	process := filepath.Join("/proc", string(pid))
	Expect(os.ReadFile(process + "/status")).To(Containing(
		"Uid:\t65532\t65532", "Gid:\t65532\t65532", "CapBnd:\t0000000000000000", "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"))
	Expect(os.WriteFile(process+"/root/file", nil, 0o600)).To(MatchError(syscall.EROFS))
}

func expectScraped(ctx context.Context, prometheus promv1.API, pods []runningPod, tenant string) {
	GinkgoHelper()
	query := func(text string) (model.Value, error) {
		result, _, err := prometheus.Query(ctx, text, time.Now())
		return result, err
	}
	targets := func() ([]promv1.ActiveTarget, error) {
		all, err := prometheus.Targets(ctx)
		return all.Active, err
	}
	for _, pod := range pods {
		metrics := "https://" + pod.Status.PodIP + ":8443/metrics"
		Eventually(targets).Should(ContainElement(And(HaveField("ScrapeURL", metrics), HaveField("Health", promv1.HealthGood))))
		Expect(Fetch(metrics, "")).To(HavePrefix("401"))
	}

	for _, q := range append(PanelQueries(), AlertQueries()...) {
		for _, metric := range q.Metrics {
			Eventually(query).WithArguments(metric).ShouldNot(BeEmpty(), "%s, of %s", metric, q.Text)
		}
	}
	for _, panel := range PanelQueries() {
		Eventually(query).WithArguments(panel.Text).ShouldNot(BeEmpty(), panel.Text)
	}
	Expect(query(`address_controller_held_ipaddresses{namespace="`+tenant+`"}`)).NotTo(BeEmpty(), "the tenant's namespace label is kept")

	By("evaluating the alerts, none of which has cause")
	alerts := append(AlertQueries(), MetalLBAlertQuery())
	healthy := And(HaveField("Health", BeEquivalentTo(promv1.RuleHealthGood)), HaveField("State", "inactive"))
	Eventually(func() (promv1.RulesResult, error) { return prometheus.Rules(ctx, nil) }).
		Should(HaveField("Groups", HaveExactElements(HaveField("Rules", And(HaveLen(len(alerts)), HaveEach(healthy))))))
}
