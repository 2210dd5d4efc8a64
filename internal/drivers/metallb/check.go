package metallb

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// Check says why MetalLB would not give a Service just these IPs.
func (lb *LoadBalancer) Check(a driver.Attachment) error {
	known, class, ips := lb.knownPools(), a.Addresses[0].Spec.ClassName, driver.IPs(a.Addresses)
	if len(a.Addresses) == 2 && a.Addresses[1].Spec.ClassName != class {
		return refuse("MetalLB needs both IPs from one class, and those of claim %s are from two: use another claim.",
			a.Service.Annotations[v1alpha1.ServiceClaimAnnotation])
	}
	if err := checkService(a, known.covering(ips[0])); err != nil {
		return err
	}

	// No state of the class may take an IP from a Service that has it.
	if !a.New {
		return nil
	}
	if a.Class != nil && known.of(a.Class.Name) == nil && lb.onlyAllocates(a.Class) {
		return refuse("Class %s only allocates: ask an admin to add parameters.metallb, or put the IP on the Service yourself.", class)
	}
	for _, ip := range ips {
		switch p := known.covering(ip); {
		case p == nil && a.Class == nil:
			return refuse("Class %s does not exist: ask an admin to create it again.", class)
		case p == nil && driver.Accepted(a.Class) == metav1.ConditionFalse:
			return refuse("The driver has not accepted class %s: ask an admin to read its condition Accepted.", class)
		case p == nil && lb.namedPoolOf(class) != "":
			return refuse("MetalLB's pool %s, which class %s uses, does not have %s: ask an admin to add it there.", lb.namedPoolOf(class), class, ip)
		case p == nil:
			return driver.ErrNotYet // The class's pool is about to cover it.
		case !lb.belongsTo(p, class) && !slices.Contains(driver.IngressIPs(a.Service), ip):
			return driver.Problemf(ranges.ReasonForeignPool, "%s", handover(ip, p, class))
		}
	}
	return nil
}

// checkService looks at the Service's own settings. The pool is the one that has its IPs, or nil.
func checkService(a driver.Attachment, p *pool) error {
	_, poolName := annotated(a.Service, poolKey)
	if p != nil {
		poolName = p.name
	}
	if why := obstacle(a.Service, driver.IPs(a.Addresses), poolName); why != "" {
		return refuse("%s", why)
	}
	for _, other := range a.Sharers {
		if why := whyCannotShare(a.Service, other); why != "" {
			return refuse("%s", why)
		}
	}
	if p != nil && isGreedy(a.Service, len(a.Addresses), p) {
		return checkGreedy(a)
	}
	return nil
}

// isGreedy reports a Service with that many IPs to which MetalLB adds any IP of the other family that its pool has, reserved or not.
func isGreedy(service *corev1.Service, ips int, p *pool) bool {
	return prefersBoth(service) && ips == 1 && hasBothFamilies(p.ips)
}

// checkGreedy lets such a Service keep its IP while the second is on its way. The admission policy refuses MetalLB's pick meanwhile.
func checkGreedy(a driver.Attachment) error {
	if len(a.Service.Spec.IPFamilies) == 1 {
		return refuse("Under PreferDualStack with one cluster IP, MetalLB would add an IP that is not the claim's: set ipFamilyPolicy to SingleStack.")
	}
	has, lacks := v1alpha1.FamilyIPv4, v1alpha1.FamilyIPv6
	if a.Addresses[0].Family() == v1alpha1.FamilyIPv6 {
		has, lacks = lacks, has
	}
	// A pool gets a second family before its class reports that.
	classIsBehind := a.Class != nil && a.Class.Status.Capacity.Of(lacks) == nil
	if a.Widening || !a.New && classIsBehind {
		return nil
	}
	remedy := "set the Service's ipFamilyPolicy to SingleStack"
	if v1alpha1.Family(a.Service.Spec.IPFamilies[0]) != has {
		remedy = fmt.Sprintf("create the Service again as SingleStack, with ipFamilies [%s]", has)
	}
	if a.Class.HasFree(lacks) {
		remedy = "set the claim's spec.family to Dual, or " + remedy
	}
	return refuse("The pool has both families, so under PreferDualStack MetalLB gives two IPs or none, and the claim has no %s address: %s.",
		lacks, remedy)
}

func refuse(format string, args ...any) error {
	return driver.Problemf(driver.ReasonAttachFailed, format, args...)
}

func (lb *LoadBalancer) onlyAllocates(class *v1alpha1.IPAddressClass) bool {
	parameters, err := ranges.ParseParameters(class, lb)
	return err == nil && parameters.Settings == nil
}

// Advise warns of an IP that lies in another pool than its class's.
func (lb *LoadBalancer) Advise(attached, lingering []*v1alpha1.IPAddress) *driver.Problem {
	for _, address := range lingering {
		if p := lb.knownPools().covering(address.IP()); p != nil && !p.isGated() {
			why := handover(address.IP(), p, address.Spec.ClassName)
			if lb.belongsTo(p, address.Spec.ClassName) {
				why = fmt.Sprintf("MetalLB's pool %s is not closed: ask an admin to read the condition Accepted of class %s.", p.name, address.Spec.ClassName)
			}
			return driver.Problemf(ranges.ReasonForeignPool, "The Service cannot be detached. %s", why)
		}
	}
	for _, address := range attached {
		if p := lb.knownPools().covering(address.IP()); p != nil && !lb.belongsTo(p, address.Spec.ClassName) {
			return driver.Problemf(ranges.ReasonForeignPool, "%s", handover(address.IP(), p, address.Spec.ClassName))
		}
	}
	return nil
}
