package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// unsettled lists the work that the core still has to do: invariant 7.
func (s *state) unsettled(now time.Time) []string {
	var found []string
	note := func(key, what string) {
		if what != "" {
			found = append(found, key+": "+what)
		}
	}
	for key, claim := range s.claims {
		note(key, s.claimTodo(claim))
	}
	inUse := sets.New[string]()
	for name, address := range s.addresses {
		note(name, s.addressTodo(address, now))
		inUse.Insert(address.Spec.ClassName)
	}
	for name, class := range s.classes {
		switch protected := slices.Contains(class.Finalizers, v1alpha1.ClassFinalizer); {
		case class.DeletionTimestamp == nil && !protected:
			note(name, "is not protected")
		case class.DeletionTimestamp != nil && protected && !inUse.Has(name):
			note(name, "its deletion hangs")
		}
	}
	slices.Sort(found)
	return found
}

func (s *state) claimTodo(claim *v1alpha1.IPAddressClaim) string {
	protected := slices.Contains(claim.Finalizers, v1alpha1.ClaimFinalizer)
	bound := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionBound)
	switch {
	case !live(claim) && protected:
		return "its deletion hangs"
	case !live(claim):
		return ""
	case !protected:
		return "is not protected"
	case bound == nil || bound.ObservedGeneration != claim.Generation || claim.Status.ObservedGeneration != claim.Generation:
		return "its status is out of date"
	case meta.IsStatusConditionTrue(claim.Status.Conditions, v1alpha1.ConditionReady) != (claim.Status.Phase == v1alpha1.ClaimBound):
		return "its condition Ready disagrees with its phase"
	case waitsForRestore(claim):
		return s.restoreTodo(claim)
	case recordOf(claim).UID != claim.UID || !slices.Equal(recordOf(claim).Addresses, claim.Status.Addresses):
		return "its record is out of date"
	}
	missing := sets.New(claim.Spec.Family.Expand()...)
	for _, entry := range claim.Status.Addresses {
		address := s.addresses[entry.Name]
		if address == nil || s.holderOf(address) != claim || !lists(claim, address) {
			return "lists " + entry.Name + ", which it does not hold"
		}
		if address.Status.Phase != v1alpha1.AddressLost {
			missing.Delete(address.Family())
		}
	}
	if (missing.Len() == 0) != (claim.Status.Phase == v1alpha1.ClaimBound) {
		return fmt.Sprintf("is %s, and lacks %v", claim.Status.Phase, sets.List(missing))
	}
	return s.waitTodo(claim)
}

func (s *state) waitTodo(claim *v1alpha1.IPAddressClaim) string {
	class := s.classes[cmp.Or(claim.Spec.ClassName, claim.Status.ClassName)]
	for _, family := range claim.Spec.Family.Expand() {
		if class == nil || listedBy(claim)[family] != "" {
			continue
		}
		if claim.Annotations[v1alpha1.ProvisionerAnnotation] != class.Spec.Provisioner {
			return "waits without its driver's stamp"
		}
		named := s.addresses[claim.Spec.AddressName]
		anyWillDo := claim.Spec.AddressName == "" ||
			named != nil && claim.Spec.Family == v1alpha1.FamilyDual && named.Family() != family && named.IP().IsValid()
		for _, address := range s.addresses {
			if (anyWillDo || address == named) && address.Spec.ClassName == class.Name && address.Family() == family && s.usable(address, claim) {
				return "waits beside " + address.Name
			}
		}
	}
	return ""
}

// usable reports an address that is free, or pre-bound to the claim with nothing against it.
func (s *state) usable(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	if s.isAwaitedByOther(address, claim) || recordOf(address).Substitute {
		return false
	}
	free := address.Spec.ClaimRef == nil && address.Status.Phase == v1alpha1.AddressAvailable &&
		!meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionWithheld)
	return (free || s.claimOf(address) == claim && !s.hasTwin(address)) && address.DeletionTimestamp == nil && address.Status.AssociatedTo == nil
}

func (s *state) addressTodo(address *v1alpha1.IPAddress, now time.Time) string {
	protected := slices.Contains(address.Finalizers, v1alpha1.AddressFinalizer)
	listed := lists(s.holderOf(address), address)
	switch {
	case address.DeletionTimestamp != nil && protected && (!listed || driversPhase(address)):
		return "its deletion hangs"
	case address.DeletionTimestamp == nil && !protected:
		return "is not protected"
	case address.DeletionTimestamp != nil || driversPhase(address):
		return ""
	case address.Spec.ClaimRef != nil && s.claimOf(address) == nil && s.isKeptForRestore(address):
		return ""
	case !restored(address) && recordOf(address).UID != address.UID, restored(address) && (listed || address.Spec.ClaimRef == nil):
		return "its record is out of date"
	case address.Status.Phase == v1alpha1.AddressReleased && s.claimOf(address) == nil && recordOf(address).ReleasedAt == nil:
		return "its record does not say that it is released"
	}
	if want := s.phasesFor(address, listed, now); !slices.Contains(want, address.Status.Phase) {
		return fmt.Sprintf("is %q, and should be one of %v", address.Status.Phase, want)
	}
	return ""
}

// phasesFor returns the phases in which an address may rest, which are none if it is due to be deleted or recycled.
func (s *state) phasesFor(address *v1alpha1.IPAddress, listed bool, now time.Time) []v1alpha1.AddressPhase {
	var phases []v1alpha1.AddressPhase
	claim := s.claimOf(address)
	switch since := releasedAt(address); {
	case listed:
		return []v1alpha1.AddressPhase{v1alpha1.AddressBound}
	case !address.IP().IsValid() || live(claim):
		return []v1alpha1.AddressPhase{v1alpha1.AddressPending}
	case claim != nil: // It lingers for another party's finalizer, and the safety net waits for it.
		return []v1alpha1.AddressPhase{address.Status.Phase}
	case address.Spec.ClaimRef == nil:
		phases = append(phases, v1alpha1.AddressAvailable)
	case address.Spec.ReclaimPolicy == v1alpha1.ReclaimDelete && !recordOf(address).Spared:
		return nil
	case !since.IsZero() && (held(address) || now.Sub(since) < s.delayOf(address.Spec.ClassName)):
		phases = append(phases, v1alpha1.AddressReleased)
	}
	if s.hasTwin(address) && (uidOf(address) != "" || address.Spec.ClaimRef == nil || now.Sub(address.CreationTimestamp.Time) > graceOver) {
		phases = append(phases, v1alpha1.AddressPending)
	}
	return phases
}

// graceOver is the age at which the grace for a pre-binding has surely ended.
const graceOver = 12 * time.Second

// awaitsAutoClaim knows only the plain Services of the fixtures.
func (s *state) awaitsAutoClaim(service *corev1.Service) bool {
	if service.DeletionTimestamp != nil || service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Annotations) > 0 {
		return false
	}
	if claim := s.claims[service.Namespace+"/"+service.Name]; claim != nil {
		return live(claim) && metav1.IsControlledBy(claim, service)
	}
	marked := 0
	for _, class := range s.classes {
		if class.DeletionTimestamp == nil && class.Annotations[v1alpha1.AutoClaimClassAnnotation] == "true" {
			marked++
		}
	}
	return marked == 1
}
