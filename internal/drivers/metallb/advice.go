package metallb

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
)

// AdoptionAdvice says what keeps the driver from taking over the IPs of a Service that a class has adopted.
// It has nothing to say in a cluster without MetalLB, nor of another driver's class, whose pool that driver needs as it is.
func AdoptionAdvice(ctx context.Context, reader client.Reader, service *corev1.Service, ips []netip.Addr, class *v1alpha1.IPAddressClass) []string {
	if class.Spec.Provisioner != ranges.Name {
		return nil
	}
	list := newList(poolKind)
	err := reader.List(ctx, list)
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return []string{fmt.Sprintf("could not check whether a MetalLB pool covers the IP: %v", err)}
	}
	var notes []string
	named := settingsIn(class).Pool
	if why := obstacle(service, ips, cmp.Or(named, poolName(class.Name))); why != "" {
		notes = append(notes, why)
	}
	others := readPools(list).besides(class.Name)
	for _, ip := range ips {
		switch p := others.covering(ip); {
		case p == nil || p.name == named:
		case p.gate != "":
			notes = append(notes, handover(ip, p, class.Name))
		default:
			notes = append(notes, handover(ip, p, class.Name)+" The Service is without the IP for a moment then, until the driver's pool has it. "+
				"To take over a whole pool with no gap, see kubectl ipaddr migrate --help.")
		}
	}
	return notes
}
