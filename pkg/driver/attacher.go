package driver

import (
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Attachment is a Service and the addresses that it is to have. Its objects must not be changed.
type Attachment struct {
	Service *corev1.Service
	// Addresses has one address for each of the Service's IP families, in their order. A PreferDualStack
	// Service gets those that its claim has, and so may have one address for two families.
	Addresses []*v1alpha1.IPAddress
	// Class is the class of the claim's first address, or nil if that class is gone.
	Class *v1alpha1.IPAddressClass
	// New is set unless the Service has these addresses already.
	New bool
	// Widening is set while the claim is about to get the family that a PreferDualStack Service still lacks.
	Widening bool
	// Sharers are the Services that share the claim with this one, and had it first. Only a Pinner has any.
	Sharers []*corev1.Service

	// warning says why the Service does not get the claim's other address.
	warning *Problem
}

// Attacher puts IPs on Services through a provider's API. Its methods run concurrently, but never
// twice at once for one Service. The library has decided that the Service may have the IP.
type Attacher interface {
	// Check returns a Problem or ErrNotYet if the backend cannot give the Service these addresses. It runs
	// often, and must make no request. An error takes the IP off a Service that has it, so look at New.
	Check(attachment Attachment) error
	// Attach puts the IPs on the Service. It runs again after a restart and after each change to the
	// Service, so an IP that is there already is no error. If the provider reuses IDs, check that the ID still has that IP.
	Attach(ctx context.Context, attachment Attachment) error
	// Detach takes the IP off the Service in the address's status.associatedTo, which is nil here if it
	// is gone. It reports whether the IP is really off, and is called again every second until it is.
	// No other Service gets the IP before that, nor while this one shows it in its status.
	// Undo only what leads to that Service: the ID of a Lost address may be somebody else's by now.
	Detach(ctx context.Context, service *corev1.Service, address *v1alpha1.IPAddress) (off bool, err error)
}

// Pinner is for a load balancer in the cluster that reads a pin, which is a request for certain IPs in a
// Service's labels or annotations. The library writes the pin, and restores it if somebody changes it.
// An IP counts as off once the Service has no pin and does not show the IP in its status.
//
// The methods run often and concurrently, and must make no request.
type Pinner interface {
	// Serves reports whether a class's IPs reach Services through this driver. If not, tenants pin them by hand.
	Serves(class *v1alpha1.IPAddressClass) bool
	// Reads reports whether the other methods need a label or annotation. The cache keeps no others.
	Reads(key string) bool
	// Check is as for an Attacher.
	Check(attachment Attachment) error
	// Pin edits the Service in memory so that it asks for just these addresses. With none, it removes the pin.
	Pin(service *corev1.Service, addresses []*v1alpha1.IPAddress)
	// IsPinned reports whether Pin's edit is on the Service.
	IsPinned(service *corev1.Service) bool
	// PinnedIPs returns the IPs that a pinned Service asks for.
	PinnedIPs(service *corev1.Service) []netip.Addr
	// SharingKey returns the Service's key for sharing an IP, or "". Services that name one claim, and have the same key, all get its IPs.
	SharingKey(service *corev1.Service) string
	// NeedsIngress reports that the load balancer will not put the pinned IPs in the Service's status, but keeps them once
	// they are there. The library then writes them, for which the driver's Rights must have patch on services/status.
	NeedsIngress(attachment Attachment) bool
	// Advise returns a warning for a Service, or nil. It is given the addresses that the Service is
	// to have, and those that it is to lose but still shows.
	Advise(attached, lingering []*v1alpha1.IPAddress) *Problem
}
