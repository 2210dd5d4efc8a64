package driver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// The rules for teardown and trouble, as pure functions.

// mustRelease reports whether a deleted address takes its reservation along (obligation 4). It is
// given all addresses that record the same IP or ID.
func mustRelease(address *v1alpha1.IPAddress, recording []v1alpha1.IPAddress) bool {
	switch {
	case providerID(address) == "" || address.Annotations[KeyAnnotation] == "":
		return false // There is none, or the driver did not make it.
	case address.Status.Phase == v1alpha1.AddressLost:
		return false // By now its ID may be somebody else's.
	}
	// An admin who deletes one of two records of an IP means to keep the other. And after an
	// earlier Release, the provider may have given the ID to another claim's reservation.
	return !slices.ContainsFunc(recording, func(twin v1alpha1.IPAddress) bool {
		return twin.UID != address.UID && !isGoingAway(&twin) && mayRecord(&twin, reservationOf(address))
	})
}

// mayRecord reports whether an address may stand for a reservation. If the two have only the IP or only the
// ID in common, the provider may have reused that. It surely has if the address is Lost or going away.
func mayRecord(address *v1alpha1.IPAddress, reservation Reservation) bool {
	sameIP, sameID := address.IP() == reservation.IP, providerID(address) == reservation.ID
	if sameIP && (sameID || providerID(address) == "") {
		return true
	}
	return (sameIP || sameID) && address.Status.Phase != v1alpha1.AddressLost && !isGoingAway(address)
}

func reservationOf(address *v1alpha1.IPAddress) Reservation {
	return Reservation{IP: address.IP(), ID: providerID(address), Key: address.Annotations[KeyAnnotation]}
}

// findIntruder returns the oldest of the Services that show an address's IP and have no right to it, or nil.
func findIntruder(address *v1alpha1.IPAddress, showing []corev1.Service, classIsServed bool) *corev1.Service {
	var oldest *corev1.Service
	for i := range showing {
		service := &showing[i]
		if !mayShow(service, address, classIsServed) && (oldest == nil || IsOlder(service, oldest)) {
			oldest = service
		}
	}
	return oldest
}

func mayShow(service *corev1.Service, address *v1alpha1.IPAddress, classIsServed bool) bool {
	switch {
	case AssociatedService(address) == client.ObjectKeyFromObject(service):
		return true
	case address.Status.AssociatedTo == nil && address.Spec.ClaimRef != nil && claimNamedBy(service) == claimOf(address):
		return true // It is about to be associated.
	}
	// Where the driver attaches nothing, the tenant has to pin the IP by hand.
	return !classIsServed && service.Namespace == claimOf(address).Namespace
}

// setTrouble puts an address in Conflict or Lost, with the condition of that name. It reports whether that is a change.
func setTrouble(address *v1alpha1.IPAddress, phase v1alpha1.AddressPhase, problem *Problem) bool {
	// Nobody can have a Pending address, and a twin that left Pending could displace the other (ADDR-6).
	if address.Status.Phase == "" || address.Status.Phase == v1alpha1.AddressPending {
		return false
	}
	warning := problem.warning()
	current := meta.FindStatusCondition(address.Status.Conditions, string(phase))
	if address.Status.Phase == phase && current != nil && current.Message == warning.Note {
		return false
	}
	if phase == v1alpha1.AddressLost {
		meta.RemoveStatusCondition(&address.Status.Conditions, ConditionConflict)
	}
	address.Status.Phase = phase
	meta.SetStatusCondition(&address.Status.Conditions, metav1.Condition{
		Type: string(phase), Status: metav1.ConditionTrue, Reason: warning.Reason, Message: warning.Note, ObservedGeneration: address.Generation,
	})
	return true
}

// clearTrouble hands the phase back to the core, which works out the right one from Pending.
func clearTrouble(address *v1alpha1.IPAddress) {
	address.Status.Phase = v1alpha1.AddressPending
	if address.Spec.ClaimRef != nil && meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionBound) {
		address.Status.Phase = v1alpha1.AddressBound
	}
	meta.RemoveStatusCondition(&address.Status.Conditions, ConditionConflict)
	meta.RemoveStatusCondition(&address.Status.Conditions, ConditionLost)
}
