package binding

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Disposal is what reclaim has yet to do to one address.
type Disposal struct {
	Address *v1alpha1.IPAddress
	// Delete it, or else release it.
	Delete bool
	// Override is set when the owner exception deletes a Retain address.
	Override bool
	// Event is for the claim.
	Event Event
}

// Reclaim returns what is left to do before a terminating claim may go.
func Reclaim(claim *v1alpha1.IPAddressClaim, h Holdings) []Disposal {
	var disposals []Disposal
	add := func(addresses []*v1alpha1.IPAddress, owner *metav1.OwnerReference) {
		for _, address := range addresses {
			if disposal, due := dispose(address, owner); due {
				disposals = append(disposals, disposal)
			}
		}
	}
	add(h.Held, metav1.GetControllerOfNoCopy(claim))
	add(h.Undecided, nil) // Never accepted, so not the owner's to take along.
	return disposals
}

func dispose(address *v1alpha1.IPAddress, owner *metav1.OwnerReference) (Disposal, bool) {
	disposal := Disposal{Address: address}
	subject := fmt.Sprintf("%s (%s)", address.Name, address.IP())
	switch {
	case address.DeletionTimestamp != nil:
		return disposal, false
	case address.Spec.ReclaimPolicy == v1alpha1.ReclaimDelete:
		disposal.Delete = true
		disposal.Event = Normal(v1alpha1.ReasonAddressDeleted, fmt.Sprintf("Deleted %s under its reclaim policy Delete.", subject))
	case hasUID(address) && address.Status.Phase == v1alpha1.AddressReleased:
		return disposal, false
	case owner != nil:
		disposal.Delete, disposal.Override = true, true
		disposal.Event = Normal(v1alpha1.ReasonAddressDeleted, fmt.Sprintf(
			"Deleted %s, overriding its reclaim policy Retain: the claim has a controller owner, %s.",
			subject, quote(owner.Kind+"/"+owner.Name)))
	case hasUID(address) && inDriverPhase(address):
		return disposal, false
	default:
		disposal.Event = Normal(v1alpha1.ReasonAddressReleased, fmt.Sprintf("Released %s under its reclaim policy Retain.", subject))
	}
	return disposal, true
}
