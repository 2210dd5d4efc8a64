package ledger

import (
	"flag"
	"maps"
	"slices"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

// model is a plain picture of what the ledger should know. It keeps no index, and recomputes every answer.
type model struct {
	*desk
	// stored is the API server, and undelivered the informer's backlog.
	stored      map[string]*v1alpha1.IPAddress
	undelivered []change
	// replies is every version that there has been. Any may arrive late, as a reply.
	replies []*v1alpha1.IPAddress

	// announced is the informer's cache, and newest the newest version seen of each UID.
	announced map[string]types.UID
	newest    map[types.UID]*v1alpha1.IPAddress
	buried    sets.Set[types.UID]

	claims []*v1alpha1.IPAddressClaim
	ties   map[string]*Tie
	// inLine are the claims that found nothing and still want something.
	inLine sets.Set[string]
	// intents are status writes on their way, each with the address that it adds.
	intents map[*Intent]*v1alpha1.IPAddress
}

type change struct {
	name string
	// after is nil for a removal.
	after *v1alpha1.IPAddress
}

func (m *model) known(name string) *v1alpha1.IPAddress {
	if uid := m.announced[name]; !m.buried.Has(uid) {
		return m.newest[uid]
	}
	return nil
}

func (m *model) see(address *v1alpha1.IPAddress) {
	if old := m.newest[address.UID]; old == nil || versionOf(address) > versionOf(old) {
		m.newest[address.UID] = address
	}
}

func versionOf(address *v1alpha1.IPAddress) int {
	version, _ := strconv.Atoi(address.ResourceVersion)
	return version
}

func (m *model) free() []string {
	var free []string
	for name := range m.announced {
		address := m.known(name)
		if address == nil || address.Spec.ClaimRef != nil || address.Status.Phase != v1alpha1.AddressAvailable || m.showersOf(address).Len() > 0 ||
			slices.ContainsFunc(slices.Collect(maps.Values(m.ties)), func(tie *Tie) bool { return tie.Address.Name == name }) {
			continue
		}
		free = append(free, name)
	}
	slices.Sort(free)
	return free
}

func (m *model) write(t *rapid.T) {
	builder := fixtures.Address(fixtures.IPv4(rapid.IntRange(1, 4).Draw(t, "ip")))
	if old := m.stored[builder.Obj.Name]; old != nil {
		builder.Obj.UID = old.UID
	}
	builder.Phase(rapid.SampledFrom([]v1alpha1.AddressPhase{v1alpha1.AddressAvailable, v1alpha1.AddressPending}).Draw(t, "phase"))
	if rapid.IntRange(0, 3).Draw(t, "bound") == 3 {
		builder.BoundTo(rapid.SampledFrom(m.claims).Draw(t, "claim"))
	}
	m.store(builder.Obj)
	m.stored[builder.Obj.Name] = builder.Obj
	m.replies, m.undelivered = append(m.replies, builder.Obj), append(m.undelivered, change{builder.Obj.Name, builder.Obj})
}

func (m *model) remove(t *rapid.T) {
	name := fixtures.Address(fixtures.IPv4(rapid.IntRange(1, 4).Draw(t, "ip"))).Obj.Name
	delete(m.stored, name)
	m.undelivered = append(m.undelivered, change{name: name})
}

func (m *model) announce(c change) {
	if c.after == nil {
		delete(m.announced, c.name)
		m.Addresses.Forget(Key{Name: c.name})
		return
	}
	m.announced[c.name] = c.after.UID
	m.see(c.after)
	m.Addresses.Observe(c.after)
}

func (m *model) deliver(t *rapid.T) {
	count := min(rapid.IntRange(1, 3).Draw(t, "events"), len(m.undelivered))
	for _, c := range m.undelivered[:count] {
		m.announce(c)
	}
	m.undelivered = m.undelivered[count:]
}

func (m *model) relist(*rapid.T) {
	for _, name := range sets.List(sets.KeySet(m.announced).Union(sets.KeySet(m.stored))) {
		m.announce(change{name, m.stored[name]})
	}
	m.undelivered = nil
}

func (m *model) reply(t *rapid.T) {
	if len(m.replies) == 0 {
		return
	}
	reply := rapid.SampledFrom(m.replies).Draw(t, "reply")
	uid := m.announced[reply.Name]
	if got := m.Addresses.Learn(reply); got != (uid == reply.UID) {
		t.Fatalf("Learn = %t for %s, and the informer has %q", got, reply.UID, uid)
	}
	if uid == reply.UID {
		m.see(reply)
	} else if known := m.known(reply.Name); known != nil && versionOf(reply) > versionOf(known) {
		m.buried.Insert(uid)
	}
}

// pass is a claim's pass, which asks for an address or has stopped wanting one.
func (m *model) pass(t *rapid.T) {
	claim := rapid.SampledFrom(m.claims).Draw(t, "claim")
	m.woken.Delete(claim.Name)
	if !rapid.Bool().Draw(t, "wants") {
		m.inLine.Delete(claim.Name)
		m.EndPass(KeyOf(claim), "", nil)
		return
	}
	free, tied, othersInLine := m.free(), m.ties[claim.Name], m.inLine.Clone().Delete(claim.Name).Len()
	switch tie := m.reserve(claim); {
	case tied != nil && tie != tied:
		t.Fatalf("%s was tied to %s, and now has %+v", claim.Name, tied.Address.Name, tie)
	case tied != nil:
	case tie == nil && len(free) > othersInLine:
		t.Fatalf("%s got nothing of %v, with %d others in line", claim.Name, free, othersInLine)
	case tie == nil:
		m.inLine.Insert(claim.Name)
	case len(free) == 0 || tie.Address != m.known(free[0]):
		t.Fatalf("%s got %s, and free are %v", claim.Name, tie.Address.Name, free)
	default:
		m.ties[claim.Name] = tie
		m.inLine.Delete(claim.Name)
	}
	if m.inLine.Has(claim.Name) {
		m.EndPass(KeyOf(claim), fixtures.Public, []v1alpha1.Family{v1alpha1.FamilyIPv4})
	} else {
		m.EndPass(KeyOf(claim), "", nil)
	}
}

func (m *model) refuse(t *rapid.T) {
	name := rapid.SampledFrom(m.claims).Draw(t, "claim").Name
	if tie := m.ties[name]; tie != nil {
		delete(m.ties, name)
		m.Untie(tie)
	}
}

func (m *model) showersOf(address *v1alpha1.IPAddress) sets.Set[string] {
	showers := sets.New[string]()
	for _, claim := range m.claims {
		if binding.Lists(claim.Status.Addresses, address) {
			showers.Insert(claim.Name)
		}
	}
	for intent, added := range m.intents {
		if added.Name == address.Name {
			showers.Insert(intent.Claim.Name)
		}
	}
	return showers
}

// show gives a claim a new version, which lists any one IP or none.
func (m *model) show(t *rapid.T) {
	i, ip := rapid.IntRange(0, len(m.claims)-1).Draw(t, "claim"), rapid.IntRange(1, 8).Draw(t, "ip")
	maps.DeleteFunc(m.intents, func(intent *Intent, _ *v1alpha1.IPAddress) bool { return intent.Claim == m.claims[i] })
	m.claims[i] = m.claims[i].DeepCopy()
	if m.claims[i].Status.Addresses = nil; ip <= 4 {
		fixtures.ClaimBuilder{Obj: m.claims[i]}.Listing(fixtures.Address(fixtures.IPv4(ip)).Obj)
	}
	m.store(m.claims[i])
	m.Claims.Observe(m.claims[i])
}

func (m *model) intend(t *rapid.T) {
	intent := &Intent{Claim: rapid.SampledFrom(m.claims).Draw(t, "claim")}
	address := m.known(fixtures.Address(fixtures.IPv4(rapid.IntRange(1, 4).Draw(t, "ip"))).Obj.Name)
	if address == nil || m.Intent(KeyOf(intent.Claim)) != nil || binding.Lists(intent.Claim.Status.Addresses, address) {
		return
	}
	want := binding.PointsAt(address, intent.Claim) && m.showersOf(address).Len() == 0
	if got := m.Intend(intent, []*v1alpha1.IPAddress{address}); got != want {
		t.Fatalf("Intend = %t for %s and %s", got, intent.Claim.Name, address.Name)
	}
	if want {
		m.intents[intent] = address
	}
}

func (m *model) abandon(t *rapid.T) {
	if intent := m.Intent(KeyOf(rapid.SampledFrom(m.claims).Draw(t, "claim"))); intent != nil {
		delete(m.intents, intent)
		m.Abandon(intent)
	}
}

func (m *model) check(t *rapid.T) {
	maps.DeleteFunc(m.ties, func(_ string, tie *Tie) bool { return m.known(tie.Address.Name) != tie.Address })
	var names []string
	for _, name := range sets.List(sets.KeySet(m.announced)) {
		if got := m.Addresses.Get(Key{Name: name}); got != m.known(name) {
			t.Fatalf("the ledger has %+v, want %+v", got, m.known(name))
		} else if got != nil {
			names = append(names, name)
		}
	}
	if got := m.AddressesOfClass(fixtures.Public); !slices.Equal(got, names) {
		t.Fatalf("the class has %v, want %v", got, names)
	}
	for _, claim := range m.claims {
		want := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !binding.PointsAt(m.known(name), claim) })
		if got := m.ClaimFacts(KeyOf(claim)).Addresses; len(got) != len(want) || (len(m.Ties(KeyOf(claim))) > 0) != (m.ties[claim.Name] != nil) {
			t.Fatalf("%s has %v and ties %v, want %v and %v", claim.Name, got, m.Ties(KeyOf(claim)), want, m.ties[claim.Name])
		}
	}
	if awake := m.inLine.Intersection(m.woken).Len(); awake < min(len(m.free()), m.inLine.Len()) {
		t.Fatalf("a wake-up is lost: %v are free, %v in line, and %d of them awake", m.free(), sets.List(m.inLine), awake)
	}
}

// [SAFE-3, SAFE-4, CLAIM-12, CLAIM-13]
func TestTheLedgerAgreesWithAPlainModel(t *testing.T) {
	// A seed that finds a bug must find it on every machine.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if option := flag.Lookup(name); option.Value.String() == option.DefValue {
			NewWithT(t).Expect(option.Value.Set(value)).To(Succeed())
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{
			desk: newDesk(), stored: map[string]*v1alpha1.IPAddress{}, announced: map[string]types.UID{},
			newest: map[types.UID]*v1alpha1.IPAddress{}, buried: sets.New[types.UID](), ties: map[string]*Tie{}, inLine: sets.New[string](),
			intents: map[*Intent]*v1alpha1.IPAddress{},
		}
		m.claims = []*v1alpha1.IPAddressClaim{m.claim("a"), m.claim("b"), m.claim("c")}
		t.Repeat(map[string]func(*rapid.T){
			"write": m.write, "remove": m.remove, "deliver": m.deliver, "relist": m.relist, "reply": m.reply,
			"pass": m.pass, "refuse": m.refuse, "intend": m.intend, "abandon": m.abandon, "show": m.show, "": m.check,
		})

		clear(m.stored)
		m.relist(t)
		for _, claim := range m.claims {
			m.Claims.Forget(KeyOf(claim))
			m.EndPass(KeyOf(claim), "", nil)
		}
		l := m.Ledger
		if left := len(l.Addresses.rows) + len(l.addressesByClaim) + len(l.addressesByIP) + len(l.addressesByClass) +
			len(l.pools) + len(l.waits) + len(l.ties) + len(l.tiesByClaim) + len(l.shown) + len(l.showers) + len(l.intents); left > 0 {
			t.Fatalf("an empty ledger keeps %d entries: %+v", left, l)
		}
	})
}
