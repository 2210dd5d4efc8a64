package binding

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// lossPrefix opens the sentence that names a claim's former IPs.
const lossPrefix = "Lost IP "

// ClaimReport is a claim's next status, and the events that mark the change.
type ClaimReport struct {
	Status v1alpha1.IPAddressClaimStatus
	Events []ClaimEvent
}

// ClaimEvent is an event on a claim, about one of its addresses or none.
type ClaimEvent struct {
	Event
	About *v1alpha1.IPAddress
}

// Report works out the status of a live claim.
func Report(f ClaimFacts, h Holdings, now time.Time) ClaimReport {
	claim, held := f.Claim, h.Listable(f.Claim)
	report := ClaimReport{Status: *claim.Status.DeepCopy()}
	status := &report.Status

	status.Addresses = nil
	for _, address := range held {
		status.Addresses = append(status.Addresses, Entry(address))
	}
	var reason string
	status.Phase, reason = claimPhase(claim, held)

	if h.Class.Class != nil {
		status.ClassName = h.Class.Name
	}
	if h.Class.Reason != "" {
		meta.SetStatusCondition(&status.Conditions,
			condition(claim, v1alpha1.ConditionClassResolved, h.Class.Class != nil, h.Class.Reason, h.Class.Message, now))
	}

	before := messageOf(claim.Status.Conditions, v1alpha1.ConditionBound)
	var sentences []string
	for _, remark := range f.explain(h, status.Phase, before) {
		sentences = append(sentences, remark.Note)
		if remark.Reason != "" && !strings.Contains(before, remark.Note) {
			report.Events = append(report.Events, remark)
		}
	}
	meta.SetStatusCondition(&status.Conditions,
		condition(claim, v1alpha1.ConditionBound, status.Phase == v1alpha1.ClaimBound, reason, strings.Join(sentences, " "), now))
	return report
}

func claimPhase(claim *v1alpha1.IPAddressClaim, held []*v1alpha1.IPAddress) (phase v1alpha1.ClaimPhase, reason string) {
	usable := slices.DeleteFunc(slices.Clone(held), func(a *v1alpha1.IPAddress) bool {
		return a.Status.Phase == v1alpha1.AddressLost
	})
	switch {
	case len(Unbound(claim, usable)) == 0:
		return v1alpha1.ClaimBound, v1alpha1.ReasonBound
	case claim.Status.Phase == v1alpha1.ClaimBound || claim.Status.Phase == v1alpha1.ClaimLost:
		return v1alpha1.ClaimLost, v1alpha1.ReasonAddressLost
	}
	return v1alpha1.ClaimPending, v1alpha1.ReasonWaitingForProvisioning
}

// remarks are the sentences of the Bound condition. One that has a reason is
// also an event when it first appears.
type remarks []ClaimEvent

func (r *remarks) say(format string, args ...any) {
	*r = append(*r, ClaimEvent{Event: Event{Note: fmt.Sprintf(format, args...)}})
}

func (r *remarks) warn(reason string, about *v1alpha1.IPAddress, format string, args ...any) {
	*r = append(*r, ClaimEvent{Event: Warning(reason, fmt.Sprintf(format, args...)), About: about})
}

func (f ClaimFacts) explain(h Holdings, phase v1alpha1.ClaimPhase, before string) remarks {
	var r remarks
	r.loss(h, phase, before)
	held := h.Listable(f.Claim)
	for _, address := range held {
		r.holding(f, address)
	}
	r.waiting(f, h, Unbound(f.Claim, held))
	for _, refusal := range h.Refused[:min(len(h.Refused), maxNamed)] {
		r.warn(v1alpha1.ReasonPreBindingRefused, refusal.Address, "Refused %s: %s.", refusal.Address.Name, refusal.Why)
	}
	if more := len(h.Refused) - maxNamed; more > 0 {
		r.say("Refused %d more.", more)
	}
	if len(h.Undecided) > 0 {
		var names []string
		for _, address := range h.Undecided {
			names = append(names, address.Name)
		}
		r.say("Pre-bound, and undecided until the claim has a class: %s.", nameSome(names))
	}
	return r
}

func (r *remarks) loss(h Holdings, phase v1alpha1.ClaimPhase, before string) {
	if len(h.Vanished) > 0 {
		var ips []string
		for _, entry := range h.Vanished {
			ips = append(ips, Shorten(entry.Address, maxQuoted))
		}
		r.warn(v1alpha1.ReasonAddressLost, nil, lossPrefix+"%s: remove it from DNS and allowlists.", nameSome(ips))
		return
	}
	// Events expire, and nothing else remembers the old IP while the claim waits.
	if phase != v1alpha1.ClaimBound && strings.HasPrefix(before, lossPrefix) {
		sentence, _, _ := strings.Cut(before, ". ")
		r.say("%s.", strings.TrimSuffix(sentence, "."))
	}
}

func (r *remarks) holding(f ClaimFacts, address *v1alpha1.IPAddress) {
	switch address.Status.Phase {
	case v1alpha1.AddressLost:
		r.warn(v1alpha1.ReasonAddressLost, address,
			"The driver reports %s as Lost: waiting for it to come back, or for an admin to delete %s.", address.IP(), address.Name)
	case v1alpha1.AddressConflict:
		r.say("Holds %s, but the driver reports that something else uses it.", address.IP())
	default:
		r.say("Holds %s.", address.IP())
	}
	why := f.mismatch(address, f.Claim.Spec.ClassName)
	if why == "" && f.substitutes(address) {
		why = "the claim asks for " + quote(f.Claim.Spec.AddressName)
	}
	if why != "" {
		r.say("%s does not match the spec (%s), and stays bound until the claim is deleted.", address.Name, why)
	}
}

func (r *remarks) waiting(f ClaimFacts, h Holdings, unbound []v1alpha1.Family) {
	var named, pooled []string
	for _, family := range unbound {
		if f.awaitsNamed(family) {
			named = append(named, string(family))
		} else {
			pooled = append(pooled, string(family))
		}
	}
	switch {
	case len(unbound) == 0:
		return
	case h.Class.Class == nil && h.Class.Reason != "":
		r.say("No %s address yet.", strings.Join(slices.Concat(named, pooled), " or "))
		r.warn(h.Class.Reason, nil, "%s", h.Class.Message)
		return
	case len(h.Vanished) > 0:
		return // The next pass looks for a replacement, and says how that went.
	case h.stalled:
		r.say("No %s address yet: the API server does not take the write that binds one, which is being tried again.",
			strings.Join(slices.Concat(named, pooled), " or "))
		return
	}
	if len(pooled) > 0 {
		r.say("Waiting for an %s address: class %s has none available, and driver %s has not provided one.",
			strings.Join(pooled, " and an "), h.Class.Name, quote(h.Class.Class.Spec.Provisioner))
	}
	if len(named) == 0 {
		return
	}
	r.say("No %s address yet (class %s, driver %s).", strings.Join(named, " or "), h.Class.Name, quote(h.Class.Class.Spec.Provisioner))
	if why := f.whyNotNamed(h); why != "" {
		r.warn(v1alpha1.ReasonAddressUnusable, f.Named, "Cannot bind %s: %s.", quote(f.Claim.Spec.AddressName), why)
	} else {
		r.say("Another claim is binding %s.", f.Named.Name)
	}
}

func condition(of metav1.Object, kind string, holds bool, reason, message string, now time.Time) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message,
		ObservedGeneration: of.GetGeneration(), LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	}
}

func messageOf(conditions []metav1.Condition, kind string) string {
	if found := meta.FindStatusCondition(conditions, kind); found != nil {
		return found.Message
	}
	return ""
}
