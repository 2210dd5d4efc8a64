package v1alpha1

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

// [ADDR-3]
func TestParseIPRefuses(t *testing.T) {
	for text, why := range map[string]string{
		"":                   "is not an IP",
		"example.com":        "is not an IP",
		"203.0.113.256":      "is not an IP",
		"203.0.113.07":       "is not an IP",
		"\t203.0.113.7":      "has spaces around it",
		"203.0.113.7\n":      "has spaces around it",
		"203.0.113.7/32":     "has a prefix length",
		"2001:db8::1%eth0":   "has a zone",
		"::ffff:203.0.113.7": "is an IPv4 address in IPv6 form",
	} {
		if ip, err := ParseIP(text); ip.IsValid() || err == nil || err.Error() != why {
			t.Errorf("ParseIP(%q) = %v, %v; want the error %q", text, ip, err, why)
		}
	}
}

// [API-8]
func TestObjectNameAndFamily(t *testing.T) {
	for _, row := range []struct {
		text, name string
		family     Family
	}{
		{"203.0.113.7", "ip-203-0-113-7", FamilyIPv4},
		{"2001:db8::7", "ip-2001-db8--7", FamilyIPv6},
		{"2001:DB8:0:0:0:0:0:0007", "ip-2001-db8--7", FamilyIPv6},
		{"2001:db8::", "ip-2001-db8--0", FamilyIPv6},
	} {
		address := IPAddress{Spec: IPAddressSpec{Address: row.text}}
		name := ObjectName(address.IP())
		if name != row.name || address.Family() != row.family || len(validation.IsDNS1123Subdomain(name)) > 0 {
			t.Errorf("%s: got %s and %s, want %s and %s", row.text, name, address.Family(), row.name, row.family)
		}
	}
}
