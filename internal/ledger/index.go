package ledger

import (
	"slices"
)

// index maps a key to a few values. Nearly every key has one, and a set for each
// would take as much memory as the objects themselves.
type index[K, V comparable] map[K][]V

func (i index[K, V]) add(key K, value V) {
	if !slices.Contains(i[key], value) {
		i[key] = append(i[key], value)
	}
}

func (i index[K, V]) remove(key K, value V) {
	if i[key] = slices.DeleteFunc(i[key], func(v V) bool { return v == value }); len(i[key]) == 0 {
		delete(i, key)
	}
}
