package addresslist

import (
	"errors"
	"net/netip"

	"go4.org/netipx"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const maxHosts = 65536

// Hosts returns each IP once, in order.
func Hosts(ranges []v1alpha1.Range) ([]netip.Addr, error) {
	var all netipx.IPSetBuilder
	for _, parsed := range ranges {
		all.AddRange(netipx.IPRangeFrom(parsed.Hosts().First, parsed.Hosts().Last))
	}
	set, err := all.IPSet()
	var ips []netip.Addr
	for _, run := range set.Ranges() {
		for ip := run.From(); run.Contains(ip); ip = ip.Next() {
			ips = append(ips, ip)
			if len(ips) > maxHosts {
				return nil, errors.New("that is more than 65,536 addresses, so nothing was created: add less, or give the range to a driver")
			}
		}
	}
	return ips, err
}
