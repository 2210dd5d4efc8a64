//go:build linux

// Package lab is a cluster that carries real packets: a control plane, MetalLB,
// two nodes with kube-proxy and a backend each, our programs, and a client.
// It runs under hack/lab.sh. docs/contributors/lab.md has a picture and an example.
package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/test/controlplane"
	"sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/invariants"
)

// A class must take its IPs from these ranges for the client to reach them.
const (
	// RangeIPv4 and RangeIPv6 are on the client's own link, for L2 announcements.
	RangeIPv4 = "203.0.113.0/24"
	RangeIPv6 = "2001:db8::/64"
	// RangeBGP lies behind the router.
	RangeBGP = "198.51.100.0/24"
)

// Lab acts as the cluster admin. Its methods fail the spec on any error.
type Lab struct {
	*harness.Cluster

	nodes                    []*node
	router, client, newcomer *Host
	// replicas are the pods of each of our Deployments.
	replicas map[string][]replica
}

// Start starts a lab with the three bundles installed, until the end of the current spec.
func Start() *Lab {
	ginkgo.GinkgoHelper()
	return StartWith(controlplane.Path("."), "kubectl apply -f dist/install.yaml -f dist/policies.yaml -f dist/range-driver.yaml")
}

// StartWith is Start with a script that installs the product. It runs in the given checkout.
func StartWith(checkout, install string) *Lab {
	ginkgo.GinkgoHelper()
	network := StartNetwork()
	l := &Lab{
		router: network.AddHost("router"), client: network.AddHost("client"), newcomer: network.AddHost("newcomer"),
		nodes:    []*node{newNode(network, 1, Blue), newNode(network, 2, Green)},
		replicas: map[string][]replica{},
	}
	l.addRoutes()

	l.Cluster = StartControlPlane(controlplane.Options{WithoutCRDs: true, WithoutControllers: true, Audit: true})
	l.checkInvariantsAtTheEnd()
	l.startMetalLB()
	l.BashIn(checkout, install+"\nkubectl wait crd --all --for=condition=Established")
	// Started later than the CRDs, the garbage collector need not wait to discover them.
	_, err := l.RunControllers(l.Kubeconfig, controlplane.UsualControllers+",endpointslice")
	l.Must(err)
	l.startNodes()
	l.RollOut()
	return l
}

// StartControlPlane starts a control plane on the network. If the spec fails, it prints the end of each program's log.
func StartControlPlane(options controlplane.Options) *harness.Cluster {
	ginkgo.GinkgoHelper()
	options.Address = ControlPlaneIP
	c := harness.StartBare(options)
	ginkgo.DeferCleanup(func() {
		if ginkgo.CurrentSpecReport().Failed() {
			printState(c)
		}
	})
	return c
}

// printState saves what would help to debug, as the lab's files go with it.
func printState(c *harness.Cluster) {
	const lastLines = 15
	logs, _ := filepath.Glob(filepath.Join(c.Dir, "*-*.log"))
	for _, log := range logs {
		text, _ := os.ReadFile(log)
		lines := strings.Split(string(text), "\n")
		ginkgo.GinkgoWriter.Printf("--- %s\n%s\n", filepath.Base(log), strings.Join(lines[max(0, len(lines)-lastLines):], "\n"))
	}
	objects, _ := c.Kubectl(context.Background(), "", "get", "ipclass,ipaddr,ipclaim,services,events", "-A", "-o", "wide")
	ginkgo.GinkgoWriter.Print(objects)
}

func (l *Lab) addRoutes() {
	ginkgo.GinkgoHelper()
	l.router.enableForwarding()
	for _, host := range []*Host{l.client, l.newcomer} {
		host.Shell(fmt.Sprintf("ip route add %s dev lan0; ip route add %s dev lan0; ip route add %s via %s",
			RangeIPv4, RangeIPv6, RangeBGP, l.router.IPv4))
	}
	l.nodes[0].routeTo(l.nodes[1])
	l.nodes[1].routeTo(l.nodes[0])
}

func (l *Lab) checkInvariantsAtTheEnd() {
	ginkgo.GinkgoHelper()
	history, err := invariants.Follow(l.ControlPlane)
	l.Must(err)
	ginkgo.DeferCleanup(history.Close)
	ginkgo.DeferCleanup(func(ctx context.Context) { l.Expect(history.Violations(ctx)).To(gomega.BeEmpty()) })
}

// BashIn runs a script as the admin, in a checkout and with that checkout's plugin, and returns what it prints.
func (l *Lab) BashIn(checkout, script string) string {
	ginkgo.GinkgoHelper()
	output, err := l.Bash(context.Background(), checkout, filepath.Join(checkout, "bin"), script)
	l.Must(err)
	return output
}

// Apply applies YAML as the admin.
func (l *Lab) Apply(manifests string) {
	ginkgo.GinkgoHelper()
	_, err := l.Kubectl(context.Background(), manifests, "apply", "-f", "-")
	l.Must(err)
}

// kubeconfigOf writes the credentials of a ServiceAccount to a file.
func (l *Lab) kubeconfigOf(namespace, name string) string {
	ginkgo.GinkgoHelper()
	account, err := l.ServiceAccount(context.Background(), namespace, name)
	l.Must(err)
	kubeconfig, err := l.WriteKubeconfig(account, namespace)
	l.Must(err)
	return kubeconfig
}

// runOn starts a program on a host, until the lab ends.
func (l *Lab) runOn(host *Host, kubeconfig, program string, args ...string) {
	ginkgo.GinkgoHelper()
	host.Do(func() {
		_, err := l.RunWithEnv([]string{"KUBECONFIG=" + kubeconfig, "PATH=" + os.Getenv("PATH")}, program, args...)
		l.Must(err)
	})
}

func (l *Lab) tool(name string) string {
	ginkgo.GinkgoHelper()
	program, err := controlplane.Tool(context.Background(), name)
	l.Must(err)
	return program
}
