package binding

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
)

// The rules by which an auto-claim fits its Service, and what the class reports (AUTO-4, AUTO-8, AUTO-11, AUTO-12).

// ClassNamedBy returns the class in a Service's annotation, or "".
func ClassNamedBy(service *corev1.Service) string {
	return strings.TrimSpace(service.Annotations[v1alpha1.ServiceClassAnnotation])
}

// servesLoadBalancerClass takes nil. A class that reports none serves the Services that have none.
func servesLoadBalancerClass(class *v1alpha1.IPAddressClass, service *corev1.Service) bool {
	var reported string
	if class != nil {
		reported = class.Status.LoadBalancerClass
	}
	if service.Spec.LoadBalancerClass == nil {
		return reported == ""
	}
	return *service.Spec.LoadBalancerClass == reported
}

func (f ServiceFacts) loadBalancerClassMismatch(name string) events.Event {
	if class := f.Classes.Get(name); class != nil && class.Status.LoadBalancerClass != "" {
		return events.Warning(v1alpha1.ReasonLoadBalancerClassMismatch, fmt.Sprintf(
			"Class %s serves Services with loadBalancerClass %s: create the Service again with that, or name another class in annotation %s.",
			name, quote(class.Status.LoadBalancerClass), v1alpha1.ServiceClassAnnotation))
	}
	return events.Warning(v1alpha1.ReasonLoadBalancerClassMismatch, fmt.Sprintf(
		"Class %s does not report that it serves loadBalancerClass %s: create the Service again without that, or name another class in annotation %s.",
		quote(name), quote(*f.Service.Spec.LoadBalancerClass), v1alpha1.ServiceClassAnnotation))
}

func policyOf(service *corev1.Service) corev1.IPFamilyPolicy {
	if service.Spec.IPFamilyPolicy == nil {
		return corev1.IPFamilyPolicySingleStack
	}
	return *service.Spec.IPFamilyPolicy
}

// familyFor returns the family of a new auto-claim (AUTO-4). The class may be nil.
func familyFor(service *corev1.Service, class *v1alpha1.IPAddressClass) v1alpha1.Family {
	if policyOf(service) == corev1.IPFamilyPolicyRequireDualStack {
		return v1alpha1.FamilyDual
	}
	switch offered := offeredFamilies(service, class); {
	case len(offered) == 2:
		return v1alpha1.FamilyDual
	case len(offered) == 1:
		return offered[0]
	case len(service.Spec.IPFamilies) > 0:
		return v1alpha1.Family(service.Spec.IPFamilies[0])
	}
	return v1alpha1.FamilyIPv4
}

// offeredFamilies returns those of a Service's families that the class says it has. The class may be nil.
func offeredFamilies(service *corev1.Service, class *v1alpha1.IPAddressClass) []v1alpha1.Family {
	var offered []v1alpha1.Family
	for _, family := range service.Spec.IPFamilies {
		if class != nil && class.Status.Capacity.Of(v1alpha1.Family(family)) != nil {
			offered = append(offered, v1alpha1.Family(family))
		}
	}
	return offered
}

// MayFollowClass reports a Service whose auto-claim, if it has one, may have to change when a class does.
func MayFollowClass(service *corev1.Service) bool {
	return NamesClaim(service) && ClaimNameOf(service) == service.Name &&
		(len(service.Spec.IPFamilies) == 2 || len(service.Status.LoadBalancer.Ingress) == 0)
}

// followService is for a Service whose claim exists. It never changes one that the Service does not own, nor gives up an IP.
func (f ServiceFacts) followService() ServiceStep {
	service, claim := f.Service, f.Claim
	if !metav1.IsControlledBy(claim, service) || claim.DeletionTimestamp != nil || claim.IsRestored() {
		return ServiceStep{}
	}
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return ServiceStep{Warning: events.Warning(v1alpha1.ReasonAutoClaimUnused, fmt.Sprintf(
			"The Service is no longer a LoadBalancer, and its claim %s keeps its IP in case it becomes one again. To give the IP up, run %s",
			claim.Name, GiveUpAutoClaimCommand(service)))}
	}

	var step ServiceStep
	spec := claim.Spec
	if holdsNothing := len(claim.Status.Addresses) == 0 && claim.Status.Phase != v1alpha1.ClaimLost; holdsNothing {
		spec, step.Warning = f.specWhileEmpty()
	} else if KeepsOtherClass(service, claim) {
		step.Warning = events.Warning(v1alpha1.ReasonAutoClaimKeepsClass, fmt.Sprintf(
			"The Service names class %s, and keeps the IP that it has from class %s. To give that up for an IP of the new class, run %s",
			quote(ClassNamedBy(service)), claim.Status.ClassName, GiveUpAutoClaimCommand(service)))
	}
	if f.canWiden(spec) {
		spec.Family = v1alpha1.FamilyDual
	}
	if spec == claim.Spec {
		return step
	}
	changed := claim.DeepCopy()
	changed.Spec = spec
	return ServiceStep{Change: changed, Done: events.Normal(v1alpha1.ReasonAutoClaimChanged,
		fmt.Sprintf("Claim %s now asks for family %s from class %s.", claim.Name, spec.Family, quote(spec.ClassName)))}
}

// specWhileEmpty has a claim with no address follow the Service's class annotation, and the families of that class (AUTO-12).
func (f ServiceFacts) specWhileEmpty() (v1alpha1.IPAddressClaimSpec, events.Event) {
	spec, name := f.Claim.Spec, ClassNamedBy(f.Service)
	// The annotation of a class that does not exist may have been removed.
	if marked := f.Classes.marked(v1alpha1.AutoClaimClassAnnotation); name == "" && f.Classes.Get(spec.ClassName) == nil && len(marked) == 1 {
		name = marked[0]
	}
	if name != "" && name != spec.ClassName {
		if !servesLoadBalancerClass(f.Classes.Get(name), f.Service) {
			return spec, f.loadBalancerClassMismatch(name)
		}
		spec.ClassName = name
	}
	class := f.Classes.Get(spec.ClassName)
	offered := offeredFamilies(f.Service, class)
	asksInVain := slices.ContainsFunc(spec.Family.Expand(), func(family v1alpha1.Family) bool { return !slices.Contains(offered, family) })
	if policyOf(f.Service) == corev1.IPFamilyPolicyPreferDualStack && len(offered) > 0 && asksInVain {
		spec.Family = familyFor(f.Service, class)
	}
	return spec, events.Event{}
}

// canWiden reports whether the Service has a second family, of which the claim's class has an IP for it (AUTO-11).
func (f ServiceFacts) canWiden(spec v1alpha1.IPAddressClaimSpec) bool {
	if len(f.Service.Spec.IPFamilies) < 2 || spec.Family == v1alpha1.FamilyDual {
		return false
	}
	// A load balancer needs both IPs from one class.
	if len(f.Claim.Status.Addresses) > 0 && f.Claim.Status.ClassName != spec.ClassName {
		return false
	}
	other := v1alpha1.FamilyIPv6
	if spec.Family == v1alpha1.FamilyIPv6 {
		other = v1alpha1.FamilyIPv4
	}
	return f.Classes.Get(spec.ClassName).HasFree(other)
}

// KeepsOtherClass reports an auto-claim that has an address of another class than its Service now names.
func KeepsOtherClass(service *corev1.Service, claim *v1alpha1.IPAddressClaim) bool {
	named := ClassNamedBy(service)
	return metav1.IsControlledBy(claim, service) && len(claim.Status.Addresses) > 0 && named != "" && named != claim.Status.ClassName
}

// GiveUpAutoClaimCommand deletes the claim first, or the core would put the annotation back.
func GiveUpAutoClaimCommand(service *corev1.Service) string {
	return fmt.Sprintf("kubectl delete ipaddressclaims.%[1]s/%[2]s -n %[3]s && kubectl annotate service/%[2]s -n %[3]s %[4]s-",
		v1alpha1.GroupVersion.Group, service.Name, service.Namespace, v1alpha1.ServiceClaimAnnotation)
}
