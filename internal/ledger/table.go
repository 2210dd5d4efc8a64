package ledger

import (
	"iter"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Object is a pointer to one of our kinds.
type Object interface {
	comparable
	metav1.Object
}

// Key names an object. Addresses and classes have no namespace.
type Key = types.NamespacedName

// KeyOf returns an object's key.
func KeyOf(object metav1.Object) Key {
	return Key{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Table holds the newest known version of each object of one kind (SAFE-3).
//
// Only the informer adds objects. Replies from the API server can move one
// forward or mark it deleted. Were they to add one, an object that came and went between
// two relists would stay forever, since the informer would never report its end.
type Table[P Object] struct {
	mu   *sync.Mutex
	rows map[Key]row[P]
	// floor is the resourceVersion of the baseline, and survivors are the objects
	// in it that the informer is yet to deliver.
	floor     string
	survivors sets.Set[types.UID]
	// changed runs under the lock. Either side may be nil.
	changed func(before, after P)
}

type row[P Object] struct {
	uid types.UID
	// object is nil once it is marked deleted: known to be gone before the informer says so.
	object P
	// ahead is set while object is newer than the informer's copy.
	ahead bool
}

func newTable[P Object](mu *sync.Mutex, changed func(before, after P)) *Table[P] {
	return &Table[P]{mu: mu, rows: map[Key]row[P]{}, changed: changed}
}

// Get returns the object, or nil. The caller must not change it.
func (t *Table[P]) Get(key Key) P {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.get(key)
}

// Current reports whether the table still has this very version.
func (t *Table[P]) Current(object P) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current(object)
}

// Observe takes an add or an update from the informer.
func (t *Table[P]) Observe(object P) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var none P
	key, version := KeyOf(object), object.GetResourceVersion()
	current, next := t.rows[key], row[P]{uid: object.GetUID(), object: object}
	switch {
	case current.uid != next.uid:
		if t.floor != "" && !newer(version, t.floor) && !t.survivors.Has(next.uid) {
			next.object = none // SAFE-5: older than the baseline, and not in it.
		}
	case current.object == none:
		return
	case current.ahead && newer(current.object.GetResourceVersion(), version):
		return // SAFE-3: the informer lags behind a reply.
	case current.object.GetResourceVersion() == version:
		t.rows[key] = next // Share the informer's copy instead of keeping two.
		return
	}
	t.put(key, next)
}

// Forget takes a delete from the informer.
func (t *Table[P]) Forget(key Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.put(key, row[P]{})
	delete(t.rows, key)
}

// Assume takes an object that the API server returned (SAFE-3). It reports whether the
// table knows that object, which is so once the informer has delivered it.
func (t *Table[P]) Assume(object P) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	var none P
	key := KeyOf(object)
	current := t.rows[key]
	if current.object != none && newer(object.GetResourceVersion(), current.object.GetResourceVersion()) {
		next := row[P]{uid: current.uid}
		if current.uid == object.GetUID() {
			next.object, next.ahead = object, true
		}
		t.put(key, next)
	}
	return current.uid == object.GetUID()
}

// MarkDeleted records that an object is gone. A later one of its name is not affected.
func (t *Table[P]) MarkDeleted(object P) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if key := KeyOf(object); t.rows[key].uid == object.GetUID() {
		t.put(key, row[P]{uid: object.GetUID()})
	}
}

// Behind returns the items of a live list that the table has not caught up with (SAFE-5).
func (t *Table[P]) Behind(items []metav1.PartialObjectMetadata) []metav1.PartialObjectMetadata {
	t.mu.Lock()
	defer t.mu.Unlock()
	var none P
	var behind []metav1.PartialObjectMetadata
	for i := range items {
		known := t.get(KeyOf(&items[i]))
		if known == none || newer(items[i].ResourceVersion, known.GetResourceVersion()) {
			behind = append(behind, items[i])
		}
	}
	return behind
}

// Baseline marks as deleted what a live list proves to be gone, whether the informer has
// delivered it already or is yet to (SAFE-5).
func (t *Table[P]) Baseline(list *metav1.PartialObjectMetadataList) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.floor, t.survivors = list.ResourceVersion, sets.New[types.UID]()
	for i := range list.Items {
		t.survivors.Insert(list.Items[i].UID)
	}
	for key, object := range t.all() {
		if !t.survivors.Has(object.GetUID()) && !newer(object.GetResourceVersion(), t.floor) {
			t.put(key, row[P]{uid: object.GetUID()})
		}
		t.survivors.Delete(object.GetUID())
	}
}

func (t *Table[P]) get(key Key) P { return t.rows[key].object }

func (t *Table[P]) all() iter.Seq2[Key, P] {
	return func(yield func(Key, P) bool) {
		var none P
		for key, row := range t.rows {
			if row.object != none && !yield(key, row.object) {
				return
			}
		}
	}
}

func (t *Table[P]) put(key Key, next row[P]) {
	before := t.get(key)
	t.rows[key] = next
	if before != next.object {
		t.changed(before, next.object)
	}
}

func (t *Table[P]) current(object P) bool {
	var none P
	known := t.get(KeyOf(object))
	return known != none && known.GetResourceVersion() == object.GetResourceVersion()
}

// newer compares two resourceVersions of one kind, which the API server keeps in order.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
