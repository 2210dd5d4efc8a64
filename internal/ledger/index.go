package ledger

import (
	"k8s.io/apimachinery/pkg/util/sets"
)

// index maps a key to a set, and drops the sets that become empty.
type index[K, V comparable] map[K]sets.Set[V]

func (i index[K, V]) add(key K, value V) {
	if i[key] == nil {
		i[key] = sets.New[V]()
	}
	i[key].Insert(value)
}

func (i index[K, V]) remove(key K, value V) {
	if i[key].Delete(value).Len() == 0 {
		delete(i, key)
	}
}
