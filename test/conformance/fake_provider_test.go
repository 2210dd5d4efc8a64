package conformance_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// fakeProvider is a cloud that picks the IP of each reservation.
type fakeProvider struct {
	mu           sync.Mutex
	issued       int
	reservations map[string]string
}

// reserve is idempotent by its id, as a provider's client token makes it.
func (p *fakeProvider) reserve(id string, family v1alpha1.Family) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reservations[id] == "" {
		p.issued++
		p.reservations[id] = fmt.Sprintf("198.51.100.%d", p.issued)
		if family == v1alpha1.FamilyIPv6 {
			p.reservations[id] = fmt.Sprintf("2001:db8::%x", p.issued)
		}
	}
	return p.reservations[id]
}

func (p *fakeProvider) Holds(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reservations[id] != ""
}

func (p *fakeProvider) Lose(id string) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	ip := p.reservations[id]
	delete(p.reservations, id)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.reservations[id] = ip
	}
}

func (p *fakeProvider) ListReservations(context.Context) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.reservations)), nil
}
