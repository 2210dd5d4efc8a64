package binding

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
)

// AddressFacts is all that the rules need to know about one address.
type AddressFacts struct {
	// Address is nil if there is none of that name.
	Address *v1alpha1.IPAddress
	// Twin names the address that counts in this one's place, if any.
	Twin string
	// Class is the address's class, if it exists.
	Class *v1alpha1.IPAddressClass
	// Holder describes the claim that claimRef names.
	Holder ClaimFacts
}

// AddressAction is one write to an address.
type AddressAction int

// The things that the core does to an address.
const (
	NoAction AddressAction = iota
	AddFinalizer
	RemoveFinalizer
	SetRecord
	SetPhase
	Delete
	Recycle
	StopClock
)

// AddressStep is the next thing to do to an address.
type AddressStep struct {
	Action AddressAction
	// Phase and Message are for SetPhase, which may turn out to change nothing.
	Phase   v1alpha1.AddressPhase
	Message string
	// RefusedReason is the reason of the RefusedByClaim condition. Without one, SetPhase removes that condition.
	RefusedReason string
	// Record is for AddFinalizer and SetRecord.
	Record string
	// Event is to be recorded once the step is saved.
	Event events.Event
	// Confirm is set when the step cannot be undone and rests on what a cache says
	// of the claim or class. Read those live, and decide again (SAFE-2).
	Confirm bool
	// RequeueAt is a deadline at which the answer changes, if there is one.
	RequeueAt time.Time
}

// NextStep decides what to do to an address. The facts must have one.
func NextStep(f AddressFacts, now time.Time) AddressStep {
	address := f.Address
	protected := slices.Contains(address.Finalizers, v1alpha1.AddressFinalizer)
	_, invalid := v1alpha1.ParseIP(address.Spec.Address)
	var h Holdings
	if f.Holder.Claim != nil {
		f.Holder.Now = now
		h = Judge(f.Holder)
	}
	orphaned := address.Spec.ClaimRef != nil && !PointsAt(address, f.Holder.Claim)
	switch record := f.currentRecord(h); {
	case address.DeletionTimestamp != nil && protected:
		return f.whileTerminating(h)
	case address.DeletionTimestamp != nil:
		return AddressStep{}
	case !protected:
		// ADDR-2, RESTORE-1: the finalizer and the record come before the first phase.
		return AddressStep{Action: AddFinalizer, Record: record}
	case record != address.Annotations[v1alpha1.RestoreRecordAnnotation]:
		// RESTORE-1: a backup has no status, so the record changes first.
		return AddressStep{Action: SetRecord, Record: record}
	case inDriverPhase(address) && clockRuns(address):
		// ADDR-11: a driver's change of phase restarts the release delay too.
		return AddressStep{Action: StopClock}
	case inDriverPhase(address) && orphaned:
		return f.whileOrphanedInDriverPhase(h, now)
	case inDriverPhase(address):
		// ADDR-4: Conflict and Lost are the driver's.
		return AddressStep{}
	case invalid != nil:
		// ADDR-3: an invalid address stays Pending.
		return f.warn(v1alpha1.AddressPending, v1alpha1.ReasonInvalidAddress, fmt.Sprintf(
			"spec.address %s %v. Delete this object, and create one with a single IP such as 203.0.113.7 or 2001:db8::7.",
			quote(address.Spec.Address), invalid))
	case address.Spec.ClaimRef == nil:
		return f.whileUnclaimed()
	case orphaned:
		return f.whileOrphaned(h, now)
	}
	return f.whileClaimed(h)
}

// whileTerminating keeps a deleted address only while a live claim holds it (ADDR-1).
func (f AddressFacts) whileTerminating(h Holdings) AddressStep {
	claim := f.Holder.Claim
	switch {
	case f.Address.Spec.ClaimRef == nil || inDriverPhase(f.Address):
		return AddressStep{Action: RemoveFinalizer}
	case !PointsAt(f.Address, claim):
		return AddressStep{Action: RemoveFinalizer, Confirm: true}
	case claim.DeletionTimestamp != nil:
		// SAFE-2: by name alone, it may belong to a newer claim than the cached one.
		return AddressStep{Action: RemoveFinalizer, Confirm: !hasUID(f.Address)}
	case !slices.Contains(h.Held, f.Address):
		return AddressStep{Action: RemoveFinalizer, Confirm: true}
	}
	return f.warn(v1alpha1.AddressBound, v1alpha1.ReasonDeletionBlocked,
		boundMessage(f.Address)+" Deletion waits until that claim is deleted.")
}

// whileUnclaimed makes an address Available (ADDR-5), with a Warning if it is still announced (CLAIM-15).
func (f AddressFacts) whileUnclaimed() AddressStep {
	if f.Twin != "" {
		return f.asTwin()
	}
	if to := f.Address.Status.AssociatedTo; to != nil {
		return f.warn(v1alpha1.AddressAvailable, v1alpha1.ReasonStillAssociated, fmt.Sprintf(
			"Still announced for %s. Until the driver clears status.associatedTo, only a claim in that namespace "+
				"can have it, by naming it or by a pre-binding.", workload(to)))
	}
	// ADDR-14: an IP that has left the ranges leaves the class, now that nobody has it.
	withheld := meta.FindStatusCondition(f.Address.Status.Conditions, v1alpha1.ConditionWithheld)
	if isWithheld(f.Address) && withheld.Reason == v1alpha1.ReasonOutsideRanges && f.Address.IsCarved() {
		return AddressStep{Action: Delete, Event: events.Normal(v1alpha1.ReasonOutsideRanges,
			fmt.Sprintf("Deleted, since it has no claim and the ranges of class %s no longer have its IP.", f.Address.Spec.ClassName))}
	}
	return phaseStep(v1alpha1.AddressAvailable, "Free to be claimed.")
}

// isWithheld reports an address that its driver keeps from new claims (ADDR-13).
func isWithheld(address *v1alpha1.IPAddress) bool {
	return meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionWithheld)
}

// whileClaimed follows the claim's judgement of the address (SAFE-6).
func (f AddressFacts) whileClaimed(h Holdings) AddressStep {
	if f.Twin != "" {
		return f.asTwin()
	}
	if f.Holder.Claim.DeletionTimestamp != nil {
		return AddressStep{} // ADDR-7: reclaim decides.
	}
	if refusal := h.refusalOf(f.Address); refusal.Cause != NoObjection {
		return f.asRefused(refusal)
	}
	switch {
	case slices.Contains(h.Undecided, f.Address):
		// CLAIM-5: it is undecided.
		return phaseStep(v1alpha1.AddressPending,
			fmt.Sprintf("Pre-bound to claim %s, which has no class to judge it by yet.", claimName(f.Address)))
	case hasUID(f.Address) && f.Holder.listed(f.Address):
		// ADDR-7: it is Bound once its claim lists it.
		return phaseStep(v1alpha1.AddressBound, boundMessage(f.Address))
	}
	return AddressStep{} // The claim is about to list it.
}

// asRefused keeps a refused address Pending, and marks it so that reclaim leaves it alone (CLAIM-5, RECLAIM-4).
func (f AddressFacts) asRefused(objection Objection) AddressStep {
	reason := v1alpha1.ReasonPreBindingRefused
	if objection.Cause == CauseAnnouncedElsewhere {
		reason = v1alpha1.ReasonStillAssociated // CLAIM-15
	}
	step := f.warn(v1alpha1.AddressPending, reason, fmt.Sprintf("Refused by claim %s: %s.", claimName(f.Address), objection.Why))
	step.RefusedReason = reason
	return step
}

// asTwin keeps a twin that does not count Pending (ADDR-6).
func (f AddressFacts) asTwin() AddressStep {
	return f.warn(v1alpha1.AddressPending, v1alpha1.ReasonDuplicateAddress,
		fmt.Sprintf("%s already records %s. Delete one of the two.", f.Twin, f.Address.IP()))
}

func phaseStep(phase v1alpha1.AddressPhase, message string) AddressStep {
	return AddressStep{Action: SetPhase, Phase: phase, Message: message}
}

// warn sets a phase, with a Warning unless the address already says the same (SAFE-7).
func (f AddressFacts) warn(phase v1alpha1.AddressPhase, reason, message string) AddressStep {
	step := phaseStep(phase, message)
	if boundMessageChanges(f.Address.Status.Conditions, message) {
		step.Event = events.Warning(reason, message)
	}
	return step
}

// ExemptFromReleaseDelay reads the held annotation (ADDR-12). Any value but false
// exempts: a misspelt "true" must not give an IP away.
func ExemptFromReleaseDelay(address *v1alpha1.IPAddress) bool {
	value, set := address.Annotations[v1alpha1.HeldAnnotation]
	return set && !saysFalse(value)
}

func saysFalse(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "false") }

func workload(to *v1alpha1.AssociationReference) string {
	return quote(to.Kind + " " + to.Namespace + "/" + to.Name)
}

// BoundWhileAssociated returns the event for the bind of an address that is still announced (CLAIM-15).
func BoundWhileAssociated(address *v1alpha1.IPAddress) events.Event {
	if !associated(address) {
		return events.Event{}
	}
	return events.Normal(v1alpha1.ReasonBoundWhileAssociated, fmt.Sprintf(
		"Bound to claim %s while still announced for %s, in the same namespace.", claimName(address), workload(address.Status.AssociatedTo)))
}
