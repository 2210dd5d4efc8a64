package ledger

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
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

func (l *Ledger) indexAddress(address *v1alpha1.IPAddress) {
	if l.addressesByClass[address.Spec.ClassName] == nil {
		l.addressesByClass[address.Spec.ClassName] = sets.New[string]()
	}
	l.addressesByClass[address.Spec.ClassName].Insert(address.Name)
	if ip := address.IP(); ip.IsValid() {
		l.addressesByIP.add(ip, address.Name)
	}
	if key, claimed := binding.ClaimKey(address); claimed {
		l.addressesByClaim.add(key, address.Name)
	}
}

func (l *Ledger) unindexAddress(address *v1alpha1.IPAddress) {
	key, _ := binding.ClaimKey(address)
	if l.addressesByClass[address.Spec.ClassName].Delete(address.Name).Len() == 0 {
		delete(l.addressesByClass, address.Spec.ClassName)
	}
	l.addressesByIP.remove(address.IP(), address.Name)
	l.addressesByClaim.remove(key, address.Name)
}
