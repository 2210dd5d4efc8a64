package driver

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// The rules for which Service gets a claim's IPs (obligation 5), as pure functions.

// claimFacts is all that these rules know. The zero value stands for a claim that is missing or being deleted.
type claimFacts struct {
	claim *v1alpha1.IPAddressClaim
	// addresses are this driver's that are bound to the claim, those that it lists first.
	addresses []*v1alpha1.IPAddress
	// arriving are the families of its other addresses, which it does not list yet.
	arriving []v1alpha1.Family
	// class is that of the first one, if it exists.
	class *v1alpha1.IPAddressClass
	// naming are the Services that name the claim, and showing those that show one of its IPs.
	naming, showing []corev1.Service
}

// isAttachable needs the claim's listing, which shows the core's acceptance, only for a new
// attachment. A status that is wiped must not cost a Service its IP.
func isAttachable(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	if address.Spec.ClaimRef == nil || address.Spec.ClaimRef.UID != claim.UID {
		return false
	}
	listed := slices.Contains(claim.Status.Addresses, v1alpha1.BoundAddress{Name: address.Name, Address: address.IP().String()})
	return listed || address.Status.AssociatedTo != nil && address.DeletionTimestamp == nil
}

// entitle returns what a Service that names the claim is to have. If that is nothing, the error is a Problem or ErrNotYet.
func (d Driver) entitle(f claimFacts, service *corev1.Service) (Attachment, error) {
	attachment, err := d.fit(f, service)
	if err != nil {
		return Attachment{}, err
	}
	// A claim serves one Service, or several that share it.
	if attachment.Sharers, err = d.findSharers(f, service); err != nil {
		return Attachment{}, err
	}
	if len(attachment.Sharers) > 0 {
		if err := d.checkWithBackend(attachment); err != nil {
			return Attachment{}, err
		}
	}
	return attachment, nil
}

func (f claimFacts) inUseBy(holder string) *Problem {
	return Problemf(ReasonClaimInUse, "Claim %s serves %s. This Service takes over when that lets go; or give it a claim of its own.",
		f.claim.Name, holder)
}

func (f claimFacts) isAssociatedWith(service *corev1.Service) bool {
	return slices.ContainsFunc(f.addresses, func(a *v1alpha1.IPAddress) bool { return AssociatedService(a) == client.ObjectKeyFromObject(service) })
}

// isAhead orders the line: a Service that shows one of the IPs already, then the older.
func (f claimFacts) isAhead(a, b *corev1.Service) bool {
	if showsAny(a, f.addresses) != showsAny(b, f.addresses) {
		return showsAny(a, f.addresses)
	}
	return IsOlder(a, b)
}

func showsAny(service *corev1.Service, addresses []*v1alpha1.IPAddress) bool {
	return slices.ContainsFunc(addresses, func(address *v1alpha1.IPAddress) bool { return showsIP(service, address) })
}

// fit is entitle as if no other Service named the claim.
func (d Driver) fit(f claimFacts, service *corev1.Service) (Attachment, error) {
	if len(f.addresses) == 0 || service.DeletionTimestamp != nil {
		return Attachment{}, ErrNotYet
	}
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer && metav1.IsControlledBy(f.claim, service) {
		return Attachment{}, ErrNotYet // The core tells the Service of an auto-claim what to do.
	}
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return Attachment{}, Problemf(ReasonAttachFailed,
			"Only a LoadBalancer Service can have a claim's IP: change spec.type, or remove the annotation %s.", v1alpha1.ServiceClaimAnnotation)
	}
	addresses, widening, err := f.matchFamilies(service)
	if err != nil {
		return Attachment{}, err
	}
	attachment, err := d.fitAddresses(f, service, addresses, widening)
	if err == nil || len(addresses) < 2 || !prefersBoth(service) {
		return attachment, err
	}
	// If the second IP cannot be attached, the Service keeps its first, provided that the backend can serve it with one.
	kept := slices.DeleteFunc(slices.Clone(addresses), func(a *v1alpha1.IPAddress) bool { return !d.hasAddress(service, a) })
	if len(kept) != 1 {
		return Attachment{}, err
	}
	attachment, keptErr := d.fitAddresses(f, service, kept, errors.Is(err, ErrNotYet))
	if keptErr != nil {
		return Attachment{}, err
	}
	attachment.warning = asProblem(err)
	return attachment, nil
}

// hasAddress reports whether the address is associated with the Service, or with one whose IP it shares.
func (d Driver) hasAddress(service *corev1.Service, address *v1alpha1.IPAddress) bool {
	return AssociatedService(address) == client.ObjectKeyFromObject(service) || address.Status.AssociatedTo != nil && d.isSharing(service, address)
}

func (d Driver) fitAddresses(f claimFacts, service *corev1.Service, addresses []*v1alpha1.IPAddress, widening bool) (Attachment, error) {
	unassociated := slices.ContainsFunc(addresses, func(a *v1alpha1.IPAddress) bool { return !d.hasAddress(service, a) })
	// A Service that has its IP keeps it while the claim widens. One that has none waits, and gets both at once.
	if widening && unassociated {
		return Attachment{}, ErrNotYet
	}
	unpinned := d.Pinner != nil && !d.Pinner.IsPinned(service)
	attachment := Attachment{Service: service, Addresses: addresses, Class: f.class, New: unassociated || unpinned, Widening: widening}
	if err := d.checkWithBackend(attachment); err != nil {
		return Attachment{}, err
	}
	// No state of the class, and no intruder, may take an IP from a Service that has it.
	if !attachment.New {
		return attachment, nil
	}
	if err := d.checkNobodyElseShows(f, attachment); err != nil {
		return Attachment{}, err
	}
	return attachment, checkLoadBalancerClass(attachment)
}

func (d Driver) checkWithBackend(attachment Attachment) error {
	var err error
	if d.Pinner != nil {
		err = d.Pinner.Check(attachment)
	}
	if d.Attacher != nil && err == nil {
		err = d.Attacher.Check(attachment)
	}
	// Check makes no request, so even a plain error is about the Service.
	if err != nil && asProblem(err) == nil && !errors.Is(err, ErrNotYet) {
		return Problemf(ReasonAttachFailed, "%v", err)
	}
	return err
}

func (d Driver) checkNobodyElseShows(f claimFacts, attachment Attachment) error {
	for i := range f.showing {
		other := &f.showing[i]
		if client.ObjectKeyFromObject(other) == client.ObjectKeyFromObject(attachment.Service) || f.isAssociatedWith(other) {
			continue
		}
		isSharer := claimNamedBy(other) == client.ObjectKeyFromObject(f.claim) && d.sharingKey(other) != ""
		if !isSharer && showsAny(other, attachment.Addresses) {
			return Problemf(ReasonAttachFailed, "Another Service shows the IP of claim %s: ask an admin, who finds its name on the address.", f.claim.Name)
		}
	}
	return nil
}

func checkLoadBalancerClass(attachment Attachment) error {
	class := attachment.Class
	switch {
	case class == nil || ptr.Deref(attachment.Service.Spec.LoadBalancerClass, "") == class.Status.LoadBalancerClass:
		return nil
	case Accepted(class) == metav1.ConditionUnknown:
		return ErrNotYet
	case class.Status.LoadBalancerClass == "":
		return Problemf(ReasonAttachFailed, "Class %s serves Services with no loadBalancerClass: create the Service again without one.", class.Name)
	}
	return Problemf(ReasonAttachFailed, "Class %s serves Services with loadBalancerClass %s: create the Service again with that.",
		class.Name, class.Status.LoadBalancerClass)
}
