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
	*fixture
	// stored is the API server, and undelivered the informer's backlog.
	stored      map[string]*v1alpha1.IPAddress
	undelivered []watchEvent
	// replies is every version that there has been. Any may arrive late, as a reply.
	replies []*v1alpha1.IPAddress

	// delivered is the informer's cache, and newest the newest version seen of each UID.
	delivered map[string]types.UID
	newest    map[types.UID]*v1alpha1.IPAddress
	deleted   sets.Set[types.UID]

	claims []*v1alpha1.IPAddressClaim
	binds  map[string]*PendingBind
	// waiting are the claims that found nothing and still want something.
	waiting sets.Set[string]
	// statuses are status writes on their way, each with the address that it adds.
	statuses map[*PendingStatus]*v1alpha1.IPAddress
}

type watchEvent struct {
	name string
	// after is nil for a removal.
	after *v1alpha1.IPAddress
}

func (m *model) known(name string) *v1alpha1.IPAddress {
	if uid := m.delivered[name]; !m.deleted.Has(uid) {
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
	for name := range m.delivered {
		address := m.known(name)
		if address == nil || address.Spec.ClaimRef != nil || address.Status.Phase != v1alpha1.AddressAvailable || m.claimsListing(address).Len() > 0 ||
			slices.ContainsFunc(slices.Collect(maps.Values(m.binds)), func(bind *PendingBind) bool { return bind.Address.Name == name }) {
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
	m.replies, m.undelivered = append(m.replies, builder.Obj), append(m.undelivered, watchEvent{builder.Obj.Name, builder.Obj})
}

func (m *model) remove(t *rapid.T) {
	name := fixtures.Address(fixtures.IPv4(rapid.IntRange(1, 4).Draw(t, "ip"))).Obj.Name
	delete(m.stored, name)
	m.undelivered = append(m.undelivered, watchEvent{name: name})
}

func (m *model) deliverOne(c watchEvent) {
	if c.after == nil {
		delete(m.delivered, c.name)
		m.Addresses.Forget(Key{Name: c.name})
		return
	}
	m.delivered[c.name] = c.after.UID
	m.see(c.after)
	m.Addresses.Observe(c.after)
}

func (m *model) deliver(t *rapid.T) {
	count := min(rapid.IntRange(1, 3).Draw(t, "events"), len(m.undelivered))
	for _, c := range m.undelivered[:count] {
		m.deliverOne(c)
	}
	m.undelivered = m.undelivered[count:]
}

func (m *model) relist(*rapid.T) {
	for _, name := range sets.List(sets.KeySet(m.delivered).Union(sets.KeySet(m.stored))) {
		m.deliverOne(watchEvent{name, m.stored[name]})
	}
	m.undelivered = nil
}

func (m *model) reply(t *rapid.T) {
	if len(m.replies) == 0 {
		return
	}
	reply := rapid.SampledFrom(m.replies).Draw(t, "reply")
	uid := m.delivered[reply.Name]
	if got := m.Addresses.Assume(reply); got != (uid == reply.UID) {
		t.Fatalf("Assume = %t for %s, and the informer has %q", got, reply.UID, uid)
	}
	if uid == reply.UID {
		m.see(reply)
	} else if known := m.known(reply.Name); known != nil && versionOf(reply) > versionOf(known) {
		m.deleted.Insert(uid)
	}
}

// reconcile is that of a claim which asks for an address or has stopped wanting one.
func (m *model) reconcile(t *rapid.T) {
	claim := rapid.SampledFrom(m.claims).Draw(t, "claim")
	m.woken.Delete(claim.Name)
	if !rapid.Bool().Draw(t, "wants") {
		m.waiting.Delete(claim.Name)
		m.FinishReconcile(KeyOf(claim), "", nil)
		return
	}
	free, pending, othersWaiting := m.free(), m.binds[claim.Name], m.waiting.Clone().Delete(claim.Name).Len()
	switch bind := m.reserve(claim); {
	case pending != nil && bind != pending:
		t.Fatalf("%s had a pending bind of %s, and now has %+v", claim.Name, pending.Address.Name, bind)
	case pending != nil:
	case bind == nil && len(free) > othersWaiting:
		t.Fatalf("%s got nothing of %v, with %d others waiting", claim.Name, free, othersWaiting)
	case bind == nil:
		m.waiting.Insert(claim.Name)
	case len(free) == 0 || bind.Address != m.known(free[0]):
		t.Fatalf("%s got %s, and free are %v", claim.Name, bind.Address.Name, free)
	default:
		m.binds[claim.Name] = bind
		m.waiting.Delete(claim.Name)
	}
	if m.waiting.Has(claim.Name) {
		m.FinishReconcile(KeyOf(claim), fixtures.Public, []v1alpha1.Family{v1alpha1.FamilyIPv4})
	} else {
		m.FinishReconcile(KeyOf(claim), "", nil)
	}
}

func (m *model) refuse(t *rapid.T) {
	name := rapid.SampledFrom(m.claims).Draw(t, "claim").Name
	if bind := m.binds[name]; bind != nil {
		delete(m.binds, name)
		m.AbortBind(bind)
	}
}

func (m *model) claimsListing(address *v1alpha1.IPAddress) sets.Set[string] {
	claims := sets.New[string]()
	for _, claim := range m.claims {
		if binding.Lists(claim.Status.Addresses, address) {
			claims.Insert(claim.Name)
		}
	}
	for status, added := range m.statuses {
		if added.Name == address.Name {
			claims.Insert(status.Claim.Name)
		}
	}
	return claims
}

// updateClaim gives a claim a new version, which lists any one IP or none.
func (m *model) updateClaim(t *rapid.T) {
	i, ip := rapid.IntRange(0, len(m.claims)-1).Draw(t, "claim"), rapid.IntRange(1, 8).Draw(t, "ip")
	maps.DeleteFunc(m.statuses, func(status *PendingStatus, _ *v1alpha1.IPAddress) bool { return status.Claim == m.claims[i] })
	m.claims[i] = m.claims[i].DeepCopy()
	if m.claims[i].Status.Addresses = nil; ip <= 4 {
		fixtures.ClaimBuilder{Obj: m.claims[i]}.Listing(fixtures.Address(fixtures.IPv4(ip)).Obj)
	}
	m.store(m.claims[i])
	m.Claims.Observe(m.claims[i])
}

func (m *model) beginStatus(t *rapid.T) {
	status := &PendingStatus{Claim: rapid.SampledFrom(m.claims).Draw(t, "claim")}
	address := m.known(fixtures.Address(fixtures.IPv4(rapid.IntRange(1, 4).Draw(t, "ip"))).Obj.Name)
	if address == nil || m.PendingStatus(KeyOf(status.Claim)) != nil || binding.Lists(status.Claim.Status.Addresses, address) {
		return
	}
	want := binding.PointsAt(address, status.Claim) && m.claimsListing(address).Len() == 0
	if got := m.BeginStatus(status, []*v1alpha1.IPAddress{address}); got != want {
		t.Fatalf("BeginStatus = %t for %s and %s", got, status.Claim.Name, address.Name)
	}
	if want {
		m.statuses[status] = address
	}
}

func (m *model) abortStatus(t *rapid.T) {
	if status := m.PendingStatus(KeyOf(rapid.SampledFrom(m.claims).Draw(t, "claim"))); status != nil {
		delete(m.statuses, status)
		m.AbortStatus(status)
	}
}

func (m *model) check(t *rapid.T) {
	maps.DeleteFunc(m.binds, func(_ string, bind *PendingBind) bool { return m.known(bind.Address.Name) != bind.Address })
	var names []string
	for _, name := range sets.List(sets.KeySet(m.delivered)) {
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
		if got := m.ClaimFacts(KeyOf(claim)).Addresses; len(got) != len(want) || (len(m.PendingBinds(KeyOf(claim))) > 0) != (m.binds[claim.Name] != nil) {
			t.Fatalf("%s has %v and binds %v, want %v and %v", claim.Name, got, m.PendingBinds(KeyOf(claim)), want, m.binds[claim.Name])
		}
	}
	if awake := m.waiting.Intersection(m.woken).Len(); awake < min(len(m.free()), m.waiting.Len()) {
		t.Fatalf("a wake-up is lost: %v are free, %v waiting, and %d of them awake", m.free(), sets.List(m.waiting), awake)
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
			fixture: newFixture(), stored: map[string]*v1alpha1.IPAddress{}, delivered: map[string]types.UID{},
			newest: map[types.UID]*v1alpha1.IPAddress{}, deleted: sets.New[types.UID](), binds: map[string]*PendingBind{}, waiting: sets.New[string](),
			statuses: map[*PendingStatus]*v1alpha1.IPAddress{},
		}
		m.claims = []*v1alpha1.IPAddressClaim{m.claim("a"), m.claim("b"), m.claim("c")}
		t.Repeat(map[string]func(*rapid.T){
			"write": m.write, "remove": m.remove, "deliver": m.deliver, "relist": m.relist, "reply": m.reply,
			"reconcile": m.reconcile, "refuse": m.refuse,
			"beginStatus": m.beginStatus, "abortStatus": m.abortStatus, "updateClaim": m.updateClaim, "": m.check,
		})

		clear(m.stored)
		m.relist(t)
		for _, claim := range m.claims {
			m.Claims.Forget(KeyOf(claim))
			m.FinishReconcile(KeyOf(claim), "", nil)
		}
		l := m.Ledger
		if left := len(l.Addresses.rows) + len(l.addressesByClaim) + len(l.addressesByIP) + len(l.addressesByClass) +
			len(l.pools) + len(l.waits) + len(l.binds) + len(l.bindsByClaim) + len(l.listedIPsByClaim) + len(l.claimsByListedIP) + len(l.statuses); left > 0 {
			t.Fatalf("an empty ledger keeps %d entries: %+v", left, l)
		}
	})
}
