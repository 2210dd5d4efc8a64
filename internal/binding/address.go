package binding

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// PreBindingGrace is how long a new address may point, by name alone, at a
// claim that does not exist. `kubectl apply -f dir/` creates them in any order.
const PreBindingGrace = 10 * time.Second

// AddressFacts is all that the rules need to know about one address.
type AddressFacts struct {
	// Address is nil if there is none of that name.
	Address *v1alpha1.IPAddress
	// Twin names the address that stands in this one's place, if any.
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
	Leave AddressAction = iota
	Protect
	Unprotect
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
	Event   Event
	// Confirm is set when the step cannot be undone and rests on what a cache says
	// of the claim or class. Read those live, and decide again.
	Confirm bool
	// WakeAt is a deadline at which the answer changes, if there is one.
	WakeAt time.Time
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
		return AddressStep{Action: Protect}
	case inDriverPhase(address) && clockRuns(address):
		return AddressStep{Action: StopClock}
	case inDriverPhase(address):
		return AddressStep{}
	case invalid != nil:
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

func (f AddressFacts) whileTerminating() AddressStep {
	claim := f.Holder.Claim
	switch {
	case f.Address.Spec.ClaimRef == nil || inDriverPhase(f.Address):
		return AddressStep{Action: Unprotect}
	case !PointsAt(f.Address, claim):
		return AddressStep{Action: Unprotect, Confirm: true}
	case claim.DeletionTimestamp != nil:
		// By name alone, it may belong to a newer claim than the cached one.
		return AddressStep{Action: Unprotect, Confirm: !hasUID(f.Address)}
	case !slices.Contains(Judge(f.Holder).Held, f.Address):
		return AddressStep{Action: Unprotect, Confirm: true}
	}
	return f.warn(v1alpha1.AddressBound, v1alpha1.ReasonDeletionBlocked,
		boundMessage(f.Address)+" Deletion waits until that claim is deleted.")
}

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

func (f AddressFacts) whileClaimed() AddressStep {
	if f.Twin != "" {
		return f.asTwin()
	}
	if f.Holder.Claim.DeletionTimestamp != nil {
		return AddressStep{} // Reclaim makes the next move.
	}
	h := Judge(f.Holder)
	for _, refusal := range h.Refused {
		if refusal.Address != f.Address {
			continue
		}
		reason := v1alpha1.ReasonPreBindingRefused
		if refusal.Why == whyAnnounced {
			reason = v1alpha1.ReasonStillAssociated
		}
		return f.warn(v1alpha1.AddressPending, reason, fmt.Sprintf("%s%s: %s.", refusedPrefix, claimName(f.Address), refusal.Why))
	}
	switch {
	case slices.Contains(h.Undecided, f.Address):
		return phaseStep(v1alpha1.AddressPending,
			fmt.Sprintf("Pre-bound to claim %s, which has no class to judge it by yet.", claimName(f.Address)))
	case hasUID(f.Address) && f.Holder.listed(f.Address):
		return phaseStep(v1alpha1.AddressBound, boundMessage(f.Address))
	}
	return AddressStep{} // The claim is about to list it.
}

// whileOrphaned is the safety net, and then the release delay.
func (f AddressFacts) whileOrphaned(now time.Time) AddressStep {
	address := f.Address
	graceEnds := after(address.CreationTimestamp.Time, PreBindingGrace)
	switch {
	case !hasUID(address) && address.Status.Phase != v1alpha1.AddressReleased && now.Before(graceEnds):
		step := phaseStep(v1alpha1.AddressPending, fmt.Sprintf("Pre-bound to claim %s, which does not exist yet.", claimName(address)))
		step.WakeAt = graceEnds
		return step
	case address.Spec.ReclaimPolicy == v1alpha1.ReclaimDelete:
		return AddressStep{Action: Delete, Confirm: true, Event: Normal(v1alpha1.ReasonReclaimed,
			fmt.Sprintf("Claim %s is gone: deleted under the reclaim policy Delete.", claimName(address)))}
	case f.Twin != "":
		return f.asTwin()
	}

	step := phaseStep(v1alpha1.AddressReleased, releasedMessage(address))
	if address.Status.Phase != v1alpha1.AddressReleased {
		step.Confirm = true
		step.Event = Normal(v1alpha1.ReasonReclaimed,
			fmt.Sprintf("Claim %s is gone: released under the reclaim policy Retain.", claimName(address)))
	}
	since, started := releasedAt(address)
	delay, recycles := releaseDelay(f.Class)
	if !started || !recycles || OnHold(address) {
		return step
	}
	if due := after(since, delay); delay > 0 && now.Before(due) {
		step.WakeAt = due
		return step
	}
	return AddressStep{Action: Recycle, Confirm: true, Event: Normal(v1alpha1.ReasonReleaseDelayElapsed,
		fmt.Sprintf("The release delay of %s has passed: no longer reserved for claim %s.", delay, claimName(address)))}
}

func (f AddressFacts) asTwin() AddressStep {
	return f.warn(v1alpha1.AddressPending, v1alpha1.ReasonDuplicateAddress,
		fmt.Sprintf("%s already records %s. Delete one of the two.", f.Twin, f.Address.IP()))
}

func phaseStep(phase v1alpha1.AddressPhase, message string) AddressStep {
	return AddressStep{Action: SetPhase, Phase: phase, Message: message}
}

// warn sets a phase, with a Warning unless the address already says the same.
func (f AddressFacts) warn(phase v1alpha1.AddressPhase, reason, message string) AddressStep {
	step := phaseStep(phase, message)
	if messageOf(f.Address.Status.Conditions, v1alpha1.ConditionBound) != message {
		step.Event = Warning(reason, message)
	}
	return step
}

// OnHold takes any value but false as a hold: a misspelt "true" must not give an IP away.
func OnHold(address *v1alpha1.IPAddress) bool {
	value, set := address.Annotations[v1alpha1.HeldAnnotation]
	return set && !saysFalse(value)
}

func saysFalse(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "false") }

func workload(to *v1alpha1.AssociationReference) string {
	return quote(to.Kind + " " + to.Namespace + "/" + to.Name)
}

// BoundWhileAssociated marks a claim's taking an address that is still announced.
func BoundWhileAssociated(address *v1alpha1.IPAddress) Event {
	if !associated(address) {
		return Event{}
	}
	return Normal(v1alpha1.ReasonBoundWhileAssociated, fmt.Sprintf(
		"Bound to claim %s while still announced for %s, in the same namespace.", claimName(address), workload(address.Status.AssociatedTo)))
}
