// Package usage counts a snapshot's addresses and waiting claims.
package usage

import (
	"cmp"
	"maps"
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
	s.Visit(ledger.Visitor{Claim: func(*v1alpha1.IPAddressClaim) {}, Address: func(address *v1alpha1.IPAddress, free bool, _ binding.RejectReason) {
		if payer := binding.BilledTo(address); payer != "" || !byNamespace {
			row(Key{payer, address.Spec.ClassName, address.Family()}).count(address, free)
		}
	}})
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
