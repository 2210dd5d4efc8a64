package snapshot

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/kube"
)

func (s *Snapshot) indexOtherUsers(nodes []corev1.Node) {
	s.OtherUsersByIP = map[netip.Addr][]client.Object{}
	for i := range nodes {
		for _, ip := range kube.NodeIPs(&nodes[i]) {
			s.OtherUsersByIP[ip] = append(s.OtherUsersByIP[ip], &nodes[i])
		}
	}
	for i := range s.AllServices {
		for _, ip := range kube.ExternalIPs(&s.AllServices[i]) {
			s.OtherUsersByIP[ip] = append(s.OtherUsersByIP[ip], &s.AllServices[i])
		}
	}
}

// DescribeOtherUse takes one of OtherUsersByIP.
func DescribeOtherUse(user client.Object, ip netip.Addr) string {
	if _, isNode := user.(*corev1.Node); isNode {
		return fmt.Sprintf("%s is an address of %s", ip, kinds.NameOf(user))
	}
	return fmt.Sprintf("%s is in spec.externalIPs of %s", ip, kinds.NameOf(user))
}
