//go:build lab && linux

package image

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/profiles/seccomp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	specs "github.com/opencontainers/runtime-spec/specs-go"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/lab"
)

const serviceAccountFolder = "/run/secrets/kubernetes.io/serviceaccount"

// kubelet runs pods from the image under runc, each on a host of its own.
type kubelet struct {
	*Cluster
	network *lab.Network
	image   builtImage
}

// runningPod is a Pod and the runc process of its one container.
type runningPod struct {
	*corev1.Pod
	runc *controlplane.Process
	// pidFile has the id of the container's process.
	pidFile string
}

// runReplicas runs a Deployment's pods until the end of the spec, and waits until their probes pass.
func (k kubelet) runReplicas(namespace, name string) []runningPod {
	GinkgoHelper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	k.Must(k.Load(deployment))
	var pods []runningPod
	for range *deployment.Spec.Replicas {
		template := deployment.Spec.Template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.GenerateName, pod.Spec.NodeName = namespace, name+"-", "node"
		k.Create(pod)
		pods = append(pods, k.run(pod))
	}
	return pods
}

func (k kubelet) run(pod *corev1.Pod) runningPod {
	GinkgoHelper()
	host, bundle := k.network.AddHost(pod.Name), GinkgoT().TempDir()
	config, err := json.Marshal(k.runtimeSpec(pod, host))
	k.Must(err)
	k.Must(os.WriteFile(filepath.Join(bundle, "config.json"), config, 0o600))

	running := runningPod{Pod: pod, pidFile: filepath.Join(bundle, "pid")}
	// With --rootless, runc goes on without cgroups where it may not make any.
	running.runc, err = k.RunWithEnv([]string{"PATH=" + os.Getenv("PATH")},
		"runc", "--rootless=true", "run", "--bundle="+bundle, "--pid-file="+running.pidFile, pod.Name)
	k.Must(err)
	DeferCleanup(func() { output("runc", "--rootless=true", "delete", "--force", pod.Name) })

	container := pod.Spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		port := slices.IndexFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == probe.HTTPGet.Port.String() })
		Expect(port).NotTo(Equal(-1), "the probe's port %s", probe.HTTPGet.Port.String())
		target := fmt.Sprintf("%s://%s:%d%s", probe.HTTPGet.Scheme, host.IPv4, container.Ports[port].ContainerPort, probe.HTTPGet.Path)
		Eventually(Fetch).WithArguments(target, "").Should(HavePrefix("200"), running.runc.Log)
	}
	lab.MarkReady(k.Cluster, pod, host)
	return running
}

// runtimeSpec turns a Pod into runc's configuration, as the kubelet and a container runtime would.
func (k kubelet) runtimeSpec(pod *corev1.Pod, host *lab.Host) *specs.Spec {
	GinkgoHelper()
	Expect(pod.Spec.Containers).To(HaveExactElements(And(HaveField("Image", lab.CurrentImage), HaveField("Env", BeEmpty()))))
	container := pod.Spec.Containers[0]
	spec := &specs.Spec{
		Version:  specs.Version,
		Hostname: pod.Name,
		Root:     &specs.Root{Path: k.image.rootFS},
		Process: &specs.Process{
			Cwd: "/", Args: slices.Concat(container.Command, container.Args), Env: slices.Concat(k.image.config.Env, k.inClusterEnv()),
		},
		Mounts: []specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc"},
			{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755"}},
		},
		Linux: &specs.Linux{Namespaces: []specs.LinuxNamespace{
			{Type: specs.NetworkNamespace, Path: host.NamespacePath()},
			{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
		}},
	}
	if ptr.Deref(pod.Spec.AutomountServiceAccountToken, true) {
		spec.Mounts = append(spec.Mounts, volume("/var"+serviceAccountFolder, k.serviceAccountFiles(pod.Namespace, pod.Spec.ServiceAccountName)))
	}
	for _, mount := range container.VolumeMounts {
		spec.Mounts = append(spec.Mounts, volume(mount.MountPath, k.secretFiles(pod, mount.Name)))
	}
	k.applySecurityContext(spec, *pod.Spec.SecurityContext, *container.SecurityContext)
	return spec
}

// applySecurityContext fails on a setting that it does not know, rather than run the pod without it.
func (k kubelet) applySecurityContext(spec *specs.Spec, pod corev1.PodSecurityContext, container corev1.SecurityContext) {
	GinkgoHelper()
	user := &spec.Process.User
	_, err := fmt.Sscanf(k.image.config.User, "%d:%d", &user.UID, &user.GID)
	Expect(err).NotTo(HaveOccurred(), "the kubelet can check only a numeric user, and the image has %q", k.image.config.User)
	if ptr.Deref(pod.RunAsNonRoot, false) {
		Expect(user.UID).NotTo(BeZero(), "the image runs as root")
	}
	spec.Root.Readonly = ptr.Deref(container.ReadOnlyRootFilesystem, false)
	spec.Process.NoNewPrivileges = !ptr.Deref(container.AllowPrivilegeEscalation, true)

	Expect(container.Capabilities).To(Equal(&corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}))
	spec.Process.Capabilities = &specs.LinuxCapabilities{}
	Expect(pod.SeccompProfile).To(HaveField("Type", corev1.SeccompProfileTypeRuntimeDefault))
	spec.Linux.Seccomp, err = seccomp.GetDefaultProfile(spec)
	k.Must(err)

	pod.RunAsNonRoot, pod.SeccompProfile = nil, nil
	container.ReadOnlyRootFilesystem, container.AllowPrivilegeEscalation, container.Capabilities = nil, nil, nil
	Expect(pod).To(BeZero(), "settings that this test does not apply")
	Expect(container).To(BeZero(), "settings that this test does not apply")
}

func (k kubelet) inClusterEnv() []string {
	GinkgoHelper()
	server, err := url.Parse(k.Config.Host)
	k.Must(err)
	return []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
}

func (k kubelet) serviceAccountFiles(namespace, name string) map[string][]byte {
	GinkgoHelper()
	account, err := k.ServiceAccount(context.Background(), namespace, name)
	k.Must(err)
	return map[string][]byte{"token": []byte(account.BearerToken), "ca.crt": account.CAData, "namespace": []byte(namespace)}
}

// secretFiles returns the content of a Pod's volume, which must list the keys of a Secret.
func (k kubelet) secretFiles(pod *corev1.Pod, name string) map[string][]byte {
	GinkgoHelper()
	var named corev1.Volume
	Expect(pod.Spec.Volumes).To(ContainElement(HaveField("Name", name), &named))
	Expect(named.Secret).To(HaveField("DefaultMode", HaveValue(BeEquivalentTo(fileMode))))
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: named.Secret.SecretName}}
	k.Must(k.Load(secret))
	files := map[string][]byte{}
	for _, item := range named.Secret.Items {
		Expect(secret.Data).To(HaveKey(item.Key))
		files[item.Path] = secret.Data[item.Key]
	}
	return files
}

func volume(destination string, files map[string][]byte) specs.Mount {
	GinkgoHelper()
	source := filepath.Join(GinkgoT().TempDir(), "volume")
	writeFiles(source, files)
	return specs.Mount{Destination: destination, Type: "bind", Source: source, Options: []string{"bind", "ro"}}
}

// fileMode is Kubernetes' default for the files of a volume.
const fileMode = 0o644

func writeFiles(folder string, files map[string][]byte) {
	GinkgoHelper()
	Expect(os.MkdirAll(folder, 0o755)).To(Succeed())
	for name, content := range files {
		Expect(os.WriteFile(filepath.Join(folder, name), content, fileMode)).To(Succeed())
	}
}
