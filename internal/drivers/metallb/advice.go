package metallb

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AdoptionAdvice says what keeps the driver from taking over the IPs of a Service
// that a class has adopted. It has nothing to say in a cluster without MetalLB.
func AdoptionAdvice(ctx context.Context, reader client.Reader, service *corev1.Service, ips []netip.Addr, class string) []string {
	list := newPoolList()
	err := reader.List(ctx, list)
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return []string{fmt.Sprintf("could not check whether a MetalLB pool covers the IP: %v", err)}
	}
	var notes []string
	if why := obstacle(service, ips); why != "" {
		notes = append(notes, why)
	}
	others := readPools(list).besides(class)
	for _, ip := range ips {
		if p := others.covering(ip); p != nil {
			notes = append(notes, handover(ip, p, class)+" The Service is without the IP for a moment then, until the driver's pool has it.")
		}
	}
	return notes
}
