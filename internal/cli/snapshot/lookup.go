package snapshot

import (
	"fmt"
	"strings"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// FindAddress finds the address that an argument means: an IP, a name, or ipaddr/NAME.
func (s *Snapshot) FindAddress(argument string) (*v1alpha1.IPAddress, error) {
	name, prefixed := kinds.Address.Cut(argument)
	if !prefixed {
		name = strings.TrimSpace(argument)
	}
	ip, err := v1alpha1.ParseIP(name)
	switch found := s.Addresses.Get(ledger.Key{Name: name}); {
	case err == nil && len(s.AddressesByIP[ip]) == 1:
		return s.AddressesByIP[ip][0], nil
	case err == nil && len(s.AddressesByIP[ip]) > 1:
		return nil, fmt.Errorf("both %s and %s record %s: name one as ipaddr/NAME",
			kinds.NameOf(s.AddressesByIP[ip][0]), kinds.NameOf(s.AddressesByIP[ip][1]), ip)
	case found != nil:
		return found, nil
	}
	return nil, fmt.Errorf("there is no address %q: see kubectl get ipaddr", argument)
}

// ClaimOf returns the claim that an address points at, or nil.
func (s *Snapshot) ClaimOf(address *v1alpha1.IPAddress) *v1alpha1.IPAddressClaim {
	key, _ := binding.ClaimKey(address)
	if claim := s.Claims.Get(key); binding.PointsAt(address, claim) {
		return claim
	}
	return nil
}

// Class returns a class, or nil.
func (s *Snapshot) Class(name string) *v1alpha1.IPAddressClass {
	return s.Classes.Get(ledger.Key{Name: name})
}

// LiveClass returns a class that new addresses can join.
func (s *Snapshot) LiveClass(name string) (*v1alpha1.IPAddressClass, error) {
	switch class := s.Class(name); {
	case class == nil:
		return nil, fmt.Errorf("there is no class %q: see kubectl get ipclass", name)
	case class.DeletionTimestamp != nil:
		return nil, fmt.Errorf("class %s is being deleted", name)
	default:
		return class, nil
	}
}
