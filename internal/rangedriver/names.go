// Package rangedriver is the reference driver. It carves addresses from a
// class's ranges, and has MetalLB put them on Services. docs/admins/range-driver.md
// has its behaviour.
package rangedriver

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const (
	// Name is the driver's name in events and in managedFields.
	Name = "range-driver"
	// Provisioner is what its classes name.
	Provisioner = "range.drivers.local.sdn.cozystack.io"
	// LeaseName is the lease that its leader holds.
	LeaseName = Provisioner
	// Finalizer keeps an address until no Service has its IP.
	Finalizer = Provisioner + "/teardown"

	conditionConflict = "Conflict"
)

// Reasons of the driver's conditions and events.
const (
	ReasonAccepted           = "Accepted"
	ReasonInvalidParameters  = "InvalidParameters"
	ReasonOverlap            = "Overlap"
	ReasonBackendUnusable    = "BackendUnusable"
	ReasonServicesAttached   = "ServicesAttached"
	ReasonRangeExhausted     = "RangeExhausted"
	ReasonProvisioningFailed = "ProvisioningFailed"
	ReasonAttached           = "Attached"
	ReasonDetached           = "Detached"
	ReasonAttachFailed       = "AttachFailed"
	ReasonClaimInUse         = "ClaimInUse"
	ReasonForeignPool        = "ForeignPool"
	ReasonConflict           = "Conflict"
	ReasonConflictCleared    = "ConflictCleared"
)

// Rights returns what the driver cannot start without. A lack of rights on MetalLB's kinds shows on the classes that need them.
func Rights() []rbacv1.PolicyRule {
	ours := []string{v1alpha1.GroupVersion.Group}
	return []rbacv1.PolicyRule{
		{APIGroups: ours, Resources: []string{"ipaddressclasses", "ipaddressclaims"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: ours, Resources: []string{"ipaddresses"}, Verbs: []string{"get", "list", "watch", "create", "patch"}},
		{APIGroups: ours, Resources: []string{"ipaddresses/status", "ipaddressclasses/status"}, Verbs: []string{"patch"}},
		{APIGroups: []string{""}, Resources: []string{"services"}, Verbs: []string{"get", "list", "watch", "patch"}},
		{APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
	}
}
