package binding

import "sdn.cozystack.io/address-controller/api/v1alpha1"

// RejectReason is why the core will not use an address until somebody acts
// (ADDR-3, ADDR-6, CLAIM-4, CLAIM-5). It is a metric label, and the zero value is none.
type RejectReason string

// The reasons, in the order in which they are looked for.
const (
	RejectInvalid   RejectReason = "invalid"
	RejectDuplicate RejectReason = "duplicate"
	RejectSurplus   RejectReason = "surplus"
	RejectRefused   RejectReason = "refused"
)

// RejectReasonOf takes the name of the twin that counts in the address's place, if any,
// and the holdings of the claim that it points at, if any.
func RejectReasonOf(address *v1alpha1.IPAddress, twin string, h Holdings) RejectReason {
	switch {
	case !address.IP().IsValid():
		return RejectInvalid
	case twin != "":
		return RejectDuplicate
	}
	for _, refusal := range h.Refused {
		switch {
		case refusal.Address == address && refusal.Surplus:
			return RejectSurplus
		case refusal.Address == address:
			return RejectRefused
		}
	}
	return ""
}
