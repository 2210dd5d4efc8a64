package ranges

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

// noSettings is a load balancer that takes any.
type noSettings struct{}

func (noSettings) SettingsKey() string                         { return "balancer" }
func (noSettings) CheckSettings(json.RawMessage) (bool, error) { return false, nil }

func ranged(t *testing.T, text string) (*v1alpha1.IPAddressClass, Parameters) {
	t.Helper()
	class := Class(Public).Ranged(text).Obj
	class.Generation = 1
	parsed, err := ParseParameters(class, noSettings{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return class, parsed
}

func requestFor(class *v1alpha1.IPAddressClass, claim string) driver.Request {
	return driver.Request{Key: claim, Family: v1alpha1.FamilyIPv4, Claim: Claim("shop", claim).Obj, Class: class}
}

func TestAnIPCostsTheSameHoweverLargeOrFullTheRange(t *testing.T) {
	g := NewWithT(t)
	_, parsed := ranged(t, `addresses: ["2001:db8::/64"]`)
	s, used, looks := newFreeList(runsOf(parsed.Hosts, v1alpha1.FamilyIPv6)), sets.New[netip.Addr](), 0
	take := func() netip.Addr {
		ip, _ := s.take(func(ip netip.Addr) bool { looks++; return used.Has(ip) })
		used.Insert(ip)
		return ip
	}
	const count = 50000
	first := take()
	for range count {
		take()
		used.Delete(first)
		s.giveBack(first)
		g.Expect(take()).To(Equal(first))
	}
	g.Expect(looks).To(Equal(1 + 2*count))
	g.Expect(s.size.String()).To(Equal("18446744073709551615"))
}

func TestNoIPHasTwoUsersAndNobodyWaitsBesideAFreeOne(t *testing.T) {
	class, parsed := ranged(t, `addresses: [192.0.2.0/30, 192.0.2.8-192.0.2.9]`)
	var all []netip.Addr
	for _, last := range []byte{1, 2, 8, 9} {
		all = append(all, netip.AddrFrom4([4]byte{192, 0, 2, last}))
	}
	rapid.Check(t, func(t *rapid.T) {
		a, shown := newAllocator(func(types.NamespacedName) {}), sets.New[netip.Addr]()
		a.open(class, parsed)
		someClaim := func() string { return fmt.Sprint(rapid.IntRange(0, 6).Draw(t, "claim")) }
		taken := func() sets.Set[netip.Addr] {
			ips := sets.New[netip.Addr]()
			for _, r := range a.reservations {
				if r.ip.IsValid() && ips.Has(r.ip) {
					t.Fatalf("%s has two reservations", r.ip)
				}
				ips.Insert(r.ip)
			}
			return ips
		}
		t.Repeat(map[string]func(*rapid.T){
			"reserve": func(t *rapid.T) {
				if ip := a.reserve(requestFor(class, someClaim())); shown.Has(ip) {
					t.Fatalf("handed out %s, which is in use", ip)
				}
			},
			"cancel": func(*rapid.T) { a.cancel(someClaim()) },
			"toggle": func(t *rapid.T) {
				if ip := rapid.SampledFrom(all).Draw(t, "ip"); shown.Has(ip) {
					shown.Delete(ip)
					a.updateUses([]netip.Addr{ip}, nil)
				} else {
					shown.Insert(ip)
					a.updateUses(nil, []netip.Addr{ip})
				}
			},
			"reopen": func(*rapid.T) {
				a.close(Public)
				a.open(class, parsed)
			},
			"": func(t *rapid.T) {
				if ips := taken(); ips.Has(netip.Addr{}) && !ips.Union(shown).HasAll(all...) {
					t.Fatalf("a claim waits, and only %v are in use", ips.Union(shown).UnsortedList())
				}
			},
		})
	})
}

func TestAClaimKeepsItsTurnAndLosesAnExcludedIP(t *testing.T) {
	g, a := NewWithT(t), newAllocator(func(types.NamespacedName) {})
	class, parsed := ranged(t, `addresses: [192.0.2.1]`)
	older, younger := requestFor(class, "a"), requestFor(class, "b")
	g.Expect(a.reserve(younger)).To(BeZero(), "the class is not open")
	g.Expect(a.reserve(older)).To(BeZero())
	a.open(class, parsed)
	g.Expect(a.reserve(older)).To(Equal(netip.MustParseAddr("192.0.2.1")))

	class.Generation++
	a.open(class, parsed)
	g.Expect(a.reserve(older)).To(Equal(netip.MustParseAddr("192.0.2.1")), "an edit that leaves the IP in the class")

	_, parsed = ranged(t, `addresses: [192.0.2.2-192.0.2.3]`)
	class.Generation++
	a.open(class, parsed)
	g.Expect(a.reserve(older)).To(Satisfy(parsed.Hosts.Contains), "an edit that takes the IP out")
}
