package binding

import (
	"fmt"
	"slices"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// ClaimFacts is all that the rules need to know about one claim.
type ClaimFacts struct {
	// Claim is nil if there is none of that name.
	Claim *v1alpha1.IPAddressClaim
	// Addresses have a claimRef with the claim's namespace and name, and any UID.
	Addresses []*v1alpha1.IPAddress
	// Named is the object that spec.addressName names, if it exists.
	Named *v1alpha1.IPAddress
	// Twins maps each of the above that duplicates an IP to the address that stands.
	Twins   map[string]string
	Classes Classes
	// NamespaceLabels are those of the claim's namespace.
	NamespaceLabels map[string]string
}

// Refusal is an address that points at a claim which will not have it.
type Refusal struct {
	Address *v1alpha1.IPAddress
	// Why is a clause such as "it is of another class".
	Why string
	// Surplus is set if the claim holds another address of that family.
	Surplus bool
}

// Holdings sorts the addresses that point at a claim. Lists are sorted by name.
type Holdings struct {
	// Held has at most one address a family. Some may still lack the claim's UID.
	Held []*v1alpha1.IPAddress
	// Undecided are pre-bindings that cannot be judged without a class.
	Undecided []*v1alpha1.IPAddress
	Refused   []Refusal
	// Vanished are entries of the claim's status that it no longer holds.
	Vanished []v1alpha1.BoundAddress
	Class    Resolution
	// stalled is set while a bind keeps failing.
	stalled bool
}

// Judge decides what a claim holds. The facts must have a claim.
func Judge(f ClaimFacts) Holdings {
	var h Holdings
	for _, address := range f.contenders() {
		var class Resolution
		if !hasUID(address) && !f.listed(address) {
			class = f.resolveClass(h.Held)
			// Reclaim cannot wait for a class, and its name is enough to compare.
			if class.Name == "" || class.Class == nil && f.Claim.DeletionTimestamp == nil {
				h.Undecided = append(h.Undecided, address)
				continue
			}
		}
		if why := f.objection(address, class.Name, h.Held); why != "" {
			h.Refused = append(h.Refused, Refusal{Address: address, Why: why})
			continue
		}
		h.Held = append(h.Held, address)
	}
	for i, refusal := range h.Refused {
		h.Refused[i].Surplus = ofFamily(h.Held, refusal.Address.Family()) != nil
	}
	slices.SortFunc(h.Held, byName)
	slices.SortFunc(h.Undecided, byName)
	slices.SortFunc(h.Refused, func(a, b Refusal) int { return byName(a.Address, b.Address) })

	for _, entry := range f.Claim.Status.Addresses {
		if !slices.ContainsFunc(h.Held, func(a *v1alpha1.IPAddress) bool { return records(entry, a) }) {
			h.Vanished = append(h.Vanished, entry)
		}
	}
	if len(Unbound(f.Claim, h.Held)) == 0 {
		h.Class = classOfHoldings(f.Claim, h.Held, f.Classes)
	} else {
		h.Class = f.resolveClass(h.Held)
	}
	return h
}

// contenders returns the addresses to judge, the strongest title first.
func (f ClaimFacts) contenders() []*v1alpha1.IPAddress {
	var contenders []*v1alpha1.IPAddress
	for _, address := range f.Addresses {
		protected := slices.Contains(address.Finalizers, v1alpha1.AddressFinalizer) && (hasUID(address) || f.listed(address))
		if PointsAt(address, f.Claim) && (address.DeletionTimestamp == nil || protected) {
			contenders = append(contenders, address)
		}
	}
	slices.SortFunc(contenders, preferring(f.listed, associated, hasUID))
	return contenders
}

func (f ClaimFacts) listed(address *v1alpha1.IPAddress) bool {
	return Lists(f.Claim.Status.Addresses, address)
}

// objection says why the claim will not have an address, or returns "". The
// class is given for a pre-binding that the core has yet to accept.
func (f ClaimFacts) objection(address *v1alpha1.IPAddress, class string, held []*v1alpha1.IPAddress) string {
	if why := f.defect(address); why != "" {
		return why
	}
	if class != "" {
		if why := f.mismatch(address, class); why != "" {
			return why
		}
	}
	family := address.Family()
	if first := ofFamily(held, family); first != nil {
		return fmt.Sprintf("the claim already holds the %s address %s", family, first.Name)
	}
	switch {
	case f.listed(address):
		return ""
	case f.substitutes(address):
		return "the claim asks for " + quote(f.Claim.Spec.AddressName)
	case announcedElsewhere(address, f.Claim):
		return whyAnnounced
	case f.Claim.DeletionTimestamp != nil && (ListsFamily(f.Claim, family) || markedRefused(address)):
		// Or reclaiming the first address would promote the second.
		return "the claim was deleted without having accepted it"
	}
	return ""
}

// defect says why no claim can use an address, or returns "".
func (f ClaimFacts) defect(address *v1alpha1.IPAddress) string {
	if _, err := v1alpha1.ParseIP(address.Spec.Address); err != nil {
		return fmt.Sprintf("its spec.address %s %v", quote(address.Spec.Address), err)
	}
	if first := f.Twins[address.Name]; first != "" {
		return "it records the same IP as " + first
	}
	return ""
}

// mismatch says how an address differs from what the claim asks for, or returns "".
func (f ClaimFacts) mismatch(address *v1alpha1.IPAddress, class string) string {
	if !asksFor(f.Claim, address.Family()) {
		return fmt.Sprintf("it is %s and the claim asks for %s", address.Family(), f.Claim.Spec.Family)
	}
	if class != "" && address.Spec.ClassName != class {
		return fmt.Sprintf("it is of class %s, not %s", quote(address.Spec.ClassName), quote(class))
	}
	return ""
}

func (f ClaimFacts) substitutes(address *v1alpha1.IPAddress) bool {
	name := f.Claim.Spec.AddressName
	return name != "" && address.Name != name && f.awaitsNamed(address.Family())
}

// awaitsNamed reports whether only the named address may serve a family. That
// goes for every family until the named one is known to serve one of them.
func (f ClaimFacts) awaitsNamed(family v1alpha1.Family) bool {
	if f.Claim.Spec.AddressName == "" {
		return false
	}
	return f.Named == nil || !asksFor(f.Claim, f.Named.Family()) || f.Named.Family() == family
}

// ListsFamily reports whether a claim's status has an IP of that family.
func ListsFamily(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family) bool {
	return slices.ContainsFunc(claim.Status.Addresses, func(entry v1alpha1.BoundAddress) bool {
		ip, _ := v1alpha1.ParseIP(entry.Address)
		return v1alpha1.FamilyOf(ip) == family
	})
}

// A tenant reads this, so it does not name the other tenant's workload.
const whyAnnounced = "it is still announced for a workload in another namespace"

func announcedElsewhere(address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) bool {
	return associated(address) && address.Status.AssociatedTo.Namespace != claim.Namespace
}

func asksFor(claim *v1alpha1.IPAddressClaim, family v1alpha1.Family) bool {
	return slices.Contains(claim.Spec.Family.Expand(), family)
}

func ofFamily(addresses []*v1alpha1.IPAddress, family v1alpha1.Family) *v1alpha1.IPAddress {
	for _, address := range addresses {
		if address.Family() == family {
			return address
		}
	}
	return nil
}

// Unbound returns the families that a claim asks for and holds no address of, in any phase.
func Unbound(claim *v1alpha1.IPAddressClaim, held []*v1alpha1.IPAddress) []v1alpha1.Family {
	return slices.DeleteFunc(claim.Spec.Family.Expand(), func(family v1alpha1.Family) bool {
		return ofFamily(held, family) != nil
	})
}

// Listable returns what the claim's next status lists. After a loss that is
// only what it listed before, so that the loss is saved before any replacement.
func (h Holdings) Listable(claim *v1alpha1.IPAddressClaim) []*v1alpha1.IPAddress {
	if len(h.Vanished) == 0 {
		return h.Held
	}
	return slices.DeleteFunc(slices.Clone(h.Held), func(a *v1alpha1.IPAddress) bool {
		return !Lists(claim.Status.Addresses, a)
	})
}

// Stalled returns the holdings to report while a bind keeps failing. Pre-bindings
// that are yet to get the UID do not count. While the bind may still land, nothing
// new does: the claim would end up with a second address beside one that it lists.
func (h Holdings) Stalled(claim *v1alpha1.IPAddressClaim, mayLand bool) Holdings {
	h.stalled = true
	h.Held = slices.DeleteFunc(slices.Clone(h.Held), func(a *v1alpha1.IPAddress) bool {
		return (mayLand || !hasUID(a)) && !Lists(claim.Status.Addresses, a)
	})
	return h
}
