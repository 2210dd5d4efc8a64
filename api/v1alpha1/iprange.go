package v1alpha1

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// Range is a run of IPs of one family, both ends included.
// +kubebuilder:object:generate=false
type Range struct {
	First, Last netip.Addr
	// Subnet is set if it was written as a CIDR.
	Subnet bool
}

var (
	// Word processors turn a hyphen into one of the others.
	dash         = regexp.MustCompile(`[-‐‑–—−]`)
	leadingZeros = regexp.MustCompile(`^(\d+\.)*0\d+(\.\d+)*$`)
)

// ParseRange reads one IP, a CIDR, or FIRST-LAST. Spaces around the parts do not matter.
func ParseRange(text string) (Range, error) {
	if base, bits, isSubnet := strings.Cut(text, "/"); isSubnet {
		return parseSubnet(base, strings.TrimSpace(bits))
	}
	ends := dash.Split(text, 2)
	first, err := parseEnd(ends[0])
	if err != nil {
		return Range{}, err
	}
	last, err := parseEnd(ends[len(ends)-1])
	switch {
	case err != nil:
		return Range{}, fmt.Errorf("%w: write both ends of a range in full", err)
	case first.Is4() != last.Is4():
		return Range{}, fmt.Errorf("%s and %s are of different families", first, last)
	case last.Less(first):
		return Range{}, fmt.Errorf("%s comes after %s: write the lower one first", first, last)
	}
	return Range{First: first, Last: last}, nil
}

func parseEnd(text string) (netip.Addr, error) {
	text = strings.TrimSpace(text)
	ip, err := ParseIP(text)
	switch {
	case err == nil:
		return ip, nil
	case strings.Count(text, ".") == 3 && leadingZeros.MatchString(text):
		return ip, fmt.Errorf("%.60q has leading zeros, which some programs read as octal: remove them", text)
	}
	return ip, fmt.Errorf("%.60q %w", text, err)
}

func parseSubnet(base, bits string) (Range, error) {
	ip, err := parseEnd(base)
	if err != nil {
		return Range{}, err
	}
	subnet, err := netip.ParsePrefix(ip.String() + "/" + bits)
	switch {
	case err != nil:
		return Range{}, fmt.Errorf("the prefix length %.20q is not a number from 0 to %d", bits, ip.BitLen())
	case subnet != subnet.Masked():
		return Range{}, fmt.Errorf("%s has host bits set: write %s for the subnet, or %s for the one IP", subnet, subnet.Masked(), ip)
	}
	octets := ip.AsSlice()
	for bit := subnet.Bits(); bit < ip.BitLen(); bit++ {
		octets[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(octets)
	return Range{First: ip, Last: last, Subnet: true}, nil
}

// Hosts leaves out a subnet's network address, and for IPv4 its broadcast address.
// A subnet of one or two IPs has neither.
func (r Range) Hosts() Range {
	if !r.Subnet || r.First == r.Last || r.First.Next() == r.Last {
		return r
	}
	hosts := Range{First: r.First.Next(), Last: r.Last}
	if r.Last.Is4() {
		hosts.Last = r.Last.Prev()
	}
	return hosts
}
