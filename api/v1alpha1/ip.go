package v1alpha1

import (
	"errors"
	"net/netip"
	"strings"
)

// ParseIP reads an IPAddress's spec.address. The error says what is wrong with
// the text without repeating it.
func ParseIP(text string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(text)
	switch {
	case err != nil && strings.TrimSpace(text) != text:
		return netip.Addr{}, errors.New("has spaces around it")
	case err != nil && strings.Contains(text, "/"):
		return netip.Addr{}, errors.New("has a prefix length")
	case err != nil:
		return netip.Addr{}, errors.New("is not an IP")
	case ip.Zone() != "":
		return netip.Addr{}, errors.New("has a zone")
	case ip.Is4In6():
		return netip.Addr{}, errors.New("is an IPv4 address in IPv6 form")
	}
	return ip, nil
}

// FamilyOf returns the family of an IP, or "" for the zero value.
func FamilyOf(ip netip.Addr) Family {
	switch {
	case ip.Is4():
		return FamilyIPv4
	case ip.Is6():
		return FamilyIPv6
	}
	return ""
}

// Expand returns the single families that f stands for.
func (f Family) Expand() []Family {
	switch f {
	case FamilyDual:
		return []Family{FamilyIPv4, FamilyIPv6}
	case FamilyIPv6:
		return []Family{FamilyIPv6}
	default:
		return []Family{FamilyIPv4}
	}
}

// ObjectName returns the name for the IPAddress that records an IP. When all
// creators use it, the API server refuses a second record of that IP.
func ObjectName(ip netip.Addr) string {
	text := ip.String()
	if strings.HasSuffix(text, "::") {
		text += "0" // A name cannot end in a dash.
	}
	return "ip-" + strings.NewReplacer(".", "-", ":", "-").Replace(text)
}

// IP returns the parsed spec.address, or the zero value if it is not valid.
func (a *IPAddress) IP() netip.Addr {
	ip, _ := ParseIP(a.Spec.Address)
	return ip
}

// IsCarved reports an address that a driver took from its class's ranges. One that an admin has moved to another class is not.
func (a *IPAddress) IsCarved() bool { return a.Annotations[CarvedAnnotation] == a.Spec.ClassName }

// Family returns the family of spec.address, or "" if it is not valid.
func (a *IPAddress) Family() Family {
	return FamilyOf(a.IP())
}
