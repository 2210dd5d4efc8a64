package rangedriver

import (
	"cmp"
	"net/netip"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/third_party/forked/golang/btree"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// need is one family of one claim.
type need struct {
	claim  types.NamespacedName
	family v1alpha1.Family
}

// shelf is one family of one class.
type shelf struct {
	class  string
	family v1alpha1.Family
}

// edition identifies the spec that a stock was made from.
type edition struct {
	uid        types.UID
	generation int64
}

func editionOf(class *v1alpha1.IPAddressClass) edition { return edition{class.UID, class.Generation} }

// ticket is a need's place in line, and then its IP.
type ticket struct {
	need
	claimUID types.UID
	since    time.Time
	class    string

	ip      netip.Addr
	edition edition
	// sent is the address whose creation may have taken effect. Until it shows in
	// the cache, the need gets no other IP.
	sent *v1alpha1.IPAddress
}

func (t *ticket) before(other *ticket) bool {
	return cmp.Or(t.since.Compare(other.since), cmp.Compare(t.claimUID, other.claimUID)) < 0
}

// allocator hands out free IPs, oldest claim first. It is rebuilt from the cache at
// every start, and only proposes: the creation of the object is what takes an IP.
type allocator struct {
	wake func(claim types.NamespacedName)

	mu sync.Mutex
	// uses counts the addresses, ingresses and tickets that have each IP.
	uses     map[netip.Addr]int
	stocks   map[shelf]*stock
	editions map[string]edition
	tickets  map[need]*ticket
	lines    map[shelf]*btree.BTree[*ticket]
}

func newAllocator(wake func(types.NamespacedName)) *allocator {
	return &allocator{
		wake: wake, uses: map[netip.Addr]int{}, stocks: map[shelf]*stock{}, editions: map[string]edition{},
		tickets: map[need]*ticket{}, lines: map[shelf]*btree.BTree[*ticket]{},
	}
}

// open starts to allocate from a class's ranges.
func (a *allocator) open(class *v1alpha1.IPAddressClass, from parameters) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.editions[class.Name] == editionOf(class) {
		return
	}
	a.editions[class.Name] = editionOf(class)
	for family := range everyIP {
		a.stocks[shelf{class.Name, family}] = newStock(runsOf(from.hosts, family))
		a.serve(shelf{class.Name, family})
	}
}

func (a *allocator) close(class string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.editions, class)
	for family := range everyIP {
		delete(a.stocks, shelf{class, family})
	}
}

// isOpen reports whether IPs come from this very spec of the class.
func (a *allocator) isOpen(class *v1alpha1.IPAddressClass) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.editions[class.Name] == editionOf(class)
}

// carves reports whether an IP is among those that a class now hands out.
func (a *allocator) carves(class string, ip netip.Addr) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	stock := a.stocks[shelf{class, v1alpha1.FamilyOf(ip)}]
	return stock != nil && stock.has(ip)
}

// contested reports whether something besides its ticket uses an IP.
func (a *allocator) contested(ip netip.Addr) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.uses[ip] > 1
}

// swap notes that something which had the IPs before has those after.
func (a *allocator) swap(before, after []netip.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, ip := range after {
		a.uses[ip]++
	}
	for _, ip := range before {
		a.release(ip)
	}
}

func (a *allocator) release(ip netip.Addr) {
	if a.uses[ip]--; a.uses[ip] > 0 {
		return
	}
	delete(a.uses, ip)
	for at, stock := range a.stocks {
		if stock.has(ip) {
			stock.giveBack(ip)
			a.serve(at)
		}
	}
}

// serve gives IPs to those in line, for as long as there are both.
func (a *allocator) serve(at shelf) {
	for stock, line := a.stocks[at], a.lines[at]; stock != nil && line != nil && line.Len() > 0; {
		ip, found := stock.take(func(ip netip.Addr) bool { return a.uses[ip] > 0 })
		if !found {
			return
		}
		first, _ := line.DeleteMin()
		first.ip, first.edition = ip, a.editions[at.class]
		a.uses[ip]++
		a.wake(first.claim)
	}
}

// ask returns a need's ticket, which has no IP while it waits.
func (a *allocator) ask(n need, claim *v1alpha1.IPAddressClaim) ticket {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := shelf{claim.Status.ClassName, n.family}
	if t := a.tickets[n]; t != nil && t.claimUID == claim.UID && (t.class == at.class || t.sent != nil) {
		return *t
	}
	a.drop(n)
	t := &ticket{need: n, claimUID: claim.UID, since: claim.CreationTimestamp.Time, class: at.class}
	if a.lines[at] == nil {
		a.lines[at] = btree.New(btreeDegree, (*ticket).before)
	}
	a.tickets[n] = t
	a.lines[at].ReplaceOrInsert(t)
	a.serve(at)
	return *t
}

// remember ties a need to an address that exists or may soon, in place of any other ticket.
func (a *allocator) remember(address *v1alpha1.IPAddress) {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := need{claimOf(address), address.Family()}
	a.uses[address.IP()]++
	a.drop(n)
	a.tickets[n] = &ticket{need: n, claimUID: address.Spec.ClaimRef.UID, class: address.Spec.ClassName, ip: address.IP(), sent: address}
}

// unsend undoes remember, for an address that surely was not created.
func (a *allocator) unsend(before ticket) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tickets[before.need] = &before
}

// forget ends a need. Its IP goes to the next in line, unless something else uses it.
func (a *allocator) forget(n need) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.drop(n)
}

func (a *allocator) drop(n need) {
	t := a.tickets[n]
	delete(a.tickets, n)
	switch {
	case t == nil:
	case t.ip.IsValid():
		a.release(t.ip)
	default:
		a.lines[shelf{t.class, n.family}].Delete(t)
	}
}
