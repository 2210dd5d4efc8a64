package v1alpha1

// LeaseName is the core's lease. Other implementations of this API share it, so
// that two in one namespace never work at once.
const LeaseName = "a4cfeeab.sdn.cozystack.io"

// Annotations.
const (
	// DefaultClassAnnotation, set to "true" on a class, makes it serve claims that name no class.
	DefaultClassAnnotation = "ipaddressclass.local.sdn.cozystack.io/is-default-class"
	// AutoClaimClassAnnotation, set to "true" on a class, makes it serve Services that name no claim.
	AutoClaimClassAnnotation = "ipaddressclass.local.sdn.cozystack.io/is-auto-claim-class"
	// HeldAnnotation, set to "true" on an address, exempts it from the release delay.
	HeldAnnotation = "ipaddress.local.sdn.cozystack.io/held"
	// CarvedAnnotation is on an address that a driver took from a class's ranges, and has that class's name.
	// An address without it is an admin's choice, and stays in the class whatever becomes of the ranges.
	CarvedAnnotation = "ipaddress.local.sdn.cozystack.io/carved-from"
	// AllowInUseAnnotation, set to "true" on an address, says that its IP is meant to be a Node's, or in a Service's externalIPs.
	AllowInUseAnnotation = "ipaddress.local.sdn.cozystack.io/allow-in-use"
	// TakeFromAnnotation, set on a Bound address to its claim's NAMESPACE/NAME, has the admission
	// policy allow its deletion or a change of its claimRef.
	TakeFromAnnotation = "ipaddress.local.sdn.cozystack.io/take-from"
	// OwnerSettledAnnotation on a claim, with the claim's own UID as its value, keeps
	// kubectl ipaddr relink from giving it the owner that it had in a backup.
	OwnerSettledAnnotation = "ipaddressclaim.local.sdn.cozystack.io/owner-settled"
	// RestoreRecordAnnotation is the core's note on a claim or an address of what a restore from a backup
	// would erase. On a claim it holds a ClaimRecord. Removing it from a restored claim ends that claim's wait.
	RestoreRecordAnnotation = "local.sdn.cozystack.io/restore-record"
	// ProvisionerAnnotation is the core's stamp on a claim. It names the driver that serves the claim.
	ProvisionerAnnotation = "local.sdn.cozystack.io/provisioner"
	// ServiceClaimAnnotation names the claim, in the Service's namespace, whose IP the Service uses.
	ServiceClaimAnnotation = "local.sdn.cozystack.io/ip-address-claim"
	// ServiceClassAnnotation names the class of a Service's auto-claim.
	ServiceClassAnnotation = "local.sdn.cozystack.io/ip-address-class"
	// ServiceAutoClaimAnnotation, set to "false" on a Service, opts it out of auto-claim.
	ServiceAutoClaimAnnotation = "local.sdn.cozystack.io/auto-claim"
	// ServiceAutoClaimedAnnotation repeats the ServiceClaimAnnotation where the core wrote that.
	ServiceAutoClaimedAnnotation = "local.sdn.cozystack.io/auto-claimed"
)

// The core's finalizers.
const (
	ClaimFinalizer   = "local.sdn.cozystack.io/claim-protection"
	AddressFinalizer = "local.sdn.cozystack.io/address-protection"
	ClassFinalizer   = "local.sdn.cozystack.io/class-protection"
)

// Field selectors for addresses.
const (
	AddressClassField          = "spec.className"
	AddressClaimNamespaceField = "spec.claimRef.namespace"
	AddressClaimNameField      = "spec.claimRef.name"
	AddressPhaseField          = "status.phase"
)

// Condition types.
const (
	// ConditionBound is on claims and addresses. On an address its reason is a phase.
	ConditionBound = "Bound"
	// ConditionReady is for tools that wait, such as Flux and Helm. On a claim it repeats Bound,
	// and on a class, where it is the driver's, it repeats Accepted.
	ConditionReady = "Ready"
	// ConditionClassResolved is on claims.
	ConditionClassResolved = "ClassResolved"
	// ConditionIPLost is on a claim whose address has vanished, until the claim is Bound. Its message names the old IP.
	ConditionIPLost = "IPLost"
	// ConditionRefusedByClaim is on an address while the claim that it points at refuses it.
	// Its reason is PreBindingRefused or StillAssociated.
	ConditionRefusedByClaim = "RefusedByClaim"
	// ConditionWithheld is the driver's, on an address that no new claim may get. A claim that has the address keeps it.
	ConditionWithheld = "Withheld"
	// ConditionClash is the driver's, on a bound address whose IP a Node or another namespace uses too.
	ConditionClash = "Clash"
	// ConditionAccepted is on classes, and is the driver's.
	ConditionAccepted = "Accepted"
)

// Reasons of a claim's conditions. Those that tell of a problem with the class,
// and AddressLost, are also reasons of events.
const (
	ReasonResolved               = "Resolved"
	ReasonClassNotFound          = "ClassNotFound"
	ReasonClassNotAllowed        = "ClassNotAllowed"
	ReasonNoDefaultClass         = "NoDefaultClass"
	ReasonMultipleDefaultClasses = "MultipleDefaultClasses"
	ReasonBound                  = "Bound"
	ReasonWaitingForProvisioning = "WaitingForProvisioning"
	ReasonWaitingForRestore      = "WaitingForRestore"
	ReasonAddressLost            = "AddressLost"
)

// Reasons of events on claims. PreBindingRefused is also recorded on the address.
const (
	ReasonPreBindingRefused       = "PreBindingRefused"
	ReasonAddressUnusable         = "AddressUnusable"
	ReasonBindFailed              = "BindFailed"
	ReasonAddressReleased         = "AddressReleased"
	ReasonAddressDeleted          = "AddressDeleted"
	ReasonAddressRegained         = "AddressRegained"
	ReasonPreviousAddressReleased = "PreviousAddressReleased"
)

// Reasons of events on addresses.
const (
	ReasonInvalidAddress          = "InvalidAddress"
	ReasonDuplicateAddress        = "DuplicateAddress"
	ReasonStillAssociated         = "StillAssociated"
	ReasonBoundWhileAssociated    = "BoundWhileAssociated"
	ReasonDeletionBlocked         = "DeletionBlocked"
	ReasonReclaimed               = "Reclaimed"
	ReasonReclaimPolicyOverridden = "ReclaimPolicyOverridden"
	ReasonReleaseDelayElapsed     = "ReleaseDelayElapsed"
	// ReasonOutsideRanges is also the reason of the condition Withheld with which the core deletes a carved address once it is Available.
	ReasonOutsideRanges = "OutsideRanges"
)

// Reasons of events on classes.
const (
	ReasonClassInUse   = "ClassInUse"
	ReasonInvalidClass = "InvalidClass"
)

// Reasons of events on Services.
const (
	ReasonAutoClaimed               = "AutoClaimed"
	ReasonAutoClaimNameTaken        = "AutoClaimNameTaken"
	ReasonAutoClaimUnused           = "AutoClaimUnused"
	ReasonAutoClaimChanged          = "AutoClaimChanged"
	ReasonAutoClaimKeepsClass       = "AutoClaimKeepsClass"
	ReasonLoadBalancerClassMismatch = "LoadBalancerClassMismatch"
	ReasonMetadataReset             = "MetadataReset"
	ReasonAutoClaimRefused          = "AutoClaimRefused"
	ReasonMultipleAutoClaimClasses  = "MultipleAutoClaimClasses"
	ReasonClaimNotFound             = "ClaimNotFound"
)
