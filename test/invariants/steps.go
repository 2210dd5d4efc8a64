package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// clockSlack is how long a write may take from the core's reading the clock to the API server.
const clockSlack = 10 * time.Minute

// step is one change to one object. The state includes it already. In its
// checks, before is nil for a creation and after for a removal.
type step struct {
	*state
	revision int64
	path     string
	byCore   bool
	// at is when the API server got the write, if it was the core's.
	at time.Time

	broken     []string
	secondBind string
}

func (s *step) breaks(invariant int, format string, args ...any) {
	s.broken = append(s.broken, fmt.Sprintf("invariant %d, revision %d, %s: %s", invariant, s.revision, s.path, fmt.Sprintf(format, args...)))
}

func (s *step) claim(before, after *v1alpha1.IPAddressClaim) {
	if after == nil {
		return
	}
	s.noteClaim(before, after)
	if !live(after) && metav1.GetControllerOf(after) != nil {
		s.deletedWithOwner.Insert(after.UID)
	}
	ips := listedBy(after)
	if len(ips) != len(after.Status.Addresses) {
		s.breaks(2, "lists two addresses of one family: %v", after.Status.Addresses)
	}
	if before == nil {
		return
	}
	had := listedBy(before)
	for family, ip := range ips {
		if had[family] != ip && live(after) {
			s.checkExclusive(after, ip)
		}
	}
	if !s.byCore {
		return
	}
	s.checkRestoredClaim(before, after)
	if after.Status.Phase == v1alpha1.ClaimPending && (before.Status.Phase == v1alpha1.ClaimBound || before.Status.Phase == v1alpha1.ClaimLost) {
		s.breaks(6, "went back from %s to Pending", before.Status.Phase)
	}
	for family, old := range had {
		wasUp := before.Status.Phase != v1alpha1.ClaimPending && slices.Contains(after.Spec.Family.Expand(), family)
		if now := ips[family]; now != old && (now != "" || wasUp && after.Status.Phase != v1alpha1.ClaimLost) {
			s.breaks(6, "went from %s to %q in phase %s", old, now, after.Status.Phase)
		}
	}
	s.checkOthersKept(before, after, before.Status.Conditions, after.Status.Conditions)
}

func (s *step) checkExclusive(claim *v1alpha1.IPAddressClaim, ip string) {
	for key, other := range s.claims {
		if other != claim && live(other) && slices.ContainsFunc(other.Status.Addresses, func(e v1alpha1.BoundAddress) bool { return e.Address == ip }) {
			s.breaks(1, "lists %s, and so does %s", ip, key)
		}
	}
}

func (s *step) class(before, after *v1alpha1.IPAddressClass) {
	if after == nil {
		delete(s.retainsOwnedSince, before.Name)
		return
	}
	if after.Spec.OwnedClaimPolicy == v1alpha1.OwnedClaimRetain {
		s.retainsOwnedSince[after.Name] = cmp.Or(s.retainsOwnedSince[after.Name], s.revision)
	} else {
		delete(s.retainsOwnedSince, after.Name)
	}
	if after.Spec.RebindPolicy == v1alpha1.RebindSameNamespace {
		s.everRebinding.Insert(after.Name)
	}
	for name, address := range s.addresses {
		if address.Spec.ClassName == after.Name {
			s.shortestDelay[name] = min(s.shortestDelay[name], s.delayOf(after.Name))
		}
	}
	if s.byCore {
		s.checkOthersKept(before, after, before.Status.Conditions, after.Status.Conditions)
	}
}

func (s *step) address(before, after *v1alpha1.IPAddress) {
	if s.byCore {
		s.checkHolderSpared(before, after)
		s.checkRetained(before, after)
		s.checkRestoredAddress(before, after)
		if after != nil {
			s.checkDriversFields(before, after)
			s.checkWasFree(before, after)
		}
	}
	name := cmp.Or(after, before).Name
	if before == nil || after == nil || !ptr.Equal(before.Spec.ClaimRef, after.Spec.ClaimRef) {
		delete(s.boundByCore, name)
		if s.byCore && after != nil && s.holderOf(after) != nil {
			s.checkFirstOfFamily(after)
			s.boundByCore[name] = s.holderOf(after).Generation
		}
	}
	delete(s.shortestDelay, name)
	if after != nil {
		s.shortestDelay[name] = s.delayOf(after.Spec.ClassName)
	}
}

func deletes(before, after *v1alpha1.IPAddress) bool {
	return before.DeletionTimestamp == nil && (after == nil || after.DeletionTimestamp != nil)
}

func (s *step) checkWasFree(before, after *v1alpha1.IPAddress) {
	if before.Spec.ClaimRef != nil || after.Spec.ClaimRef == nil {
		return
	}
	elsewhere := before.Status.AssociatedTo != nil && before.Status.AssociatedTo.Namespace != after.Spec.ClaimRef.Namespace
	if before.Status.Phase != v1alpha1.AddressAvailable || before.DeletionTimestamp != nil || elsewhere {
		s.breaks(1, "bound, and was not free")
	}
}

func (s *step) checkHolderSpared(before, after *v1alpha1.IPAddress) {
	holder := s.holderOf(before)
	protected := func(a *v1alpha1.IPAddress) bool {
		return a != nil && slices.Contains(a.Finalizers, v1alpha1.AddressFinalizer)
	}
	switch {
	case holder == nil:
	case deletes(before, after):
		s.breaks(3, "deleted under live claim %s", holder.Name)
	case protected(before) && !protected(after) && lists(holder, before) && !driversPhase(before):
		s.breaks(3, "let go under live claim %s", holder.Name)
	case after == nil:
	case uidOf(after) != holder.UID:
		s.breaks(3, "taken from live claim %s", holder.Name)
	case after.Status.Phase == v1alpha1.AddressReleased && before.Status.Phase != v1alpha1.AddressReleased:
		s.breaks(3, "released under live claim %s", holder.Name)
	}
}

func (s *step) checkRetained(before, after *v1alpha1.IPAddress) {
	if deletes(before, after) && before.Spec.ReclaimPolicy == v1alpha1.ReclaimRetain && !hasLeftTheRanges(before) {
		owner := uidOf(before)
		if claim := s.claimOf(before); claim != nil {
			owner = claim.UID
		}
		if !s.deletedWithOwner.Has(owner) {
			s.breaks(4, "deleted under Retain")
		}
		if since := s.retainsOwnedSince[before.Spec.ClassName]; since > 0 && since < s.deletedAt[owner] {
			s.breaks(4, "deleted under Retain, in a class that retains for owned claims")
		}
	}
	if after == nil {
		return
	}
	if started := releasedAt(after); !started.IsZero() && releasedAt(before).IsZero() && s.at.Sub(started) > clockSlack {
		s.breaks(4, "released at %s with a clock that started at %s", s.at, started)
	}
	switch from, to := before.Spec.ClaimRef, after.Spec.ClaimRef; {
	case from == nil:
	case movesToNamesake(from, to):
		s.checkNamesake(before, after)
		s.regainedBy[after.IP().String()] = to.UID
	case to == nil || to.Namespace != from.Namespace || to.Name != from.Name || from.UID != "" && to.UID != from.UID:
		s.checkRecycled(before)
	}
}

// hasLeftTheRanges reports a carved address that nobody has any more, and that its driver has found outside the class's ranges.
func hasLeftTheRanges(address *v1alpha1.IPAddress) bool {
	withheld := meta.FindStatusCondition(address.Status.Conditions, v1alpha1.ConditionWithheld)
	return address.Spec.ClaimRef == nil && address.Status.AssociatedTo == nil &&
		address.Annotations[v1alpha1.CarvedAnnotation] == address.Spec.ClassName && withheld != nil && withheld.Reason == v1alpha1.ReasonOutsideRanges
}

func (s *step) checkRecycled(before *v1alpha1.IPAddress) {
	if since := releasedAt(before); since.IsZero() || held(before) || restored(before) || s.at.Sub(since) < s.shortestDelay[before.Name] {
		s.breaks(4, "recycled early or while held, from phase %s", before.Status.Phase)
	}
}

func (s *step) checkDriversFields(before, after *v1alpha1.IPAddress) {
	if before.Status.Phase != after.Status.Phase && (driversPhase(before) || driversPhase(after)) {
		s.breaks(5, "phase changed from %s to %s", before.Status.Phase, after.Status.Phase)
	}
	if !ptr.Equal(before.Status.AssociatedTo, after.Status.AssociatedTo) {
		s.breaks(5, "associatedTo changed")
	}
	s.checkOthersKept(before, after, before.Status.Conditions, after.Status.Conditions)
}

func (s *step) checkOthersKept(before, after metav1.Object, had, has []metav1.Condition) {
	ours := []string{v1alpha1.ClaimFinalizer, v1alpha1.AddressFinalizer, v1alpha1.ClassFinalizer}
	for _, finalizer := range before.GetFinalizers() {
		if !slices.Contains(ours, finalizer) && !slices.Contains(after.GetFinalizers(), finalizer) {
			s.breaks(5, "finalizer %s dropped", finalizer)
		}
	}
	ourConditions := []string{
		v1alpha1.ConditionBound, v1alpha1.ConditionReady, v1alpha1.ConditionClassResolved, v1alpha1.ConditionIPLost, v1alpha1.ConditionRefusedByClaim,
	}
	for _, condition := range had {
		theirs := !slices.Contains(ourConditions, condition.Type)
		if theirs && !equality.Semantic.DeepEqual(&condition, meta.FindStatusCondition(has, condition.Type)) {
			s.breaks(5, "condition %s overwritten", condition.Type)
		}
	}
}

// checkFirstOfFamily looks at what the claim lists and at the core's own binds. A
// driver's may be applied at the same moment, and no check on one object can rule that out.
func (s *step) checkFirstOfFamily(bound *v1alpha1.IPAddress) {
	holder := s.holderOf(bound)
	for name, first := range s.addresses {
		generation, byCore := s.boundByCore[name]
		if first == bound || s.holderOf(first) != holder || first.Family() != bound.Family() {
			continue
		}
		// Until it is listed, the claim can have come to refuse the first one.
		refusable := !byCore || generation != holder.Generation || holder.Spec.AddressName != "" || first.Status.AssociatedTo != nil ||
			bound.Status.AssociatedTo != nil ||
			first.Status.Phase == v1alpha1.AddressPending || s.hasTwin(first) || s.isAwaitedByOther(first, holder)
		if first.DeletionTimestamp == nil && (lists(holder, first) || !refusable) {
			s.secondBind = fmt.Sprintf("bound to %s, which had %s already", holder.Name, name)
		}
	}
}
