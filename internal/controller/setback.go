package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// setback is a run of refused binds for one claim. The queue's backoff cannot
// pace these: claims that share a pool wake each other whenever one gives an address back.
type setback struct {
	claim    types.UID
	address  string
	refusals int
	until    time.Time
}

func (s setback) after(tie *ledger.Tie, now time.Time) setback {
	wait := min(firstRetry<<min(s.refusals, 20), lastRetry)
	return setback{claim: tie.Ref.UID, address: tie.Address.Name, refusals: s.refusals + 1, until: now.Add(wait)}
}

// lasting tells a policy from a blip, which should leave no trace in the outcome.
func (s setback) lasting() bool { return s.refusals > 1 }

// shunned names the address to look past, so that one which cannot be written does not block its pool.
func (s setback) shunned() string {
	if s.lasting() {
		return s.address
	}
	return ""
}

// setbacks keeps each claim's setback between passes.
type setbacks struct {
	mu      sync.Mutex
	byClaim map[ledger.Key]setback
}

func (s *setbacks) of(claim *v1alpha1.IPAddressClaim) setback {
	s.mu.Lock()
	defer s.mu.Unlock()
	if claim == nil || s.byClaim[ledger.KeyOf(claim)].claim != claim.UID {
		return setback{}
	}
	return s.byClaim[ledger.KeyOf(claim)]
}

func (s *setbacks) keep(key ledger.Key, current setback) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current.refusals == 0 {
		delete(s.byClaim, key)
	} else {
		s.byClaim[key] = current
	}
}
