package diagnosis

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// Advise returns what an admin should look at, though it may be meant or may pass. It takes inScope as Audit does.
func Advise(s *snapshot.Snapshot, inScope func(namespace string) bool) Findings {
	advisories := Findings{}
	for i := range s.AllClasses {
		if inScope("") {
			advisories.checkAccepted(&s.AllClasses[i])
			advisories.checkOwnedClaimPolicy(s, &s.AllClasses[i])
		}
	}
	for i := range s.AllClaims {
		if claim := &s.AllClaims[i]; inScope(claim.Namespace) && claim.DeletionTimestamp == nil {
			advisories.checkAutoClaimUsed(s, claim)
			advisories.checkLostOwner(s, claim)
			advisories.checkRestored(claim)
		}
	}
	for i := range s.AllServices {
		if service := &s.AllServices[i]; inScope(service.Namespace) && service.DeletionTimestamp == nil {
			advisories.checkHasIP(s, service)
			advisories.checkClassFollowed(s, service)
		}
	}
	return advisories
}

func (f *Findings) checkAccepted(class *v1alpha1.IPAddressClass) {
	if meta.IsStatusConditionFalse(class.Status.Conditions, v1alpha1.ConditionAccepted) {
		f.add("NotAccepted", class, "kubectl edit "+kinds.NameOf(class)+"  # unless the message says otherwise",
			"%s", conditionMessage(class.Status.Conditions, v1alpha1.ConditionAccepted))
	}
}

// checkOwnedClaimPolicy leaves out carved addresses, whose IPs return to the ranges.
func (f *Findings) checkOwnedClaimPolicy(s *snapshot.Snapshot, class *v1alpha1.IPAddressClass) {
	retains := slices.ContainsFunc(s.AllAddresses, func(address v1alpha1.IPAddress) bool {
		return address.Spec.ClassName == class.Name && address.Spec.ReclaimPolicy == v1alpha1.ReclaimRetain && !address.IsCarved()
	})
	if retains && snapshot.AutoClaimsCanEmpty(class) {
		f.add("AutoClaimDeletesAddresses", class, snapshot.RetainOwnedCommand(class),
			"An auto-claim's address is deleted with its Service, even under Retain and with no release delay. "+
				"A tenant can empty a hand-made pool that way.")
	}
}

func (f *Findings) checkAutoClaimUsed(s *snapshot.Snapshot, claim *v1alpha1.IPAddressClaim) {
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil {
		return
	}
	service := s.Service(ledger.Key{Namespace: claim.Namespace, Name: owner.Name})
	if service == nil || service.UID != owner.UID || service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		return
	}
	// The claim goes first, or the core would put the annotation back.
	fix := "kubectl delete " + kinds.FullNameOf(claim)
	if named, _ := snapshot.ClaimNamedBy(service); named == ledger.KeyOf(claim) {
		fix += " && " + removeClaimAnnotation(service)
	}
	f.add("UnusedAutoClaim", claim, fix+"  # gives up the IP", "Its Service %s is no longer a LoadBalancer, so nothing uses its IP.", service.Name)
}

func (f *Findings) checkLostOwner(s *snapshot.Snapshot, claim *v1alpha1.IPAddressClaim) {
	if !claim.LostItsOwner() {
		return
	}
	// keep finds the claim through its Service.
	fix := fmt.Sprintf("kubectl annotate %s --overwrite %s=%s", kinds.FullNameOf(claim), v1alpha1.OwnerSettledAnnotation, claim.UID)
	if service := s.Service(ledger.KeyOf(claim)); service != nil && binding.ClaimNameOf(service) == claim.Name {
		fix = "kubectl ipaddr keep " + kinds.NameOf(service)
	}
	f.add("LostOwner", claim, fix+"  # accepts that",
		"This auto-claim came back from a backup without its owner, and will outlive its Service. To give the owner back, "+
			"run kubectl ipaddr relink -f BACKUP.")
}

func (f *Findings) checkRestored(claim *v1alpha1.IPAddressClaim) {
	bound := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionBound)
	if bound != nil && bound.Reason == v1alpha1.ReasonWaitingForRestore {
		f.add(bound.Reason, claim, "kubectl ipaddr explain "+kinds.NameOf(claim), "%s", bound.Message)
	}
}

func (f *Findings) checkHasIP(s *snapshot.Snapshot, service *corev1.Service) {
	key, _ := snapshot.ClaimNamedBy(service)
	claim := s.Claims.Get(key)
	switch {
	case claim == nil:
		// It names none, or has the finding DanglingAnnotation.
	case service.Spec.Type != corev1.ServiceTypeLoadBalancer && metav1.IsControlledBy(claim, service):
		// The claim has the advisory.
	case !showsIPOf(service, claim):
		f.add("NoIP", service, "kubectl ipaddr explain "+kinds.NameOf(service), "It names claim %s, and has no IP from it.", claim.Name)
	}
}

func (f *Findings) checkClassFollowed(s *snapshot.Snapshot, service *corev1.Service) {
	key, _ := snapshot.ClaimNamedBy(service)
	if claim := s.Claims.Get(key); claim != nil && binding.KeepsOtherClass(service, claim) {
		f.add(v1alpha1.ReasonAutoClaimKeepsClass, service, binding.GiveUpAutoClaimCommand(service)+"  # gives up the IP, for one of the new class",
			"It names class %.100q, and keeps the IP that its auto-claim has from class %s.", binding.ClassNamedBy(service), claim.Status.ClassName)
	}
}

func showsIPOf(service *corev1.Service, claim *v1alpha1.IPAddressClaim) bool {
	return slices.ContainsFunc(claim.Status.Addresses, func(entry v1alpha1.BoundAddress) bool {
		ip, _ := v1alpha1.ParseIP(entry.Address)
		return slices.Contains(snapshot.IngressIPs(service), ip)
	})
}
