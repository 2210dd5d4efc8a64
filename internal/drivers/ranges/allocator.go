package ranges

import (
	"cmp"
	"math/big"
	"net/netip"
	"sync"
	"time"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/third_party/forked/golang/btree"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// poolKey is one family of one class.
type poolKey struct {
	class  string
	family v1alpha1.Family
}

// classGeneration identifies a class's spec.
type classGeneration struct {
	uid        types.UID
	generation int64
}

func generationOf(class *v1alpha1.IPAddressClass) classGeneration {
	return classGeneration{class.UID, class.Generation}
}

// openClass is what a class's free lists were made from. A pool of the admin's can change under the same spec.
type openClass struct {
	generation classGeneration
	parameters Parameters
}

// reservation is a request's place in line, and then its IP.
type reservation struct {
	key          string
	pool         poolKey
	claim        types.NamespacedName
	claimCreated time.Time

	ip   netip.Addr
	from *openClass
}

func (r *reservation) before(other *reservation) bool {
	return cmp.Or(r.claimCreated.Compare(other.claimCreated), cmp.Compare(r.key, other.key)) < 0
}

// allocator hands out free IPs, oldest claim first. It is rebuilt from the cache at every start.
type allocator struct {
	wake func(claim types.NamespacedName)

	mu sync.Mutex
	// uses counts the addresses, Services, Nodes and reservations that have each IP, and the restored objects that wait for it.
	uses map[netip.Addr]int
	// classes and freeLists have the classes that are open.
	classes      map[string]*openClass
	freeLists    map[poolKey]*freeList
	reservations map[string]*reservation
	waiting      map[poolKey]*btree.BTree[*reservation]
}

func newAllocator(wake func(types.NamespacedName)) *allocator {
	return &allocator{
		wake: wake, uses: map[netip.Addr]int{}, classes: map[string]*openClass{}, freeLists: map[poolKey]*freeList{},
		reservations: map[string]*reservation{}, waiting: map[poolKey]*btree.BTree[*reservation]{},
	}
}

// open starts to hand out a class's IPs, and reports whether those are others than before.
func (a *allocator) open(class *v1alpha1.IPAddressClass, parameters Parameters) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	current := a.classes[class.Name]
	if current != nil && current.generation == generationOf(class) && current.parameters.Hosts.Equal(parameters.Hosts) {
		return false
	}
	a.classes[class.Name] = &openClass{generationOf(class), parameters}
	for _, family := range v1alpha1.FamilyDual.Expand() {
		list := newFreeList(runsOf(parameters.Hosts, family))
		for ip := range a.uses {
			if list.has(ip) {
				list.used++
			}
		}
		a.freeLists[poolKey{class.Name, family}] = list
		a.serveWaiting(poolKey{class.Name, family})
	}
	return true
}

// close stops that. Claims keep their places in line.
func (a *allocator) close(class string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.classes, class)
	for _, family := range v1alpha1.FamilyDual.Expand() {
		delete(a.freeLists, poolKey{class, family})
	}
}

// parametersOf returns nil unless IPs come from this very spec of the class. It takes nil.
func (a *allocator) parametersOf(class *v1alpha1.IPAddressClass) *Parameters {
	a.mu.Lock()
	defer a.mu.Unlock()
	if class == nil || a.classes[class.Name] == nil || a.classes[class.Name].generation != generationOf(class) {
		return nil
	}
	return &a.classes[class.Name].parameters
}

func (a *allocator) isOpen(class *v1alpha1.IPAddressClass) bool { return a.parametersOf(class) != nil }

// count returns how many IPs of a family a class's ranges have, and how many of them are unused. They are nil if it is not open.
func (a *allocator) count(pool poolKey) (total, unused *big.Int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := a.freeLists[pool]
	if list == nil {
		return nil, nil
	}
	return new(big.Int).Set(list.size), new(big.Int).Sub(list.size, big.NewInt(list.used))
}

// taken returns the IPs that are in use, but for those whose one use is a free address among these.
func (a *allocator) taken(addresses []v1alpha1.IPAddress) *netipx.IPSet {
	a.mu.Lock()
	defer a.mu.Unlock()
	// An IPSetBuilder would sort all of its IPs at each addition that follows a removal.
	taken := sets.KeySet(a.uses)
	for i := range addresses {
		address := &addresses[i]
		// A new address has no phase yet, and may still lack the condition Withheld.
		unclaimed := address.Spec.ClaimRef == nil && address.DeletionTimestamp == nil
		withheld := meta.IsStatusConditionTrue(address.Status.Conditions, v1alpha1.ConditionWithheld) ||
			a.uses[address.IP()] > 1 && address.Annotations[v1alpha1.AllowInUseAnnotation] != "true"
		if unclaimed && !withheld {
			taken.Delete(address.IP())
		} else {
			taken.Insert(address.IP())
		}
	}
	var ips netipx.IPSetBuilder
	for ip := range taken {
		ips.Add(ip)
	}
	return Build(&ips)
}

// covers reports whether an IP is among those that a class now hands out.
func (a *allocator) covers(class string, ip netip.Addr) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := a.freeLists[poolKey{class, v1alpha1.FamilyOf(ip)}]
	return list != nil && list.has(ip)
}

// reserve returns a request's IP, or the zero value while it waits in line.
func (a *allocator) reserve(request driver.Request) netip.Addr {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.reservations[request.Key]
	if old != nil && !a.isOutdated(old) {
		return old.ip
	}
	r := &reservation{
		key: request.Key, pool: poolKey{request.Class.Name, request.Family},
		claim: client.ObjectKeyFromObject(request.Claim), claimCreated: request.Claim.CreationTimestamp.Time,
	}
	if a.waiting[r.pool] == nil {
		a.waiting[r.pool] = btree.New(btreeDegree, (*reservation).before)
	}
	a.reservations[r.key] = r
	a.waiting[r.pool].ReplaceOrInsert(r)
	// The old IP goes back only now, so that no younger claim gets it first.
	if old != nil {
		a.dropUse(old.ip)
	}
	a.serveWaiting(r.pool)
	return r.ip
}

// isOutdated reports whether a reservation's IP has since come into use, or its class has changed.
func (a *allocator) isOutdated(r *reservation) bool {
	return r.ip.IsValid() && (a.uses[r.ip] > 1 || r.from != a.classes[r.pool.class])
}

// cancel ends a reservation. Its IP goes to the next in line, unless something else uses it.
func (a *allocator) cancel(key string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.reservations[key]
	delete(a.reservations, key)
	switch {
	case r == nil:
	case r.ip.IsValid():
		a.dropUse(r.ip)
	default:
		a.waiting[r.pool].Delete(r)
	}
}

// updateUses notes that something which had the IPs before has those after.
func (a *allocator) updateUses(before, after []netip.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, ip := range after {
		a.addUse(ip)
	}
	for _, ip := range before {
		a.dropUse(ip)
	}
}

func (a *allocator) addUse(ip netip.Addr) {
	a.uses[ip]++
	if a.uses[ip] > 1 {
		return
	}
	for _, list := range a.freeLists {
		if list.has(ip) {
			list.used++
		}
	}
}

func (a *allocator) dropUse(ip netip.Addr) {
	a.uses[ip]--
	if a.uses[ip] > 0 {
		return
	}
	delete(a.uses, ip)
	for pool, list := range a.freeLists {
		if list.has(ip) {
			list.used--
			list.giveBack(ip)
			a.serveWaiting(pool)
		}
	}
}

// serveWaiting gives IPs to those in line, for as long as there are both.
func (a *allocator) serveWaiting(pool poolKey) {
	list, line := a.freeLists[pool], a.waiting[pool]
	if list == nil || line == nil {
		return
	}
	for line.Len() > 0 {
		ip, found := list.take(func(ip netip.Addr) bool { return a.uses[ip] > 0 })
		if !found {
			return
		}
		first, _ := line.DeleteMin()
		first.ip, first.from = ip, a.classes[pool.class]
		a.addUse(ip)
		a.wake(first.claim)
	}
}
