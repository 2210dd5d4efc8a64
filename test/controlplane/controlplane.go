// Package controlplane runs a real, throwaway Kubernetes control plane, on
// loopback or in the lab: etcd, kube-apiserver and kube-controller-manager.
package controlplane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// UsualControllers are those that Start runs.
const UsualControllers = "garbagecollector,namespace,resourcequota,clusterrole-aggregation"

const (
	startTimeout = 2 * time.Minute
	// serviceRanges are reserved for benchmarks and for documentation.
	serviceRanges = "198.18.0.0/16,2001:db8:ffff::/112"
)

// Options vary a control plane. The zero value suits most tests.
type Options struct {
	// WithoutCRDs leaves our CRDs out.
	WithoutCRDs bool
	// WithoutControllers leaves out kube-controller-manager.
	WithoutControllers bool
	// Audit logs the manager's writes to existing objects of our kinds, in AuditLog.
	Audit bool
	// Address is an IP of the lab's network, on which the API server listens instead of loopback.
	Address string
}

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- level: Request
  users: ["system:serviceaccount:` + ManagerNamespace + ":" + ManagerName + `"]
  verbs: [update, patch, delete]
  resources: [{group: local.sdn.cozystack.io}]
`

// ControlPlane is a running control plane.
type ControlPlane struct {
	// Config, Client and Kubeconfig are the cluster admin's.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Dir is a scratch folder that Stop removes.
	Dir string

	binaries  string
	env       *envtest.Environment
	processes []*Process
}

// Start fetches the binaries if need be, and starts a control plane. It never uses an existing cluster.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	ensure := exec.CommandContext(ctx, Path("hack/controlplane/ensure.sh"))
	ensure.Stderr = os.Stderr
	binaries, err := ensure.Output()
	if err != nil {
		return nil, fmt.Errorf("getting the control plane's binaries: %w", err)
	}
	c := &ControlPlane{binaries: strings.TrimSpace(string(binaries))}
	if c.Dir, err = os.MkdirTemp("", "address-controller-"); err != nil {
		return nil, err
	}
	if err := c.start(options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) start(options Options) error {
	c.env = &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: startTimeout, ControlPlaneStopTimeout: time.Minute}
	if !options.WithoutCRDs {
		// Before kube-controller-manager, which looks for new kinds only every 30 s.
		c.env.CRDDirectoryPaths, c.env.ErrorIfCRDPathMissing = []string{Path("config/crd/bases")}, true
	}
	c.env.ControlPlane.Etcd = &envtest.Etcd{Path: c.Binary("etcd")}
	c.env.ControlPlane.KubectlPath = c.Binary("kubectl")
	server := c.env.ControlPlane.GetAPIServer()
	server.Path, server.CertDir = c.Binary("kube-apiserver"), c.Dir
	if options.Address != "" {
		// envtest ignores an address that comes without a port.
		server.Address, server.Port = options.Address, "6443"
	}
	server.Configure().
		Set("service-cluster-ip-range", serviceRanges).
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// Without it, open watches hold up a restart for a minute.
		Set("shutdown-watch-termination-grace-period", "1s").
		// Kubernetes 1.34 and 1.35 have this kind only on request.
		Set("feature-gates", "MutatingAdmissionPolicy=true").
		Set("runtime-config", "admissionregistration.k8s.io/v1beta1=true").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	if options.Audit {
		policy := filepath.Join(c.Dir, "audit-policy.yaml")
		if err := errors.Join(os.WriteFile(policy, []byte(auditPolicy), 0o600), os.WriteFile(c.AuditLog(), nil, 0o600)); err != nil {
			return err
		}
		// The size is in megabytes, and keeps the log from being rotated.
		server.Configure().Set("audit-policy-file", policy).Set("audit-log-path", c.AuditLog()).Set("audit-log-maxsize", "1000000")
	}

	var err error
	if c.Config, err = c.env.Start(); err != nil {
		return err
	}
	c.Config.QPS = -1
	if c.Client, err = NewClient(c.Config); err != nil {
		return err
	}
	if c.Kubeconfig, err = c.WriteKubeconfig(c.Config, "default"); err != nil || options.WithoutControllers {
		return err
	}
	_, err = c.RunControllers(c.Kubeconfig, UsualControllers)
	return err
}

// RunControllers starts a kube-controller-manager with no client rate limit to speak of.
func (c *ControlPlane) RunControllers(kubeconfig, controllers string) (*Process, error) {
	return c.Run(c.Binary("kube-controller-manager"), "--kubeconfig="+kubeconfig, "--controllers="+controllers,
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=100000", "--kube-api-burst=100000",
		// envtest's key, for the controller that fills token Secrets.
		"--service-account-private-key-file="+filepath.Join(c.Dir, "sa-signer.key"))
}

// RestartAPIServer stops the API server, and starts it again on the same port and data.
func (c *ControlPlane) RestartAPIServer() error {
	server := c.env.ControlPlane.GetAPIServer()
	return errors.Join(server.Stop(), server.Start())
}

// Stop ends every process that was started through the control plane, and removes its files.
func (c *ControlPlane) Stop() error {
	for _, process := range c.processes {
		process.Kill()
	}
	return errors.Join(c.env.Stop(), os.RemoveAll(c.Dir))
}

// EtcdURL returns where etcd listens.
func (c *ControlPlane) EtcdURL() string { return c.env.ControlPlane.Etcd.URL.String() }

// AuditLog returns the path of the audit log.
func (c *ControlPlane) AuditLog() string { return filepath.Join(c.Dir, "audit.log") }

// Binary returns the path of one of the control plane's programs.
func (c *ControlPlane) Binary(name string) string { return filepath.Join(c.binaries, name) }

// Kubectl runs kubectl as the admin, from the repository's root, and returns all that it prints.
func (c *ControlPlane) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, c.Binary("kubectl"), args...)
	command.Dir, command.Env, command.Stdin = Path("."), c.environment(), strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return string(output), err
}

func (c *ControlPlane) environment() []string {
	return append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+filepath.Join(c.Dir, "cache"), "KUBERC=off")
}

// NewClient returns an uncached client that knows Kubernetes' kinds and ours.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// Path resolves a path of the repository, from any working directory inside it.
func Path(relative string) string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			return filepath.Join(dir, relative)
		}
	}
	return relative
}

// ReleasedPath resolves a path of the built release. The make targets that need one set RELEASED_DIR.
func ReleasedPath(relative string) string {
	dir := os.Getenv("RELEASED_DIR")
	if dir == "" {
		panic("RELEASED_DIR is not set: run this suite by its make target")
	}
	return filepath.Join(dir, relative)
}
