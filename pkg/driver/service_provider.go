package driver

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// The Service controller's calls to an Attacher.

// attachCall is the last call of Attach for a Service.
type attachCall struct {
	// state describes what it was given, if it succeeded.
	state string
	ended time.Time
	// unannounced is set while the Service has had no event about a new attachment.
	unannounced bool
}

// attachCalls has an attachCall by the Service's key. A provider's state cannot be watched, so this
// is what spares it a call at every reconcile.
type attachCalls struct{ byService sync.Map }

func (c *attachCalls) last(service types.NamespacedName) attachCall {
	value, _ := c.byService.Load(service)
	call, _ := value.(attachCall)
	return call
}

// isDue reports whether the Service or one of its addresses has changed since Attach last succeeded.
func (c *attachCalls) isDue(p plan) bool {
	return len(p.attachment.Addresses) > 0 && c.last(p.key).state != stateOf(p.attachment)
}

func stateOf(attachment Attachment) string {
	state := attachment.Service.ResourceVersion
	for _, address := range attachment.Addresses {
		state += fmt.Sprint(" ", address.ResourceVersion)
	}
	return state
}

func (r *serviceReconciler) attachAtProvider(ctx context.Context, p plan) (outcome, error) {
	if len(p.attachment.Addresses) == 0 {
		if len(p.detach) == len(p.dissociate) {
			r.attachCalls.byService.Delete(p.key)
		}
		return outcome{}, nil
	}
	if !r.attachCalls.isDue(p) {
		return outcome{}, nil
	}
	call := r.attachCalls.last(p.key)
	call.state, call.unannounced = "", call.unannounced || p.attachment.New
	for _, address := range p.attachment.Addresses {
		if left, err := r.checkID(ctx, address); err != nil || left.problem != nil {
			r.attachCalls.byService.Store(p.key, call)
			return left, err
		}
	}
	err := r.calls.do("Attach", func() error { return r.Attacher.Attach(ctx, p.attachment) })
	call.ended = time.Now()
	if err == nil {
		if call.unannounced && !p.pin {
			r.recordAttached(ctx, p)
		}
		call.state, call.unannounced = stateOf(p.attachment), false
	}
	r.attachCalls.byService.Store(p.key, call)
	return outcomeOf(err, Problemf(ReasonAttachFailed, "The driver could not attach the IP, and keeps trying: ask an admin to read its log."))
}

// checkID has a problem for an address whose ID may be somebody else's by now.
func (r *serviceReconciler) checkID(ctx context.Context, address *v1alpha1.IPAddress) (outcome, error) {
	if address.Status.Phase == v1alpha1.AddressLost {
		return outcome{problem: Problemf(ReasonAttachFailed,
			"The claim's address for %s is Lost: ask an admin to get it back, or to delete it.", address.IP())}, nil
	}
	if providerID(address) == "" {
		return outcome{}, nil
	}
	sameID, err := r.addressesWithID(ctx, providerID(address))
	for _, other := range sameID {
		if other.IP() != address.IP() && mayRecord(&other, reservationOf(address)) {
			return outcome{retryAfter: missedEventRetry, problem: Problemf(ReasonAttachFailed,
				"Another address has the same ID at the provider as %s: ask an admin to delete the one whose reservation is gone.", address.IP())}, nil
		}
	}
	return outcome{}, err
}

// detachAtProvider asks for a retry unless every IP that the Service is to lose is off.
func (r *serviceReconciler) detachAtProvider(ctx context.Context, p plan) (outcome, error) {
	if len(p.detach) == 0 {
		return outcome{}, nil
	}
	// If the Service gets its right back before the IP is off, Attach must run again.
	last := r.attachCalls.last(p.key)
	last.state = ""
	r.attachCalls.byService.Store(p.key, last)
	// An Attach that the provider does not show yet, this leader's or the last one's, would make the IP seem off.
	believable := time.Since(cmp.Or(last.ended, r.leaderSince)) >= r.ConsistencyDelay

	var left outcome
	for _, address := range p.detach {
		var off bool
		err := r.calls.do("Detach", func() (err error) {
			off, err = r.Attacher.Detach(ctx, p.service, address)
			return err
		})
		if err != nil {
			return outcomeOf(err, Problemf(ReasonAttachFailed, "The driver could not detach the IP, and keeps trying: ask an admin to read its log."))
		}
		if !off || !believable {
			left.retryAfter = backendRetry
		}
	}
	return left, nil
}
