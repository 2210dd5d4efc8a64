package ranges

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	"sdn.cozystack.io/address-controller/pkg/driver"
)

// skipTime is how long an IP is passed over after it proved taken, so that the cache can learn of it.
const skipTime = 10 * time.Second

// provisioner is the library's Provisioner, Waitlist, ClassConfigurer, CapacityCounter and AddressReviewer.
type provisioner struct {
	balancer     LoadBalancer
	allocator    *allocator
	restoredPins *restoredPins

	// validated are the parameters that ValidateClass has just passed, for the ConfigureClass that follows it.
	validated Parameters

	handle *driver.Handle
	// synced report whether the allocator has been told of every IP in use.
	synced []toolscache.InformerSynced
}

func (p *provisioner) wakeClaim(claim types.NamespacedName) { p.handle.WakeClaim(claim) }

// Join implements driver.Waitlist.
func (p *provisioner) Join(request driver.Request) error {
	if p.allocator.reserve(request).IsValid() {
		return nil
	}
	parameters := p.allocator.parametersOf(request.Class)
	if parameters == nil {
		return driver.ErrNotYet
	}
	message := fmt.Sprintf("Class %s has no free %s address in its ranges. This claim is served as soon as one is freed or added. %s",
		request.Class.Name, request.Family, parameters.describeSubnetEnds(request.Family))
	return driver.Problemf(ReasonRangeExhausted, "%s", strings.TrimSpace(message))
}

// Leave implements driver.Waitlist.
func (p *provisioner) Leave(key string) { p.allocator.cancel(key) }

// Skip implements driver.Waitlist.
func (p *provisioner) Skip(ip netip.Addr) {
	p.allocator.updateUses(nil, []netip.Addr{ip})
	time.AfterFunc(skipTime, func() { p.allocator.updateUses([]netip.Addr{ip}, nil) })
}

// Allocate only proposes an IP. The creation of the address is what takes it.
func (p *provisioner) Allocate(_ context.Context, request driver.Request) (driver.Reservation, error) {
	ip := p.allocator.reserve(request)
	// This request has the class as the API server has it, which may have excluded the IP just now.
	if !ip.IsValid() || !p.allocator.isOpen(request.Class) {
		return driver.Reservation{}, driver.ErrNotYet
	}
	return driver.Reservation{IP: ip}, nil
}

// Release is never called, as these reservations have no ID. An IP is free once its address is gone.
func (p *provisioner) Release(context.Context, driver.Reservation) error { return nil }
