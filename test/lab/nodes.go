//go:build linux

package lab

import (
	"fmt"
	"io"
	"net"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/test/controlplane"
	"sdn.cozystack.io/address-controller/test/harness"
)

// The backends. A Service reaches one with the selector app: blue or app: green, and the port 443.
const (
	Blue  = "blue"
	Green = "green"
)

const backendPort = "443"

// node has no kubelet, which would change settings of the whole machine.
type node struct {
	*Host
	backend *Host
}

func newNode(network *Network, number int, backend string) *node {
	ginkgo.GinkgoHelper()
	prefix4, prefix6 := fmt.Sprintf("198.19.%d.", number), fmt.Sprintf("2001:db8:b%d::", number)
	n := &node{Host: network.AddHost(fmt.Sprint("node", number)), backend: newHost(backend, prefix4+"2", prefix6+"2")}
	n.enableForwarding()
	n.Shell(fmt.Sprintf(`ip link add pod0 type veth peer name lan0 netns %s
		ip address add %s1/24 dev pod0; ip address add %s1/64 dev pod0; ip link set pod0 up`, backend, prefix4, prefix6))
	n.backend.bringUp()
	n.backend.Shell(fmt.Sprintf("ip route add default via %s1; ip route add default via %s1", prefix4, prefix6))
	serveName(n.backend)
	return n
}

func (n *node) routeTo(other *node) {
	ginkgo.GinkgoHelper()
	n.Shell(fmt.Sprintf("ip route add %s via %s; ip route add %s via %s", other.backend.IPv4, other.IPv4, other.backend.IPv6, other.IPv6))
}

// serveName answers each connection with the host's name.
func serveName(host *Host) {
	ginkgo.GinkgoHelper()
	var listener net.Listener
	var err error
	host.Do(func() { listener, err = net.Listen("tcp", ":"+backendPort) })
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(listener.Close)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			// An error here shows at the client, which also closes first.
			go func() {
				_, _ = fmt.Fprintln(connection, host.Name)
				_, _ = io.Copy(io.Discard, connection)
				_ = connection.Close()
			}()
		}
	}()
}

// startNodes registers the nodes, and runs kube-proxy and MetalLB's speaker on each.
func (l *Lab) startNodes() {
	ginkgo.GinkgoHelper()
	l.Shell("create", "serviceaccount", "kube-proxy", "-n", metav1.NamespaceSystem)
	l.Shell("create", "clusterrolebinding", "kube-proxy", "--clusterrole=system:node-proxier", "--serviceaccount=kube-system:kube-proxy")
	proxyAccount, speakerAccount := l.kubeconfigOf(metav1.NamespaceSystem, "kube-proxy"), l.kubeconfigOf(controlplane.MetalLBNamespace, "speaker")
	for _, n := range l.nodes {
		l.Create(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: n.Name},
			Status: corev1.NodeStatus{
				Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.IPv4}, {Type: corev1.NodeInternalIP, Address: n.IPv6}},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			},
		})
		l.runOn(n.Host, proxyAccount, l.Binary("kube-proxy"), "--kubeconfig="+proxyAccount, "--proxy-mode=nftables", "--hostname-override="+n.Name,
			// These keep it from changing settings of the whole machine.
			"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0", "--oom-score-adj=0")

		speaker := n.pod(controlplane.MetalLBNamespace, "speaker-"+n.Name)
		l.Create(speaker)
		l.runOn(n.Host, speakerAccount, l.tool("metallb-speaker"), "--namespace="+speaker.Namespace, "--node-name="+n.Name, "--pod-name="+speaker.Name)
	}
	for _, n := range l.nodes {
		l.Eventually(n.Shell).WithArguments("nft list tables").Should(harness.Containing("table ip kube-proxy", "table ip6 kube-proxy"))
		l.Eventually(harness.Fetch).WithArguments("http://"+n.IPv4+":7472/metrics", "").
			Should(gomega.ContainSubstring("metallb_k8s_client_config_loaded_bool 1"))
	}
}

func (n *node) pod(namespace, name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: n.Name, Containers: []corev1.Container{{Name: "main", Image: "unused"}}},
	}
}

// Namespace creates a namespace that has a ready Pod for each backend.
func (l *Lab) Namespace() string {
	ginkgo.GinkgoHelper()
	namespace := l.Cluster.Namespace()
	l.RunBackends(namespace)
	return namespace
}

// RunBackends gives a namespace that exists a ready Pod on each node.
func (l *Lab) RunBackends(namespace string) {
	ginkgo.GinkgoHelper()
	for _, n := range l.nodes {
		pod := n.pod(namespace, n.backend.Name)
		l.Create(pod)
		MarkReady(l.Cluster, pod, n.backend)
	}
}

// MarkReady reports, as a kubelet would, that a Pod runs at a host's addresses.
func MarkReady(c *harness.Cluster, pod *corev1.Pod, host *Host) {
	ginkgo.GinkgoHelper()
	c.EditStatus(pod, func() {
		pod.Status.Phase = corev1.PodRunning
		pod.Status.PodIP, pod.Status.PodIPs = host.IPv4, []corev1.PodIP{{IP: host.IPv4}, {IP: host.IPv6}}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	})
}

// SpeakerMetrics returns what each node's speaker reports.
func (l *Lab) SpeakerMetrics() []string {
	ginkgo.GinkgoHelper()
	var all []string
	for _, n := range l.nodes {
		metrics, err := harness.Fetch("http://"+n.IPv4+":7472/metrics", "")
		l.Must(err)
		all = append(all, metrics)
	}
	return all
}
