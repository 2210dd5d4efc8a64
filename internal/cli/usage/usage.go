// Package usage counts a snapshot's addresses and waiting claims.
package usage

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// Key is what a row counts.
type Key struct {
	Namespace string          `json:"namespace,omitempty"`
	Class     string          `json:"class"`
	Family    v1alpha1.Family `json:"family"`
}

// Row has each address in one of Available, Bound, Released and Trouble. Attached and Idle divide Bound.
type Row struct {
	Key
	Available int `json:"available"`
	Bound     int `json:"bound"`
	Attached  int `json:"attached"`
	Idle      int `json:"idle"`
	Released  int `json:"released"`
	Trouble   int `json:"trouble"`
	Waiting   int `json:"waiting"`
	// Capacity is from the class's status, and counts the IPs that are no addresses yet too. A namespace's row has none.
	Capacity *v1alpha1.FamilyCapacity `json:"capacity,omitempty"`
}

// Count returns a row for each class and family, and with byNamespace for each namespace too, in order.
func Count(s *snapshot.Snapshot, byNamespace bool) []*Row {
	rows, counted := map[Key]*Row{}, map[string]bool{}
	row := func(key Key) *Row {
		if !byNamespace {
			key.Namespace = ""
		}
		if rows[key] == nil {
			rows[key], counted[key.Class] = &Row{Key: key}, true
		}
		return rows[key]
	}
	s.Visit(ledger.Visitor{
		Address: func(address *v1alpha1.IPAddress, free bool, _ binding.RejectReason) {
			if payer := binding.BilledTo(address); payer != "" || !byNamespace {
				row(Key{payer, address.Spec.ClassName, address.Family()}).count(address, free)
			}
		},
		Claim: func(*v1alpha1.IPAddressClaim) {},
		Class: func(class *v1alpha1.IPAddressClass) {
			for _, family := range v1alpha1.FamilyDual.Expand() {
				if capacity := class.Status.Capacity.Of(family); capacity != nil && !byNamespace {
					row(Key{Class: class.Name, Family: family}).Capacity = capacity
				}
			}
		},
	})
	for i := range s.AllClaims {
		if claim := &s.AllClaims[i]; claim.DeletionTimestamp == nil && claim.Status.Phase != v1alpha1.ClaimBound {
			holdings := binding.Judge(s.ClaimFacts(ledger.KeyOf(claim)))
			for _, family := range binding.Unbound(claim, holdings.Held) {
				row(Key{claim.Namespace, cmp.Or(holdings.Class.Name, claim.Spec.ClassName), family}).Waiting++
			}
		}
	}
	for _, class := range s.AllClasses {
		if !byNamespace && !counted[class.Name] {
			row(Key{Class: class.Name})
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b *Row) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Family, b.Family))
	})
}

func (r *Row) count(address *v1alpha1.IPAddress, free bool) {
	switch phase := address.Status.Phase; {
	case free:
		r.Available++
	case phase == v1alpha1.AddressReleased:
		r.Released++
	case phase != v1alpha1.AddressBound:
		r.Trouble++
	case address.Status.AssociatedTo != nil:
		r.Bound, r.Attached = r.Bound+1, r.Attached+1
	default:
		r.Bound, r.Idle = r.Bound+1, r.Idle+1
	}
}

// Shares returns which part of the IPs is bound, and which is not free for that or any other reason. It returns false if there are none.
func (r *Row) Shares() (bound, taken float64, known bool) {
	notFree := float64(r.Bound + r.Released + r.Trouble)
	all := notFree + float64(r.Available)
	if total, free, counted := r.Capacity.Counts(); counted {
		// The status trails the addresses.
		reportedTotal, _ := total.Float64()
		reportedTaken, _ := new(big.Int).Sub(total, free).Float64()
		all, notFree = max(all, reportedTotal), max(notFree, reportedTaken)
	}
	if all == 0 {
		return 0, 0, false
	}
	return float64(r.Bound) / all, min(notFree/all, 1), true
}
