package driver

import (
	"context"
	"net/netip"
	"time"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// Provisioner reserves IPs. Its methods run concurrently, but never twice at once for one claim or one address.
// They must not change the objects that they are given.
type Provisioner interface {
	// ValidateClass checks a class's parameters. It returns a Problem for a class that cannot be
	// used, which the library puts in the condition Accepted. It runs for one class at a time.
	ValidateClass(ctx context.Context, class *v1alpha1.IPAddressClass) error
	// Allocate reserves one IP. If a reservation with the request's Key exists, it must return that
	// one. Where the provider takes no client token, store the key in a tag, and look it up first.
	Allocate(ctx context.Context, request Request) (Reservation, error)
	// Release gives back a reservation that Allocate returned with an ID. One that is gone already is no error.
	// If the provider reuses IDs, release it only if it still has the same IP and Key.
	Release(ctx context.Context, reservation Reservation) error
}

// Request asks for one IP.
type Request struct {
	// Key is the same on every try, also after a restart. It is made of the claim's UID, the family
	// and the class, and has at most 63 lower-case letters, digits and dashes.
	Key string
	// Cluster identifies this cluster, if the driver has a Lister. Store it with the reservation.
	Cluster string
	// Family is IPv4 or IPv6.
	Family v1alpha1.Family
	Claim  *v1alpha1.IPAddressClaim
	Class  *v1alpha1.IPAddressClass
}

// Reservation is an IP that the backend keeps for us.
type Reservation struct {
	IP netip.Addr
	// ID is the provider's handle for this one IP, and becomes the address's spec.source.providerRef.id. Leave it
	// empty if the IPAddress object is the only record of the IP. Release is then never called.
	ID string

	// The other fields are for a Lister to fill in.

	// Key and Cluster are those of the Request, or empty for a reservation that was made by other means.
	Key, Cluster string
	// ConflictsWith names whatever uses the IP without Attach having asked for that. It puts the address in Conflict.
	ConflictsWith string
}

// Lister shows what the provider holds.
type Lister interface {
	// List returns every reservation, also those that this driver did not make. It must fail
	// rather than return a part, since an address whose reservation is missing becomes Lost.
	List(ctx context.Context) ([]Reservation, error)
}

// ClassConfigurer keeps the backend's own objects for each class, such as a load balancer's pool.
// Its methods run for one class at a time, and often when nothing has changed.
type ClassConfigurer interface {
	// ConfigureClass follows every ValidateClass, and is told whether that passed. A Problem keeps
	// the class from being accepted. Neither case may take an IP from a Service.
	ConfigureClass(ctx context.Context, class *v1alpha1.IPAddressClass, valid bool) (ClassStatus, error)
	// RemoveClass is for a class that is gone or is another driver's. Its addresses may still exist.
	RemoveClass(ctx context.Context, name string) error
}

// ClassStatus is what a ClassConfigurer reports.
type ClassStatus struct {
	// LoadBalancerClass is the spec.loadBalancerClass that a Service needs for this class's IPs.
	LoadBalancerClass string
	// Ranges become the class's status.ranges. With a Problem, both of these stay as they were, unless Ranges is not nil.
	Ranges []string
	// Note is added to the message of the condition Accepted, when that is True. So is a Warning's message, which is also an event.
	Note    string
	Warning *Problem
	// RecheckAfter asks for another call after this long, whether or not there was a Problem.
	RecheckAfter time.Duration
}

// Waitlist is for a Provisioner that keeps its free IPs in memory, and serves claims in an order of its own.
// Its methods must return at once.
type Waitlist interface {
	// Join puts a request in line, or finds it there. It comes before every Allocate, and also while
	// the class is not accepted. It returns nil when it is the request's turn. Otherwise it returns a
	// Problem or ErrNotYet, and calls Handle.WakeClaim when the turn comes.
	Join(request Request) error
	// Leave ends the request with this key, if there is one: it has its address, or needs none.
	Leave(key string)
	// Skip tells of an IP that an address records, which the cache may not show yet.
	Skip(ip netip.Addr)
}

// CapacityCounter counts a class's IPs.
type CapacityCounter interface {
	// CountCapacity runs every few seconds for each class, and must make no request. With nil, the status stays as it is.
	CountCapacity(ctx context.Context, class *v1alpha1.IPAddressClass) (*v1alpha1.ClassCapacity, error)
}

// AddressReviewer says whether an address may go to a new claim.
type AddressReviewer interface {
	// ReviewAddress runs when the address or its class changes, and after Handle.WakeAddress. It must make no request.
	// The class is nil if it is gone.
	ReviewAddress(ctx context.Context, address *v1alpha1.IPAddress, class *v1alpha1.IPAddressClass) (Review, error)
}

// Review is what an AddressReviewer finds. No part of it takes an address from its claim.
type Review struct {
	// Withheld and Clash become the address's conditions of those names. If Withheld has the reason
	// v1alpha1.ReasonOutsideRanges, the core deletes a carved address once no claim has it.
	Withheld, Clash *Problem
}
