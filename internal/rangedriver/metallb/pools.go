package metallb

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// classAnnotation marks the driver's pools and advertisements. A label could not hold every name.
	classAnnotation = "range.drivers.local.sdn.cozystack.io/class"
	// poolLabel is on the driver's pools, for the admission policy to select them by.
	poolLabel = "range.drivers.local.sdn.cozystack.io/pool"
)

var version = schema.GroupVersion{Group: "metallb.io", Version: "v1beta1"}

// Settings is the part of a class's parameters that is about MetalLB.
type Settings struct {
	// Advertise is L2, BGP or None.
	Advertise string `json:"advertise"`
	// LoadBalancerClass is the --lb-class that MetalLB runs with, if any.
	LoadBalancerClass string `json:"loadBalancerClass"`
}

// Normalize checks the settings, and puts in the default.
func (s *Settings) Normalize() error {
	switch s.Advertise = strings.ToUpper(strings.TrimSpace(s.Advertise)); s.Advertise {
	case "":
		s.Advertise = "L2"
	case "L2", "BGP", "NONE":
	default:
		return errors.New("metallb.advertise must be L2, BGP or None")
	}
	if s.LoadBalancerClass != "" && len(validation.IsQualifiedName(s.LoadBalancerClass)) > 0 {
		return fmt.Errorf("metallb.loadBalancerClass %.100q is not a name such as example.com/metallb", s.LoadBalancerClass)
	}
	return nil
}

// gateOf shortens a class's name to a label value.
func gateOf(class string) string {
	if len(class) <= validation.LabelValueMaxLength {
		return class
	}
	return fmt.Sprintf("%s-%.8x", strings.TrimRight(class[:40], ".-"), sha256.Sum256([]byte(class)))
}

func poolName(class string) string { return "range-" + gateOf(class) }

// Pool is an IPAddressPool.
type Pool struct {
	Name string
	// Class is empty unless the driver made the pool.
	Class string
	IPs   *netipx.IPSet
}

// PoolList returns an empty list to read pools into.
func PoolList() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(version.WithKind("IPAddressPoolList"))
	return list
}

func readPool(object *unstructured.Unstructured) Pool {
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
	set, _ := ips.IPSet() // Only valid parts were added.
	return Pool{Name: object.GetName(), Class: object.GetAnnotations()[classAnnotation], IPs: set}
}

// Pools is the pools of one MetalLB.
type Pools []Pool

// ReadPools takes a PoolList that has been filled.
func ReadPools(list *unstructured.UnstructuredList) Pools {
	pools := make(Pools, len(list.Items))
	for i := range list.Items {
		pools[i] = readPool(&list.Items[i])
	}
	return pools
}

// Of returns the pool of a class, or nil.
func (p Pools) Of(class string) *Pool {
	return p.find(func(pool Pool) bool { return pool.Class == class && pool.Name == poolName(class) })
}

// Besides returns all pools but that of a class.
func (p Pools) Besides(class string) Pools {
	return slices.DeleteFunc(slices.Clone(p), func(pool Pool) bool { return pool.Class == class && pool.Name == poolName(class) })
}

// Covering returns a pool that has the IP, or nil.
func (p Pools) Covering(ip netip.Addr) *Pool {
	return p.find(func(pool Pool) bool { return pool.IPs.Contains(ip) })
}

func (p Pools) find(match func(Pool) bool) *Pool {
	if i := slices.IndexFunc(p, match); i >= 0 {
		return &p[i]
	}
	return nil
}

// Handover tells an admin how to get an IP out of another pool and into its class's.
func Handover(ip netip.Addr, from *Pool, class string) string {
	if from.Class != "" {
		return fmt.Sprintf("%s is of class %s, and lies in the ranges of class %s: have an admin add it to exclude there.", ip, class, from.Class)
	}
	return fmt.Sprintf("MetalLB's pool %s covers %s, so the IP is not protected and class %s cannot move it: "+
		"have an admin take %s out of spec.addresses of that IPAddressPool.", from.Name, ip, class, ip)
}
