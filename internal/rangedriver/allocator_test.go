package rangedriver

import (
	"fmt"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/rangedriver/metallb"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

func ranged(t *testing.T, text string) (*v1alpha1.IPAddressClass, parameters) {
	t.Helper()
	class := Class(Public).Ranged(text).Obj
	class.Generation = 1
	parsed, err := parseParameters(class)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return class, parsed
}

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
	} {
		_, err := parseParameters(Class(Public).Ranged(text).Obj)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)), text)
	}
}

func TestAnIPCostsTheSameHoweverLargeOrFullTheRange(t *testing.T) {
	g := NewWithT(t)
	_, parsed := ranged(t, `addresses: ["2001:db8::/64"]`)
	s, used, looks := newStock(runsOf(parsed.hosts, v1alpha1.FamilyIPv6)), sets.New[netip.Addr](), 0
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
	g.Expect(sizeOf(s.runs)).To(BeNumerically("==", float64(1<<64)))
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
		someNeed := func() need {
			return need{types.NamespacedName{Name: fmt.Sprint(rapid.IntRange(0, 6).Draw(t, "claim"))}, v1alpha1.FamilyIPv4}
		}
		taken := func() sets.Set[netip.Addr] {
			ips := sets.New[netip.Addr]()
			for _, ticket := range a.tickets {
				if ticket.ip.IsValid() && ips.Has(ticket.ip) {
					t.Fatalf("%s has two tickets", ticket.ip)
				}
				ips.Insert(ticket.ip)
			}
			return ips
		}
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				n, before := someNeed(), taken()
				claim := Claim("", n.claim.Name).Obj
				claim.UID, claim.Status.ClassName = types.UID(n.claim.Name), Public
				if ip := a.ask(n, claim).ip; !before.Has(ip) && shown.Has(ip) {
					t.Fatalf("handed out %s, which is in use", ip)
				}
			},
			"forget": func(*rapid.T) { a.forget(someNeed()) },
			"toggle": func(t *rapid.T) {
				if ip := rapid.SampledFrom(all).Draw(t, "ip"); shown.Has(ip) {
					shown.Delete(ip)
					a.swap([]netip.Addr{ip}, nil)
				} else {
					shown.Insert(ip)
					a.swap(nil, []netip.Addr{ip})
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

// A cluster with two families gives every PreferDualStack Service two cluster IPs, so this case has no end-to-end test.
func TestAGreedyServiceNeverMeetsAPoolOfBothFamilies(t *testing.T) {
	g := NewWithT(t)
	class, four := ranged(t, `{addresses: [192.0.2.0/24], metallb: {}}`)
	_, both := ranged(t, `{addresses: [192.0.2.0/24, "2001:db8::/64"], metallb: {}}`)
	service := Service("shop", "web").Families(corev1.IPFamilyPolicyPreferDualStack, corev1.IPv4Protocol).Obj
	pool := metallb.Pool{Name: "range-public", Class: Public, IPs: four.span}
	f := claimFacts{claim: Claim("shop", "web").Obj, held: []*v1alpha1.IPAddress{Address("192.0.2.1").Obj}, class: class, pools: metallb.Pools{pool}}
	g.Expect(f.entitle(service).addresses).To(HaveLen(1))

	plan := poolFacts{asked: &both, current: &pool, greedy: service}.plan()
	g.Expect(plan.warning.message).To(ContainSubstring("shop/web"))
	g.Expect(plan.ips.Equal(four.span)).To(BeTrue())
	plan = poolFacts{asked: &four, current: &pool, greedy: service, addresses: []v1alpha1.IPAddress{*Address("2001:db8::7").Obj}}.plan()
	g.Expect(plan.ips.Equal(four.span)).To(BeTrue())

	f.pools[0].IPs = both.span
	g.Expect(f.entitle(service).addresses).To(BeEmpty())
	g.Expect(f.entitle(service).warning.message).To(ContainSubstring("SingleStack"))
}
