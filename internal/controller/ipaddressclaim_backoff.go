package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/internal/kube"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// bindBackoff paces the refused binds of one claim (CLAIM-19). The queue's backoff cannot:
// claims that share a pool wake each other whenever one gives an address back.
type bindBackoff struct {
	claim types.UID
	// address is that of the last refused bind.
	address  string
	refusals int
	until    time.Time
}

func (b bindBackoff) afterRefusal(bind *ledger.PendingBind, now time.Time) bindBackoff {
	wait := min(kube.MinBackoff<<min(b.refusals, 20), kube.MaxBackoff)
	return bindBackoff{claim: bind.Ref.UID, address: bind.Address.Name, refusals: b.refusals + 1, until: now.Add(wait)}
}

// repeated tells a policy from a single refusal, which should leave no trace in the outcome.
func (b bindBackoff) repeated() bool { return b.refusals > 1 }

// skipAddress names the address to try last, so that one which cannot be written does not block its pool.
func (b bindBackoff) skipAddress() string {
	if b.repeated() {
		return b.address
	}
	return ""
}
