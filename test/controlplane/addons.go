package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Where the shipped manifests put the driver, and where it expects MetalLB.
const (
	DriverName       = "address-controller-range-driver"
	MetalLBNamespace = "metallb-system"
)

// Tool returns the path of a pinned tool, which it builds first if need be.
func Tool(ctx context.Context, name string) (string, error) {
	build := exec.CommandContext(ctx, "make", "--silent", "-C", Path("."), "bin/tools/"+name)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w: %s", name, err, output)
	}
	return Path("bin/tools/" + name), nil
}

// ModuleSource returns the folder of a Go module, at the version that a tool pins.
func ModuleSource(ctx context.Context, tool, module string) (string, error) {
	locate := exec.CommandContext(ctx, "sh", "-c", "go mod download "+module+" && go list -m -f '{{.Dir}}' "+module)
	locate.Dir, locate.Stderr = Path("hack/tools/"+tool), os.Stderr
	source, err := locate.Output()
	if err != nil {
		return "", fmt.Errorf("finding the source of %s: %w", module, err)
	}
	return strings.TrimSpace(string(source)), nil
}

// MetalLBSource returns the folder that has MetalLB's CRDs and manifests.
func MetalLBSource(ctx context.Context) (string, error) {
	return ModuleSource(ctx, "metallb", "go.universe.tf/metallb")
}

// Pod is a Deployment's program, run as a kubelet would.
type Pod struct {
	*Process
	// Probes and Metrics are the loopback addresses that stand in for the pod's ports.
	Probes, Metrics string
}

// RunDeployment runs one replica under the Deployment's own ServiceAccount and arguments, and then the extra ones.
// It looks for the container's command in the folder of programs.
func (c *ControlPlane) RunDeployment(ctx context.Context, key client.ObjectKey, programs string, extra ...string) (*Pod, error) {
	var deployment appsv1.Deployment
	if err := c.Client.Get(ctx, key, &deployment); err != nil {
		return nil, err
	}
	spec := deployment.Spec.Template.Spec
	account, err := c.ServiceAccount(ctx, key.Namespace, spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.WriteKubeconfig(account, key.Namespace)
	if err != nil {
		return nil, err
	}
	pod, args := &Pod{}, slices.Concat(spec.Containers[0].Args, extra)
	for flag, address := range map[string]*string{"--health-probe-bind-address=": &pod.Probes, "--metrics-bind-address=": &pod.Metrics} {
		if *address, err = FreeAddress(); err != nil {
			return nil, err
		}
		args = append(args, flag+*address)
	}
	pod.Process, err = c.RunWithEnv([]string{"KUBECONFIG=" + kubeconfig}, filepath.Join(programs, spec.Containers[0].Command[0]), args...)
	return pod, err
}

// metalLBRights leave out our API group, so that the admission policies apply to MetalLB as they would in a cluster.
const metalLBRights = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: ` + MetalLBNamespace + `}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: controller, namespace: ` + MetalLBNamespace + `}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: metallb}
  rules: [{apiGroups: ["", apps, metallb.io, discovery.k8s.io], resources: ["*"], verbs: ["*"]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: metallb}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: metallb}
  subjects: [{kind: ServiceAccount, name: controller, namespace: ` + MetalLBNamespace + `}]
`

// InstallMetalLB applies MetalLB's CRDs, and creates its namespace and account.
func (c *ControlPlane) InstallMetalLB(ctx context.Context) error {
	source, err := MetalLBSource(ctx)
	if err != nil {
		return err
	}
	crds := filepath.Join(source, "config/crd/bases")
	if _, err := c.Kubectl(ctx, metalLBRights, "apply", "--server-side", "-f", crds, "-f", "-"); err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "", "wait", "--for=condition=Established", "-f", crds)
	return err
}

// RunMetalLB starts MetalLB's controller, which opens no port. With no speaker, nothing is announced.
func (c *ControlPlane) RunMetalLB(ctx context.Context) (*Process, error) {
	program, err := Tool(ctx, "metallb")
	if err != nil {
		return nil, err
	}
	account, err := c.ServiceAccount(ctx, MetalLBNamespace, "controller")
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.WriteKubeconfig(account, MetalLBNamespace)
	if err != nil {
		return nil, err
	}
	return c.RunWithEnv([]string{"KUBECONFIG=" + kubeconfig}, program, "--namespace="+MetalLBNamespace, "--webhook-mode=disabled", "--port=-1")
}

// Bash runs a script as the admin, in a folder, and returns all that it prints. kubectl, helm and the programs are on its PATH.
func (c *ControlPlane) Bash(ctx context.Context, dir, programs, script string) (string, error) {
	command := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	path := strings.Join([]string{programs, c.binaries, Path("bin/tools"), os.Getenv("PATH")}, string(os.PathListSeparator))
	command.Dir, command.Env = dir, append(c.environment(), "PATH="+path)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return string(output), err
}
