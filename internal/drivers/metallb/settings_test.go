package metallb

import (
	"testing"

	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

func TestBadParametersNameTheirCause(t *testing.T) {
	for text, cause := range map[string]string{
		`{}`:                                                 "addresses is missing",
		`Addresses: [192.0.2.1]`:                             `unknown field "Addresses"`,
		`addresses: 192.0.2.1`:                               "lists of strings",
		`addresses: [192.0.2.1, 192.0.2.9-5]`:                "addresses[1]: ",
		`{addresses: [], exclude: [192.0.2.01]}`:             "exclude[0]: \"192.0.2.01\" has leading zeros",
		`{addresses: [], metallb: {advertize: L2}}`:          `unknown field "metallb.advertize"`,
		`{addresses: [], metallb: {advertise: ARP}}`:         "L2, BGP or None",
		`{addresses: [], metallb: {loadBalancerClass: a b}}`: "loadBalancerClass",
		`{addresses: [], metallb: true}`:                     "metallb must be an object",
		`{addresses: [192.0.2.1], metallb: {pool: old}}`:     "remove one of them",
		`metallb: {pool: old, advertise: BGP}`:               "keep your own advertisement",
		`metallb: {pool: Old_Pool}`:                          "not the name of an IPAddressPool",
		`addresses: [0.0.0.0/0]`:                             "addresses[0]: it has unspecified IPs",
		`addresses: ["::"]`:                                  "unspecified",
		`addresses: [192.0.2.1, 127.0.0.1]`:                  "addresses[1]: it has loopback IPs",
		`addresses: ["::1"]`:                                 "loopback",
		`addresses: [223.255.255.0-224.0.0.1]`:               "multicast",
		`addresses: ["ff02::/64"]`:                           "multicast",
		`addresses: [169.254.169.0/24]`:                      "link-local",
		`addresses: ["fe80::/64"]`:                           "link-local",
		`addresses: ["::ffff:192.0.2.0/120"]`:                "IPv4 address in IPv6 form",
		`addresses: ["::8000:0:0/81"]`:                       "IPv4-mapped",
	} {
		_, err := ranges.ParseParameters(Class(Public).Ranged(text).Obj, &LoadBalancer{})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)), text)
	}
}

func TestOnlyAnObjectTurnsMetalLBOn(t *testing.T) {
	for text, onlyAllocates := range map[string]bool{
		`{addresses: []}`: true, `{addresses: [], metallb: null}`: true, `{addresses: [], metallb: {}}`: false,
	} {
		NewWithT(t).Expect((&LoadBalancer{}).onlyAllocates(Class(Public).Ranged(text).Obj)).To(Equal(onlyAllocates), text)
	}
}
