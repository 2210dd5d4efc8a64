package binding

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// SetAddressStatus carries out a SetPhase step. It leaves an address in Conflict or Lost as it is (ADDR-4).
func SetAddressStatus(address *v1alpha1.IPAddress, step AddressStep, now time.Time) {
	if inDriverPhase(address) {
		return
	}
	setPhaseAndBound(address, step.Phase, step.Message, now)
	if step.RefusedReason == "" {
		removeCondition(&address.Status.Conditions, v1alpha1.ConditionRefusedByClaim)
		return
	}
	meta.SetStatusCondition(&address.Status.Conditions,
		condition(address, v1alpha1.ConditionRefusedByClaim, true, step.RefusedReason, step.Message, now))
}

// SetAddressPhase is SetAddressStatus for an address that is not refused.
func SetAddressPhase(address *v1alpha1.IPAddress, phase v1alpha1.AddressPhase, message string, now time.Time) {
	SetAddressStatus(address, phaseStep(phase, message), now)
}

func setPhaseAndBound(address *v1alpha1.IPAddress, phase v1alpha1.AddressPhase, message string, now time.Time) {
	next := condition(address, v1alpha1.ConditionBound, phase == v1alpha1.AddressBound, string(phase), message, now)
	current := meta.FindStatusCondition(address.Status.Conditions, v1alpha1.ConditionBound)
	if current == nil {
		address.Status.Conditions = append(address.Status.Conditions, next)
	} else {
		// ADDR-11: meta.SetStatusCondition would keep the time from Available to Released,
		// since both are False, and the release delay would be skipped.
		if address.Status.Phase == phase && current.Reason == next.Reason {
			next.LastTransitionTime = current.LastTransitionTime
		}
		*current = next
	}
	address.Status.Phase = phase
}

// SetBound marks an address that has a claimRef as Bound (ADDR-7).
func SetBound(address *v1alpha1.IPAddress, now time.Time) {
	SetAddressPhase(address, v1alpha1.AddressBound, boundMessage(address), now)
}

// SetReleased marks an address that has a claimRef as Released (RECLAIM-1).
func SetReleased(address *v1alpha1.IPAddress, now time.Time) {
	SetAddressPhase(address, v1alpha1.AddressReleased, releasedMessage(address), now)
}

// StopReleaseClock keeps the release time of an address in Conflict or Lost from
// counting when the driver sets it back to Released (ADDR-11). The phase stays.
func StopReleaseClock(address *v1alpha1.IPAddress, now time.Time) {
	*meta.FindStatusCondition(address.Status.Conditions, v1alpha1.ConditionBound) = condition(address, v1alpha1.ConditionBound, false,
		string(v1alpha1.AddressPending), "The driver has reported trouble. A release delay starts again when that is over.", now)
}

// CancelBind makes a change of no consequence, which the address's next reconcile undoes (SAFE-4).
func CancelBind(address *v1alpha1.IPAddress, now time.Time) {
	SetAddressPhase(address, cmp.Or(address.Status.Phase, v1alpha1.AddressPending), "A bind that got no answer was cancelled.", now)
}

func boundMessage(address *v1alpha1.IPAddress) string {
	return fmt.Sprintf("Held by claim %s.", claimName(address))
}

func releasedMessage(address *v1alpha1.IPAddress) string {
	if !hasUID(address) {
		return fmt.Sprintf("Pre-bound to claim %s, which does not exist. It binds when that claim is created.", claimName(address))
	}
	return fmt.Sprintf("Claim %s was deleted. The IP stays reserved until spec.claimRef is cleared.", claimName(address))
}

func claimName(address *v1alpha1.IPAddress) string {
	key, _ := ClaimKey(address)
	return key.String()
}

// markedRefused reports whether the address was refused when its status was last written (RECLAIM-4).
func markedRefused(address *v1alpha1.IPAddress) bool {
	return migratedCondition(address.Status.Conditions, v1alpha1.ConditionRefusedByClaim) != nil
}

func clockRuns(address *v1alpha1.IPAddress) bool {
	bound := meta.FindStatusCondition(address.Status.Conditions, v1alpha1.ConditionBound)
	return bound != nil && bound.Reason == string(v1alpha1.AddressReleased)
}

// releasedAt returns when the release clock started, if it has (ADDR-11).
func releasedAt(address *v1alpha1.IPAddress) (time.Time, bool) {
	if address.Status.Phase != v1alpha1.AddressReleased || !clockRuns(address) {
		return time.Time{}, false
	}
	return meta.FindStatusCondition(address.Status.Conditions, v1alpha1.ConditionBound).LastTransitionTime.Time, true
}

// after returns the first moment at which a delay has surely passed since a
// stored time, which has lost its fraction of a second (ADDR-11).
func after(stored time.Time, delay time.Duration) time.Time {
	return stored.Add(time.Second).Add(delay)
}
