//go:build linux

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// The AS numbers are reserved for documentation.
const (
	birdConfig = `
log stderr all;
router id %s;
protocol device {}
protocol kernel { ipv4 { export all; }; }
template bgp node { local as 64496; passive; ipv4 { import all; export none; }; }
protocol bgp node1 from node { neighbor %s as 64497; }
protocol bgp node2 from node { neighbor %s as 64497; }
`
	bgpPeer = `
apiVersion: metallb.io/v1beta2
kind: BGPPeer
metadata: {name: router, namespace: metallb-system}
spec: {myASN: 64497, peerASN: 64496, peerAddress: %s}
`
)

// StartBGP runs BIRD on the router, and waits until both speakers peer with it.
func (l *Lab) StartBGP() {
	ginkgo.GinkgoHelper()
	config := filepath.Join(l.Dir, "bird.conf")
	l.Must(os.WriteFile(config, fmt.Appendf(nil, birdConfig, l.router.IPv4, l.nodes[0].IPv4, l.nodes[1].IPv4), 0o600))
	l.runOn(l.router, "", "bird", "-f", "-c", config, "-s", l.birdSocket())
	l.Eventually(l.birdSocket).Should(gomega.BeAnExistingFile())
	l.Apply(fmt.Sprintf(bgpPeer, l.router.IPv4))
	l.Eventually(l.BGPSessions).Should(gomega.Equal(len(l.nodes)))
}

// BGPSessions counts the speakers that peer with the router.
func (l *Lab) BGPSessions() int {
	ginkgo.GinkgoHelper()
	return strings.Count(l.birdc("show protocols"), "Established")
}

// BGPNextHops returns the nodes from which the router has learned a route to an IPv4 address.
func (l *Lab) BGPNextHops(ip string) []string {
	ginkgo.GinkgoHelper()
	routes := l.birdc("show route where net = " + ip + "/32")
	var nodes []string
	for _, n := range l.nodes {
		if strings.Contains(routes, "via "+n.IPv4+" ") {
			nodes = append(nodes, n.Name)
		}
	}
	return nodes
}

func (l *Lab) birdSocket() string { return filepath.Join(l.Dir, "bird.socket") }

func (l *Lab) birdc(command string) string {
	ginkgo.GinkgoHelper()
	return run("birdc", "-s", l.birdSocket(), command)
}
