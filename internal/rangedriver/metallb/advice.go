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
	list := PoolList()
	err := reader.List(ctx, list)
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return []string{fmt.Sprintf("could not check whether a MetalLB pool covers the IP: %v", err)}
	}
	var notes []string
	if obstacle := Obstacle(service, ips); obstacle != "" {
		notes = append(notes, obstacle)
	}
	others := ReadPools(list).Besides(class)
	for _, ip := range ips {
		if pool := others.Covering(ip); pool != nil {
			notes = append(notes, Handover(ip, pool, class)+" The Service is without the IP for a moment then, until the driver's pool has it.")
		}
	}
	return notes
}
