package v1alpha1

import (
	"strings"
	"testing"
)

func TestTheHostsOfARange(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.7":                       "192.0.2.7 192.0.2.7",
		"192.0.2.7/32":                    "192.0.2.7 192.0.2.7",
		"192.0.2.6/31":                    "192.0.2.6 192.0.2.7",
		"192.0.2.4/30":                    "192.0.2.5 192.0.2.6",
		" 198.18.0.0 / 15 ":               "198.18.0.1 198.19.255.254",
		"192.0.2.0-192.0.2.255":           "192.0.2.0 192.0.2.255",
		"192.0.2.10 - 192.0.2.20":         "192.0.2.10 192.0.2.20",
		"192.0.2.10\u00a0– 192.0.2.20":    "192.0.2.10 192.0.2.20",
		"2001:DB8::/64":                   "2001:db8::1 2001:db8::ffff:ffff:ffff:ffff",
		"2001:db8::/127":                  "2001:db8:: 2001:db8::1",
		"2001:0DB8::000A-2001:db8:0:0::F": "2001:db8::a 2001:db8::f",
	} {
		parsed, err := ParseRange(text)
		if hosts := parsed.Hosts(); err != nil || hosts.First.String()+" "+hosts.Last.String() != want {
			t.Errorf("%q has the hosts %v and the error %v, want %s", text, hosts, err, want)
		}
	}
}

func TestABadRangeSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                       `"" is not an IP`,
		"192.0.2.010":            "leading zeros",
		"192.0.2.1-192.0.02.9":   "leading zeros",
		"192.0.2.256":            "is not an IP",
		"192.0.2.10-20":          "write both ends of a range in full",
		"192.0.2.9-192.0.2.1":    "write the lower one first",
		"192.0.2.9-2001:db8::1":  "different families",
		"192.0.2.7/24":           "write 192.0.2.0/24 for the subnet, or 192.0.2.7 for the one IP",
		"192.0.2.0/33":           "from 0 to 32",
		"::ffff:192.0.2.0/120":   "IPv6 form",
		"2001:db8::1%eth0":       "zone",
		strings.Repeat("x", 999): `"` + strings.Repeat("x", 60) + `" is not an IP`,
	} {
		if _, err := ParseRange(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.70q gives the error %v, want %q", text, err, want)
		}
	}
}
