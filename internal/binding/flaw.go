package binding

import "sdn.cozystack.io/address-controller/api/v1alpha1"

// Flaw is why the core will not use an address until somebody acts. The zero value is none.
type Flaw string

// The flaws, in the order in which they are looked for.
const (
	FlawInvalid   Flaw = "invalid"
	FlawDuplicate Flaw = "duplicate"
	FlawSurplus   Flaw = "surplus"
	FlawRefused   Flaw = "refused"
)

// FlawOf takes the name of the twin that stands in the address's place, if any,
// and the holdings of the claim that it points at, if any.
func FlawOf(address *v1alpha1.IPAddress, twin string, h Holdings) Flaw {
	switch {
	case !address.IP().IsValid():
		return FlawInvalid
	case twin != "":
		return FlawDuplicate
	}
	for _, refusal := range h.Refused {
		switch {
		case refusal.Address == address && refusal.Surplus:
			return FlawSurplus
		case refusal.Address == address:
			return FlawRefused
		}
	}
	return ""
}
