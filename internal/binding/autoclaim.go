package binding

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
)

// SourceKeys are the annotations by which a Service chooses its own pool, IP or
// sharing with some load balancer. Auto-claim leaves such a Service alone (AUTO-2).
type SourceKeys []string

// KnownSourceKeys returns the keys of the load balancers that we know, and the extra ones.
func KnownSourceKeys(extra ...string) SourceKeys {
	return append(SourceKeys{
		"metallb.io/loadBalancerIPs", "metallb.io/address-pool", "metallb.io/allow-shared-ip",
		"metallb.universe.tf/loadBalancerIPs", "metallb.universe.tf/address-pool", "metallb.universe.tf/allow-shared-ip",
		"lbipam.cilium.io/ips", "lbipam.cilium.io/sharing-key", "io.cilium/lb-ipam-ips", "io.cilium/lb-ipam-sharing-key",
		"kube-vip.io/loadbalancerIPs",
		"projectcalico.org/loadBalancerIPs", "projectcalico.org/ipv4pools", "projectcalico.org/ipv6pools",
		"purelb.io/addresses", "purelb.io/service-group", "purelb.io/allow-shared-ip",
	}, extra...)
}

// Qualifies reports whether a Service should get a claim of its own, if its class serves its loadBalancerClass (AUTO-1, AUTO-2).
func (keys SourceKeys) Qualifies(service *corev1.Service) bool {
	return service.DeletionTimestamp == nil && service.Spec.Type == corev1.ServiceTypeLoadBalancer &&
		!NamesClaim(service) && !optedOut(service) && service.Spec.LoadBalancerIP == "" &&
		keys.ChosenBy(service) == "" && len(service.Status.LoadBalancer.Ingress) == 0
}

// ChosenBy returns the first key that a Service sets, or "". An empty annotation, as charts write it, chooses nothing.
func (keys SourceKeys) ChosenBy(service *corev1.Service) string {
	for _, key := range keys {
		if service.Annotations[key] != "" {
			return key
		}
	}
	return ""
}

// NamesClaim reports whether a Service has the annotation that names a claim.
func NamesClaim(service *corev1.Service) bool {
	return metav1.HasAnnotation(service.ObjectMeta, v1alpha1.ServiceClaimAnnotation)
}

// Trim returns the part of a Service that these rules read. A cache of
// every Service in the cluster should keep no more.
func (keys SourceKeys) Trim(service *corev1.Service) *corev1.Service {
	kept := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace, Name: service.Name, UID: service.UID,
			ResourceVersion: service.ResourceVersion, DeletionTimestamp: service.DeletionTimestamp,
		},
		Spec: corev1.ServiceSpec{
			Type: service.Spec.Type, IPFamilies: service.Spec.IPFamilies, IPFamilyPolicy: service.Spec.IPFamilyPolicy,
			LoadBalancerClass: service.Spec.LoadBalancerClass, LoadBalancerIP: service.Spec.LoadBalancerIP,
		},
		Status: corev1.ServiceStatus{LoadBalancer: service.Status.LoadBalancer},
	}
	for key, value := range service.Annotations {
		switch {
		case key == v1alpha1.ServiceClaimAnnotation, key == v1alpha1.ServiceClassAnnotation, key == v1alpha1.ServiceAutoClaimAnnotation:
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, key, value)
		case value != "" && slices.Contains(keys, key):
			metav1.SetMetaDataAnnotation(&kept.ObjectMeta, key, "set")
		}
	}
	return kept
}

func optedOut(service *corev1.Service) bool {
	return saysFalse(service.Annotations[v1alpha1.ServiceAutoClaimAnnotation])
}

// ClaimNameOf returns the claim that matters to a Service: the one that it
// names, or else the one that auto-claim would create.
func ClaimNameOf(service *corev1.Service) string {
	if name, set := service.Annotations[v1alpha1.ServiceClaimAnnotation]; set {
		return name
	}
	return service.Name
}

// ServiceFacts is all that the rules need to know about one Service.
type ServiceFacts struct {
	Service *corev1.Service
	// Claim is the one of the name that ClaimNameOf gives, if it exists.
	Claim   *v1alpha1.IPAddressClaim
	Classes Classes
	Keys    SourceKeys
	// Restored are the addresses that await an auto-claim of the Service's name, sorted by name.
	Restored []*v1alpha1.IPAddress
	// Collected is the restored auto-claim that the garbage collector deleted while this Service named it, if any.
	Collected *v1alpha1.IPAddressClaim
}

// ServiceStep is what to do for a Service. The zero value is nothing.
type ServiceStep struct {
	// Create is the claim to create first, if any.
	Create   *v1alpha1.IPAddressClaim
	Annotate bool
	// Change is the Service's auto-claim with a new spec, if it is to get one.
	Change *v1alpha1.IPAddressClaim
	// Done is to be recorded once those are saved.
	Done    events.Event
	Warning events.Event
}

// Writes reports whether the step creates, changes or annotates anything.
func (s ServiceStep) Writes() bool { return s.Create != nil || s.Change != nil || s.Annotate }

// MayLoop reports a step that puts back an annotation which some program may remove again (AUTO-7).
// Such a program resets the core's mark too. For a LoadBalancer, which has an IP to lose, any removal counts.
func (s ServiceStep) MayLoop(service *corev1.Service) bool {
	wasReset := !metav1.HasAnnotation(service.ObjectMeta, v1alpha1.ServiceAutoClaimedAnnotation)
	return s.Annotate && s.Create == nil && (wasReset || service.Spec.Type == corev1.ServiceTypeLoadBalancer)
}

// AutoClaim decides what to do for a Service.
func AutoClaim(f ServiceFacts) ServiceStep {
	service, claim := f.Service, f.Claim
	switch {
	case service.DeletionTimestamp != nil:
		return ServiceStep{}
	case NamesClaim(service) && claim != nil:
		return f.followService()
	case NamesClaim(service):
		return f.whileClaimIsMissing(ClaimNameOf(service))
	case claim != nil && metav1.IsControlledBy(claim, service), f.usesOwnerlessClaim():
		// AUTO-6, AUTO-7, RESTORE-9: the annotation is written, or put back.
		if claim.DeletionTimestamp != nil || optedOut(service) || !ingressFits(service, claim) {
			return ServiceStep{}
		}
		return ServiceStep{Annotate: true, Done: f.autoClaimed(claim)}
	case !f.Keys.Qualifies(service):
		return ServiceStep{}
	}

	return f.createClaim()
}

// createClaim is for a Service that qualifies.
func (f ServiceFacts) createClaim() ServiceStep {
	service, claim := f.Service, f.Claim
	// AUTO-3: the class is the Service's choice, or else the marked one.
	classes := []string{ClassNamedBy(service)}
	if classes[0] == "" {
		classes = f.Classes.marked(v1alpha1.AutoClaimClassAnnotation)
	}
	// AUTO-1: a Service of another load balancer is none of our business, unless it names a class.
	servesIt := func(class string) bool { return servesLoadBalancerClass(f.Classes.Get(class), service) }
	if service.Spec.LoadBalancerClass != nil && ClassNamedBy(service) == "" && !slices.ContainsFunc(classes, servesIt) {
		return ServiceStep{}
	}
	switch {
	case len(classes) == 0:
		return ServiceStep{}
	case len(classes) > 1:
		return ServiceStep{Warning: events.Warning(v1alpha1.ReasonMultipleAutoClaimClasses, fmt.Sprintf(
			"Several classes are marked for auto-claim (%s): name one in annotation %s, or have an admin unmark all but one.",
			nameSome(classes), v1alpha1.ServiceClassAnnotation))}
	case !servesIt(classes[0]):
		return ServiceStep{Warning: f.loadBalancerClassMismatch(classes[0])}
	case claim != nil && claim.DeletionTimestamp != nil:
		// AUTO-5: the name is taken for now.
		return ServiceStep{Warning: events.Warning(v1alpha1.ReasonAutoClaimNameTaken, fmt.Sprintf(
			"An earlier claim %s is being deleted. This Service gets its own once that is gone.", claim.Name))}
	case claim != nil:
		// AUTO-5: another claim is never adopted.
		return ServiceStep{Warning: events.Warning(v1alpha1.ReasonAutoClaimNameTaken, fmt.Sprintf(
			"Claim %s exists and does not belong to this Service: to use it, name it in annotation %s.",
			claim.Name, v1alpha1.ServiceClaimAnnotation))}
	}
	created := claimFor(service, classes[0], familyFor(service, f.Classes.Get(classes[0])))
	return ServiceStep{Create: created, Annotate: true, Done: f.autoClaimed(created)}
}

// whileClaimIsMissing makes a restored auto-claim again (RESTORE-9), and warns of any other name (AUTO-8).
func (f ServiceFacts) whileClaimIsMissing(name string) ServiceStep {
	if remade := f.remadeClaim(); remade != nil {
		return ServiceStep{Create: remade, Done: f.autoClaimed(remade)}
	}
	return ServiceStep{Warning: events.Warning(v1alpha1.ReasonClaimNotFound, fmt.Sprintf(
		"Annotation %s names claim %s, which does not exist in this namespace: create it, or remove the annotation. During a restore, just wait.",
		v1alpha1.ServiceClaimAnnotation, quote(name)))}
}

// autoClaimed says what becomes of the claim when the Service is deleted.
func (f ServiceFacts) autoClaimed(claim *v1alpha1.IPAddressClaim) events.Event {
	fate := "is deleted with this Service, and its addresses with it"
	switch {
	case len(claim.OwnerReferences) == 0:
		fate = "came back from a backup with no owner, and so outlives this Service"
	case RetainsForOwnedClaims(f.Classes.Get(claim.Spec.ClassName)):
		fate = "is deleted with this Service. Its addresses then follow their reclaim policy"
	}
	return events.Normal(v1alpha1.ReasonAutoClaimed, fmt.Sprintf("Uses claim %s, which %s.", claim.Name, fate))
}

// ingressFits reports whether the Service's ingress is empty or is the claim's addresses (AUTO-7).
func ingressFits(service *corev1.Service, claim *v1alpha1.IPAddressClaim) bool {
	ingressIPs, listedIPs := sets.New[netip.Addr](), sets.New[netip.Addr]()
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		ip, _ := v1alpha1.ParseIP(ingress.IP)
		ingressIPs.Insert(ip)
	}
	for _, entry := range claim.Status.Addresses {
		if ip, err := v1alpha1.ParseIP(entry.Address); err == nil {
			listedIPs.Insert(ip)
		}
	}
	return ingressIPs.Len() == 0 || ingressIPs.Equal(listedIPs)
}

// claimFor builds the claim of AUTO-4. Its owner reference, set only here, has it deleted with the Service (AUTO-10).
func claimFor(service *corev1.Service, class string, family v1alpha1.Family) *v1alpha1.IPAddressClaim {
	return &v1alpha1.IPAddressClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace, Name: service.Name,
			Finalizers:      []string{v1alpha1.ClaimFinalizer},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service"))},
		},
		Spec: v1alpha1.IPAddressClaimSpec{ClassName: class, Family: family},
	}
}
