package metallb

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

const (
	// GateLabel admits a Service to the pool that its value stands for.
	GateLabel = "range.drivers.local.sdn.cozystack.io/gate"
	// PinAnnotation asks MetalLB for certain IPs.
	PinAnnotation = prefix + pinKey
	// MarkAnnotation has the IPs that the driver asks for, as its pin does. Any other pin is somebody else's.
	MarkAnnotation = "range.drivers.local.sdn.cozystack.io/pinned"

	prefix, oldPrefix           = "metallb.io/", "metallb.universe.tf/"
	pinKey, poolKey, sharingKey = "loadBalancerIPs", "address-pool", "allow-shared-ip"
)

// Reads implements driver.Pinner.
func (*LoadBalancer) Reads(key string) bool {
	return key == GateLabel || key == MarkAnnotation || key == retryAnnotation || strings.HasPrefix(key, prefix) || strings.HasPrefix(key, oldPrefix)
}

// IsPinned reports whether a Service is admitted to some class's pool.
func (*LoadBalancer) IsPinned(service *corev1.Service) bool {
	return metav1.HasLabel(service.ObjectMeta, GateLabel)
}

// Pin admits a Service to the pool that has the IPs, and asks for them unless it does so by a pin of its own.
// MetalLB writes a Service's status under its resourceVersion, so it cannot add an IP once the label is gone.
func (lb *LoadBalancer) Pin(service *corev1.Service, addresses []*v1alpha1.IPAddress) {
	hadPin := pinIsOurs(service)
	if hadPin {
		delete(service.Annotations, PinAnnotation)
	}
	delete(service.Annotations, MarkAnnotation)
	delete(service.Labels, GateLabel)
	if len(addresses) == 0 {
		delete(service.Annotations, retryAnnotation)
		return
	}
	// An address that was moved to another class stays in the pool of the old one.
	ips, gate := driver.IPs(addresses), gateOf(addresses[0].Spec.ClassName)
	for _, ip := range ips {
		if p := lb.knownPools().covering(ip); p != nil && p.gate != "" {
			gate = p.gate
		}
	}
	metav1.SetMetaDataLabel(&service.ObjectMeta, GateLabel, gate)
	if pinInForce(service).value != "" {
		return
	}
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, MarkAnnotation, join(ips))
	if hadPin || !pinWouldReorder(service, ips) {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, PinAnnotation, join(ips))
	}
}

// pinWouldReorder reports a Service that shows just these IPs, and whose status a pin would change: MetalLB sorts the
// IPs of a pinned Service by their text. It keeps them without a pin, and the Service gets one if it ever lacks them.
func pinWouldReorder(service *corev1.Service, ips []netip.Addr) bool {
	shown := driver.IngressIPs(service)
	return sameIPs(shown, ips) && !slices.IsSortedFunc(shown, func(a, b netip.Addr) int { return cmp.Compare(a.String(), b.String()) })
}

// pinInForce returns the pin that MetalLB reads. Its value is empty if there is none.
func pinInForce(service *corev1.Service) pin {
	_, value := annotated(service, pinKey)
	return pin{value: cmp.Or(value, service.Spec.LoadBalancerIP)}
}

// PinnedIPs implements driver.Pinner.
func (*LoadBalancer) PinnedIPs(service *corev1.Service) []netip.Addr {
	if !metav1.HasLabel(service.ObjectMeta, GateLabel) {
		return nil
	}
	asked := pin{value: cmp.Or(pinInForce(service).value, service.Annotations[MarkAnnotation])}
	return slices.DeleteFunc(asked.ips(), func(ip netip.Addr) bool { return !ip.IsValid() })
}

// NeedsIngress reports a PreferDualStack Service with two cluster IPs in a pool of one family. MetalLB refuses its pin for lacking the other.
func (lb *LoadBalancer) NeedsIngress(a driver.Attachment) bool {
	p := lb.knownPools().covering(a.Addresses[0].IP())
	return len(a.Addresses) < len(a.Service.Spec.IPFamilies) && p != nil && !hasBothFamilies(p.ips)
}

func pinIsOurs(service *corev1.Service) bool {
	mark := service.Annotations[MarkAnnotation]
	return mark != "" && mark == service.Annotations[PinAnnotation]
}

// A pin is one of the three ways to ask for an IP.
type pin struct{ place, value string }

func ownPins(service *corev1.Service) []pin {
	pins := []pin{
		{"annotation " + PinAnnotation, service.Annotations[PinAnnotation]},
		{"annotation " + oldPrefix + pinKey, service.Annotations[oldPrefix+pinKey]},
		{"spec.loadBalancerIP", service.Spec.LoadBalancerIP},
	}
	if pinIsOurs(service) {
		pins = pins[1:]
	}
	return slices.DeleteFunc(pins, func(p pin) bool { return p.value == "" })
}

// ips has the zero value for what is no IP.
func (p pin) ips() []netip.Addr {
	var ips []netip.Addr
	for text := range strings.SplitSeq(p.value, ",") {
		ip, _ := v1alpha1.ParseIP(strings.TrimSpace(text))
		ips = append(ips, ip)
	}
	return ips
}

func sameIPs(a, b []netip.Addr) bool {
	return slices.Equal(slices.SortedFunc(slices.Values(a), netip.Addr.Compare), slices.SortedFunc(slices.Values(b), netip.Addr.Compare))
}

func join(ips []netip.Addr) string {
	texts := make([]string, len(ips))
	for i, ip := range ips {
		texts[i] = ip.String()
	}
	return strings.Join(texts, ",")
}

// annotated finds a key under either prefix. The newer one wins, as in MetalLB.
func annotated(service *corev1.Service, name string) (key, value string) {
	if value, set := service.Annotations[prefix+name]; set {
		return prefix + name, value
	}
	return oldPrefix + name, service.Annotations[oldPrefix+name]
}

// obstacle says which setting of a Service keeps it from having just these IPs from a pool, and what to do. It returns "" for none.
func obstacle(service *corev1.Service, ips []netip.Addr, poolName string) string {
	for _, own := range ownPins(service) {
		if !sameIPs(own.ips(), ips) {
			return fmt.Sprintf("The Service asks for %.100q by its %s, and the claim has %s: remove that.", own.value, own.place, join(ips))
		}
	}
	if key, name := annotated(service, poolKey); name != "" && name != poolName {
		return fmt.Sprintf("The Service asks for pool %.100q: remove the annotation %s.", name, key)
	}
	return ""
}

func prefersBoth(service *corev1.Service) bool {
	return ptr.Deref(service.Spec.IPFamilyPolicy, "") == corev1.IPFamilyPolicyPreferDualStack
}
