package kube

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"
)

// ExternalIPs returns a Service's spec.externalIPs, each once. It takes nil.
func ExternalIPs(service *corev1.Service) []netip.Addr {
	if service == nil {
		return nil
	}
	return parseIPs(service.Spec.ExternalIPs)
}

// NodeIPs returns the IPs in a Node's status, each once. It takes nil.
func NodeIPs(node *corev1.Node) []netip.Addr {
	if node == nil {
		return nil
	}
	var texts []string
	for _, address := range node.Status.Addresses {
		texts = append(texts, address.Address)
	}
	return parseIPs(texts)
}

// parseIPs reads the spellings that kube-proxy does, such as leading zeros, and passes over host names.
func parseIPs(texts []string) []netip.Addr {
	var ips []netip.Addr
	for _, text := range texts {
		if ip, ok := netip.AddrFromSlice(netutils.ParseIPSloppy(text)); ok {
			ips = append(ips, ip.Unmap())
		}
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return slices.Compact(ips)
}
