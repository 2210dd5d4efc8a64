package controller

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/events"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// claimMemory is what one reconcile of a claim leaves to the next. A restart loses it, which is safe.
type claimMemory struct {
	backoff  bindBackoff
	warnings claimWarnings
}

// claimWarnings are those of the status that was last saved or found correct, which must not become events again (SAFE-7).
type claimWarnings struct {
	claim  types.UID
	events []events.Event
}

// claimMemories has an entry for each claim that is in trouble.
type claimMemories struct {
	mu      sync.Mutex
	byClaim map[ledger.Key]claimMemory
}

func (m *claimMemories) load(claim *v1alpha1.IPAddressClaim) claimMemory {
	if claim == nil {
		return claimMemory{}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	memory := m.byClaim[ledger.KeyOf(claim)]
	// A later claim of the same name inherits nothing.
	if memory.backoff.claim != claim.UID {
		memory.backoff = bindBackoff{}
	}
	if memory.warnings.claim != claim.UID {
		memory.warnings = claimWarnings{}
	}
	return memory
}

func (m *claimMemories) store(key ledger.Key, memory claimMemory) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if memory.backoff.refusals == 0 && len(memory.warnings.events) == 0 {
		delete(m.byClaim, key)
		return
	}
	if m.byClaim == nil {
		m.byClaim = map[ledger.Key]claimMemory{}
	}
	m.byClaim[key] = memory
}
