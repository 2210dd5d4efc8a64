package binding

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
)

// PreBindingGrace is how long a new address may point, by name alone, at a
// claim that does not exist. `kubectl apply -f dir/` creates them in any order (ADDR-9).
const PreBindingGrace = 10 * time.Second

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
	switch {
	case address.DeletionTimestamp != nil && protected:
		return f.whileTerminating()
	case address.DeletionTimestamp != nil:
		return AddressStep{}
	case !protected:
		// ADDR-2: the finalizer comes before the first phase.
		return AddressStep{Action: AddFinalizer}
	case inDriverPhase(address) && clockRuns(address):
		// ADDR-11: a driver's change of phase restarts the release delay too.
		return AddressStep{Action: StopClock}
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
	case PointsAt(address, f.Holder.Claim):
		return f.whileClaimed()
	}
	return f.whileOrphaned(now)
}

// whileTerminating keeps a deleted address only while a live claim holds it (ADDR-1).
func (f AddressFacts) whileTerminating() AddressStep {
	claim := f.Holder.Claim
	switch {
	case f.Address.Spec.ClaimRef == nil || inDriverPhase(f.Address):
		return AddressStep{Action: RemoveFinalizer}
	case !PointsAt(f.Address, claim):
		return AddressStep{Action: RemoveFinalizer, Confirm: true}
	case claim.DeletionTimestamp != nil:
		// SAFE-2: by name alone, it may belong to a newer claim than the cached one.
		return AddressStep{Action: RemoveFinalizer, Confirm: !hasUID(f.Address)}
	case !slices.Contains(Judge(f.Holder).Held, f.Address):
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
	return phaseStep(v1alpha1.AddressAvailable, "Free to be claimed.")
}

// whileClaimed follows the claim's judgement of the address (SAFE-6).
func (f AddressFacts) whileClaimed() AddressStep {
	if f.Twin != "" {
		return f.asTwin()
	}
	if f.Holder.Claim.DeletionTimestamp != nil {
		return AddressStep{} // ADDR-7: reclaim decides.
	}
	h := Judge(f.Holder)
	for _, refusal := range h.Refused {
		if refusal.Address == f.Address {
			return f.asRefused(refusal.Objection)
		}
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

// whileOrphaned is the safety net (ADDR-8), which goes by the address's own policy, and then the release delay.
func (f AddressFacts) whileOrphaned(now time.Time) AddressStep {
	address := f.Address
	graceEnds := after(address.CreationTimestamp.Time, PreBindingGrace)
	switch {
	case !hasUID(address) && address.Status.Phase != v1alpha1.AddressReleased && now.Before(graceEnds):
		// ADDR-9: the claim may be about to be created.
		step := phaseStep(v1alpha1.AddressPending, fmt.Sprintf("Pre-bound to claim %s, which does not exist yet.", claimName(address)))
		step.RequeueAt = graceEnds
		return step
	case address.Spec.ReclaimPolicy == v1alpha1.ReclaimDelete:
		return AddressStep{Action: Delete, Confirm: true, Event: events.Normal(v1alpha1.ReasonReclaimed,
			fmt.Sprintf("Claim %s is gone: deleted under the reclaim policy Delete.", claimName(address)))}
	case f.Twin != "":
		return f.asTwin()
	}

	step := phaseStep(v1alpha1.AddressReleased, releasedMessage(address))
	if address.Status.Phase != v1alpha1.AddressReleased {
		step.Confirm = true
		step.Event = events.Normal(v1alpha1.ReasonReclaimed,
			fmt.Sprintf("Claim %s is gone: released under the reclaim policy Retain.", claimName(address)))
	}
	// ADDR-10 to ADDR-12: the claimRef is cleared once the delay has passed, unless the address is exempt.
	since, started := releasedAt(address)
	delay, recycles := releaseDelay(f.Class)
	if !started || !recycles || ExemptFromReleaseDelay(address) {
		return step
	}
	if due := after(since, delay); delay > 0 && now.Before(due) {
		step.RequeueAt = due
		return step
	}
	return AddressStep{Action: Recycle, Confirm: true, Event: events.Normal(v1alpha1.ReasonReleaseDelayElapsed,
		fmt.Sprintf("The release delay of %s has passed: no longer reserved for claim %s.", delay, claimName(address)))}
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
