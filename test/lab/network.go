//go:build linux

package lab

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

// ControlPlaneIP is the test process's own address on the network.
const ControlPlaneIP = "192.0.2.1"

// Network is one Ethernet segment, with the subnets 192.0.2.0/24 and 2001:db8:a::/64 and no route out.
type Network struct{ lastHost int }

// Host is a network namespace.
type Host struct {
	Name       string
	IPv4, IPv6 string
}

// StartNetwork makes the network, until the end of the current spec.
func StartNetwork() *Network {
	ginkgo.GinkgoHelper()
	ExpectIsolation()
	// With snooping and no querier, a bridge can drop IPv6 neighbour discovery.
	shell("ip link add lan type bridge mcast_snooping 0; ip address add " + ControlPlaneIP + "/24 dev lan")
	// A bridge otherwise takes the lowest MAC address of its ports, which changes as hosts join.
	shell("ip link set lan address 02:00:00:00:00:01 up")
	ginkgo.DeferCleanup(shell, "ip link delete lan")
	return &Network{lastHost: 1}
}

// ExpectIsolation keeps a suite that was started by hand from changing the machine's own network.
func ExpectIsolation() {
	ginkgo.GinkgoHelper()
	const advice = "this suite runs only under hack/lab.sh: use its make target"
	gomega.Expect(os.Getenv("LAB")).NotTo(gomega.BeEmpty(), advice)
	gomega.Expect(os.Getpid()).To(gomega.Equal(1), advice)
	interfaces, err := net.Interfaces()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	for _, link := range interfaces {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			ginkgo.Fail(fmt.Sprintf("the interface %s is up, so this is not an empty lab; %s, and start one lab in a spec", link.Name, advice))
		}
	}
}

// AddHost makes a host whose interface lan0 is on the network.
func (n *Network) AddHost(name string) *Host {
	ginkgo.GinkgoHelper()
	n.lastHost++
	h := newHost(name, fmt.Sprintf("192.0.2.%d", n.lastHost), fmt.Sprintf("2001:db8:a::%d", n.lastHost))
	port := fmt.Sprint("port", n.lastHost)
	shell(fmt.Sprintf("ip link add %[1]s type veth peer name lan0 netns %[2]s; ip link set %[1]s master lan up", port, name))
	// The kernel removes a namespace's links in the background, which is too late for the next spec.
	ginkgo.DeferCleanup(shell, "ip link delete "+port)
	h.bringUp()
	return h
}

func newHost(name, ipv4, ipv6 string) *Host {
	ginkgo.GinkgoHelper()
	h := &Host{Name: name, IPv4: ipv4, IPv6: ipv6}
	shell("ip netns add " + name)
	ginkgo.DeferCleanup(shell, "ip netns delete "+name)
	// A new namespace inherits the machine's IPv4 settings. Duplicate detection would hold each IPv6 address back.
	h.Shell(`cd /proc/sys/net
		for scope in all default; do
			echo 0 >ipv6/conf/$scope/accept_dad
			echo 0 >ipv4/conf/$scope/rp_filter
			echo 0 >ipv4/conf/$scope/send_redirects
		done
		ip link set lo up`)
	return h
}

func (h *Host) bringUp() {
	ginkgo.GinkgoHelper()
	h.Shell(fmt.Sprintf("ip address add %s/24 dev lan0; ip address add %s/64 dev lan0; ip link set lan0 up", h.IPv4, h.IPv6))
}

func (h *Host) enableForwarding() {
	ginkgo.GinkgoHelper()
	h.Shell("echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
}

// NamespacePath is the file that stands for the host's network namespace.
func (h *Host) NamespacePath() string { return "/run/netns/" + h.Name }

// Shell runs a script on the host, and returns what it prints.
func (h *Host) Shell(script string) string {
	ginkgo.GinkgoHelper()
	return run("ip", "netns", "exec", h.Name, "sh", "-ec", script)
}

// Do calls a function on the host. The sockets that it opens and the programs that it starts stay there.
func (h *Host) Do(action func()) {
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	defer func() {
		gomega.Expect(enter(home)).To(gomega.Succeed())
		runtime.UnlockOSThread()
	}()
	target, err := os.Open(h.NamespacePath())
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	gomega.Expect(enter(target)).To(gomega.Succeed())
	action()
}

// enter moves the calling thread into a network namespace, and closes its file.
func enter(namespace *os.File) error {
	return errors.Join(unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET), namespace.Close())
}

func shell(script string) {
	ginkgo.GinkgoHelper()
	run("sh", "-ec", script)
}

func run(program string, args ...string) string {
	ginkgo.GinkgoHelper()
	output, err := exec.Command(program, args...).CombinedOutput()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), "%s %q: %s", program, args, output)
	return string(output)
}
