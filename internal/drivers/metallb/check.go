package metallb

import (
	"slices"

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
	if why := obstacle(a.Service, ips); why != "" {
		return refuse("%s", why)
	}
	if p := known.covering(ips[0]); p != nil && isGreedy(a.Service) && hasBothFamilies(p.ips) {
		return refuse("Under PreferDualStack with one cluster IP, MetalLB would add an IP that is not the claim's: set ipFamilyPolicy to SingleStack.")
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
		case p == nil:
			return driver.ErrNotYet // The class's pool is about to cover it.
		case p.class != class && !slices.Contains(driver.IngressIPs(a.Service), ip):
			return driver.Problemf(ranges.ReasonForeignPool, "%s", handover(ip, p, class))
		}
	}
	return nil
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
		if p := lb.knownPools().covering(address.IP()); p != nil && p.class == "" {
			return driver.Problemf(ranges.ReasonForeignPool, "The Service cannot be detached. %s", handover(address.IP(), p, address.Spec.ClassName))
		}
	}
	for _, address := range attached {
		if p := lb.knownPools().besides(address.Spec.ClassName).covering(address.IP()); p != nil {
			return driver.Problemf(ranges.ReasonForeignPool, "%s", handover(address.IP(), p, address.Spec.ClassName))
		}
	}
	return nil
}
