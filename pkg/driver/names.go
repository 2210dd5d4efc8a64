package driver

// KeyAnnotation has the Request's key on an address whose reservation the driver made. The library
// releases no other reservation: it leaves one that an admin brought along with the provider.
const KeyAnnotation = "ipaddress.local.sdn.cozystack.io/reservation-key"

// Conditions that an address has while it is in the phase of that name.
const (
	ConditionConflict = "Conflict"
	ConditionLost     = "Lost"
)

// Reasons of a class's condition Accepted.
const (
	ReasonAccepted          = "Accepted"
	ReasonInvalidParameters = "InvalidParameters"
	ReasonDriverError       = "DriverError"
)

// ReasonProvisioningFailed is the reason of events on claims.
const ReasonProvisioningFailed = "ProvisioningFailed"

// Reasons of events on Services.
const (
	ReasonAttached     = "Attached"
	ReasonDetached     = "Detached"
	ReasonAttachFailed = "AttachFailed"
	ReasonClaimInUse   = "ClaimInUse"
)

// Reasons of events on addresses.
const (
	ReasonConflict         = "Conflict"
	ReasonConflictCleared  = "ConflictCleared"
	ReasonReservationLost  = "ReservationLost"
	ReasonReservationFound = "ReservationFound"
	ReasonReleaseFailed    = "ReleaseFailed"
)
