package metallb

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
)

const (
	// classAnnotation marks the driver's pools and advertisements. A label could not hold every name.
	classAnnotation = "range.drivers.local.sdn.cozystack.io/class"
	// poolLabel is on the driver's pools, for the admission policy to select them by.
	poolLabel = "range.drivers.local.sdn.cozystack.io/pool"
)

var version = schema.GroupVersion{Group: "metallb.io", Version: "v1beta1"}

// gateOf shortens a class's name to a label value.
func gateOf(class string) string {
	if len(class) <= validation.LabelValueMaxLength {
		return class
	}
	return fmt.Sprintf("%s-%.8x", strings.TrimRight(class[:40], ".-"), sha256.Sum256([]byte(class)))
}

func poolName(class string) string { return "range-" + gateOf(class) }

// pool is an IPAddressPool.
type pool struct {
	name string
	// class is empty unless the driver made the pool.
	class string
	ips   *netipx.IPSet
}

func newPoolList() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(version.WithKind("IPAddressPoolList"))
	return list
}

func readPool(object *unstructured.Unstructured) pool {
	var ips netipx.IPSetBuilder
	entries, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "addresses")
	for _, entry := range entries {
		// Unlike a class's ranges, these may have host bits set.
		entry = strings.ReplaceAll(entry, " ", "")
		if subnet, err := netip.ParsePrefix(entry); err == nil {
			ips.AddPrefix(subnet.Masked())
		} else if run, err := netipx.ParseIPRange(entry); err == nil {
			ips.AddRange(run)
		}
	}
	return pool{name: object.GetName(), class: object.GetAnnotations()[classAnnotation], ips: ranges.Build(&ips)}
}

func (p pool) isFor(class string) bool { return p.class == class && p.name == poolName(class) }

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

// covering returns a pool that has the IP, or nil.
func (all pools) covering(ip netip.Addr) *pool {
	return all.find(func(p pool) bool { return p.ips.Contains(ip) })
}

func (all pools) find(match func(pool) bool) *pool {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &all[i]
	}
	return nil
}

// handover tells an admin how to get an IP out of another pool and into its class's.
func handover(ip netip.Addr, from *pool, class string) string {
	if from.class != "" {
		return fmt.Sprintf("%s is of class %s, and lies in the ranges of class %s: have an admin add it to exclude there.", ip, class, from.class)
	}
	return fmt.Sprintf("MetalLB's pool %s covers %s, so the IP is not protected and class %s cannot move it: "+
		"have an admin take %s out of spec.addresses of that IPAddressPool.", from.name, ip, class, ip)
}
