package metallb

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
)

const (
	// classAnnotation has the class's name on the driver's pools and advertisements. A label could not hold every name.
	classAnnotation = "range.drivers.local.sdn.cozystack.io/class"
	// PoolLabel has the class's gate on those too, and on a pool of the admin's that a class uses.
	PoolLabel = "range.drivers.local.sdn.cozystack.io/pool"
	// spareAnnotation lists the CIDRs that a pool of the driver's covers only to have fewer entries.
	spareAnnotation = "range.drivers.local.sdn.cozystack.io/spare"
)

var version = schema.GroupVersion{Group: "metallb.io", Version: "v1beta1"}

// gateOf shortens a class's name to a label value.
func gateOf(class string) string {
	if len(class) <= validation.LabelValueMaxLength {
		return class
	}
	return fmt.Sprintf("%s-%.8x", strings.TrimRight(class[:40], ".-"), sha256.Sum256([]byte(class)))
}

const poolPrefix = "range-"

func poolName(class string) string { return poolPrefix + gateOf(class) }

// pool is an IPAddressPool.
type pool struct {
	name   string
	labels map[string]string
	// gate is that of the class which uses the pool, or "". own is set if the driver made the pool.
	gate string
	own  bool
	// ips are all that it covers, and used those of them that are not spare.
	ips, used *netipx.IPSet
	spec      poolSpec
}

// poolSpec is what the driver reads of a pool's spec.
type poolSpec struct {
	Addresses         []string `json:"addresses"`
	AutoAssign        *bool    `json:"autoAssign"`
	AvoidBuggyIPs     bool     `json:"avoidBuggyIPs"`
	ServiceAllocation struct {
		Namespaces         []string               `json:"namespaces"`
		NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors"`
		ServiceSelectors   []metav1.LabelSelector `json:"serviceSelectors"`
	} `json:"serviceAllocation"`
}

func newList(kind string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(version.WithKind(kind + "List"))
	return list
}

// readSpec leaves empty what does not fit, though MetalLB's CRDs let no such object be stored.
func readSpec[Spec any](object *unstructured.Unstructured) Spec {
	var spec Spec
	fields, _ := object.Object["spec"].(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec)
	return spec
}

func readPool(object *unstructured.Unstructured) pool {
	p := pool{name: object.GetName(), labels: object.GetLabels(), spec: readSpec[poolSpec](object)}
	p.ips = ranges.SetOf(parseEntries(p.spec.Addresses))
	p.used = p.ips
	// Any one of three marks is enough, so that a tool which tidies up labels or annotations changes nothing.
	marks := []string{p.labels[PoolLabel], gateOf(object.GetAnnotations()[classAnnotation])}
	for _, selector := range p.spec.ServiceAllocation.ServiceSelectors {
		marks = append(marks, selector.MatchLabels[GateLabel])
	}
	p.gate = cmp.Or(marks...)
	if gate, prefixed := strings.CutPrefix(p.name, poolPrefix); prefixed && slices.Contains(marks, gate) {
		p.gate, p.own = gate, true
		p.used = ranges.Without(p.ips, ranges.SetOf(parseEntries(strings.Fields(object.GetAnnotations()[spareAnnotation]))))
	}
	return p
}

// parseEntries passes over what MetalLB could not read either. Unlike a class's CIDRs, these may have host bits set.
func parseEntries(entries []string) []v1alpha1.Range {
	var runs []v1alpha1.Range
	for _, entry := range entries {
		entry = strings.ReplaceAll(entry, " ", "")
		if subnet, err := netip.ParsePrefix(entry); err == nil {
			runs = append(runs, v1alpha1.Range{First: subnet.Masked().Addr(), Last: netipx.PrefixLastIP(subnet), Subnet: true})
		} else if run, err := netipx.ParseIPRange(entry); err == nil {
			runs = append(runs, v1alpha1.Range{First: run.From(), Last: run.To()})
		}
	}
	return runs
}

func cidrsOf(ips *netipx.IPSet) []string {
	var cidrs []string
	for _, subnet := range ips.Prefixes() {
		cidrs = append(cidrs, subnet.String())
	}
	return cidrs
}

func (p pool) spare() *netipx.IPSet { return ranges.Without(p.ips, p.used) }

// isFor reports the pool that the driver keeps for a class.
func (p pool) isFor(class string) bool { return p.own && p.gate == gateOf(class) }

// pools are those of one MetalLB.
type pools []pool

func readPools(list *unstructured.UnstructuredList) pools {
	all := make(pools, len(list.Items))
	for i := range list.Items {
		all[i] = readPool(&list.Items[i])
	}
	return all
}

// of returns the pool of a class, or nil.
func (all pools) of(class string) *pool {
	return all.find(func(p pool) bool { return p.isFor(class) })
}

// besides returns all pools but that of a class.
func (all pools) besides(class string) pools {
	return slices.DeleteFunc(slices.Clone(all), func(p pool) bool { return p.isFor(class) })
}

// named returns the pool of that name, or nil.
func (all pools) named(name string) *pool {
	return all.find(func(p pool) bool { return p.name == name })
}

// covering returns a pool that has the IP and does not have it to spare, or nil.
func (all pools) covering(ip netip.Addr) *pool {
	return all.find(func(p pool) bool { return p.used.Contains(ip) })
}

func (all pools) find(match func(pool) bool) *pool {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &all[i]
	}
	return nil
}

// handover tells an admin how to get an IP out of another pool and into its class's.
func handover(ip netip.Addr, from *pool, class string) string {
	if from.own {
		return fmt.Sprintf("%s is of class %s, and lies in the ranges of class %s: have an admin add it to exclude there.", ip, class, from.gate)
	}
	if from.gate != "" {
		return fmt.Sprintf("%s is of class %s, and lies in the pool of class %s: have an admin move its address to that class.", ip, class, from.gate)
	}
	return fmt.Sprintf("MetalLB's pool %s covers %s, so the IP is not protected and class %s cannot move it: "+
		"have an admin take %s out of spec.addresses of that IPAddressPool.", from.name, ip, class, ip)
}
