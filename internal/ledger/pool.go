package ledger

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/third_party/forked/golang/btree"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
)

const btreeDegree = 16

type poolKey struct {
	class  string
	family v1alpha1.Family
}

func poolOf(address *v1alpha1.IPAddress) poolKey {
	return poolKey{class: address.Spec.ClassName, family: address.Family()}
}

// pool is the free addresses of one class and family, and the claims in line
// for them. Each free address wakes one claim: waking all would be quadratic.
type pool struct {
	free   *btree.BTree[string]
	asleep *btree.BTree[waiter]
	// woken have left the line, and each has one free address kept for it.
	woken sets.Set[Key]
}

type waiter struct {
	claim   Key
	created time.Time
	// arrival orders claims that were created in the same second.
	arrival uint64
}

func (w waiter) before(other waiter) bool {
	return cmp.Or(w.created.Compare(other.created), cmp.Compare(w.arrival, other.arrival)) < 0
}

// Reserve ties the claim to the free address with the smallest name, preferring
// those after the shunned one. If none is to be had, it puts the claim in line and returns nil.
func (l *Ledger) Reserve(claim *v1alpha1.IPAddressClaim, class string, family v1alpha1.Family, shunned string) *Tie {
	l.mu.Lock()
	defer l.mu.Unlock()
	key, from := KeyOf(claim), poolKey{class: class, family: family}
	for _, name := range l.tiesByClaim[key] {
		if tie := l.ties[name]; tie.Address.Family() == family {
			return tie
		}
	}
	defer l.balance(from)
	p := l.pool(from)
	if name, found := p.free.Min(); found && (p.woken.Has(key) || p.free.Len() > p.woken.Len()) {
		p.free.AscendGreaterOrEqual(shunned+"\x00", func(next string) bool {
			name = next
			return false
		})
		l.withdraw(key, from)
		return l.tie(claim, l.address(name))
	}

	w, inLine := l.waits[key][from]
	if !inLine {
		l.arrivals++
		w = waiter{claim: key, created: claim.CreationTimestamp.Time, arrival: l.arrivals}
		if l.waits[key] == nil {
			l.waits[key] = map[poolKey]waiter{}
		}
		l.waits[key][from] = w
	}
	p.woken.Delete(key)
	p.asleep.ReplaceOrInsert(w)
	return nil
}

// EndPass closes a claim's pass, however it went. The claim stays in line only
// for the given families of the class; a wake-up that it did not use goes to the
// next claim. Its addresses are woken, since their phases follow the claim.
func (l *Ledger) EndPass(key Key, class string, waitsFor []v1alpha1.Family) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for from := range l.waits[key] {
		if from.class != class || !slices.Contains(waitsFor, from.family) {
			l.withdraw(key, from)
			l.balance(from)
		}
	}
	for _, name := range l.addressesByClaim[key] {
		l.wakers.Address(Key{Name: name}, Routine)
	}
}

func (l *Ledger) withdraw(key Key, from poolKey) {
	w, inLine := l.waits[key][from]
	if !inLine {
		return
	}
	l.pools[from].asleep.Delete(w)
	l.pools[from].woken.Delete(key)
	delete(l.waits[key], from)
	if len(l.waits[key]) == 0 {
		delete(l.waits, key)
	}
}

func (l *Ledger) pool(key poolKey) *pool {
	if l.pools[key] == nil {
		l.pools[key] = &pool{
			free: btree.NewOrdered[string](btreeDegree), asleep: btree.New(btreeDegree, waiter.before), woken: sets.New[Key](),
		}
	}
	return l.pools[key]
}

func (l *Ledger) isFree(address *v1alpha1.IPAddress) bool {
	return binding.Candidate(address) && l.ties[address.Name] == nil &&
		len(l.showers[address.IP()]) == 0 && l.twinOf(address) == ""
}

// setFree must be followed by balance.
func (l *Ledger) setFree(address *v1alpha1.IPAddress, free bool) {
	if free {
		l.pool(poolOf(address)).free.ReplaceOrInsert(address.Name)
	} else if p := l.pools[poolOf(address)]; p != nil {
		p.free.Delete(address.Name)
	}
}

// balance wakes the oldest claims until each free address has a taker.
func (l *Ledger) balance(key poolKey) {
	p := l.pools[key]
	if p == nil {
		return
	}
	for p.woken.Len() < p.free.Len() && p.asleep.Len() > 0 {
		next, _ := p.asleep.DeleteMin()
		p.woken.Insert(next.claim)
		l.wakers.Claim(next.claim, Urgent)
	}
	if p.free.Len()+p.asleep.Len()+p.woken.Len() == 0 {
		delete(l.pools, key)
	}
}
