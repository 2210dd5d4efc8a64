package controller

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/internal/kube"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

type object interface {
	comparable
	client.Object
}

// store is the only way from the reconcilers to the API server for one of our
// kinds. Every write is a compare-and-swap (SAFE-1), and every reply goes to the ledger (SAFE-3).
type store[P object] struct {
	table  *ledger.Table[P]
	writer client.Client
	live   client.Reader
	// empty is never changed, only copied.
	empty P
}

// patch saves a change to an object's metadata or spec, if it changes anything,
// and returns the object as it then is. A full update would be cheaper, but would
// erase the fields of a newer CRD.
func (s store[P]) patch(ctx context.Context, before P, change func(P)) (P, error) {
	return s.save(ctx, before, change, func(after P) error {
		return s.writer.Patch(ctx, after, kube.CompareAndSwap(before))
	})
}

// updateStatus is patch for the status. The API server takes nothing else from
// the object, and spends less on this than on a patch.
func (s store[P]) updateStatus(ctx context.Context, before P, change func(P)) (P, error) {
	return s.save(ctx, before, change, func(after P) error { return s.writer.Status().Update(ctx, after) })
}

func (s store[P]) save(ctx context.Context, before P, change func(P), send func(P) error) (P, error) {
	after := copyOf(before)
	change(after)
	if equality.Semantic.DeepEqual(before, after) {
		return before, nil // SAFE-7
	}
	if err := send(after); err != nil {
		return before, s.readBack(ctx, before, err)
	}
	switch {
	case after.GetDeletionTimestamp() != nil && len(after.GetFinalizers()) == 0:
		s.table.MarkDeleted(after)
	case after.GetResourceVersion() == before.GetResourceVersion():
		// CLAIM-19: this counts as a refusal, since trying again at once would spin.
		return before, apierrors.NewBadRequest("the API server dropped the change: a mutating webhook or an outdated CRD may be the cause")
	default:
		s.assume(after)
	}
	return after, nil
}

func (s store[P]) delete(ctx context.Context, target P) error {
	// SAFE-1: names derive from IPs and so recur. The UID alone says which object is meant.
	exactly := client.Preconditions{UID: new(target.GetUID()), ResourceVersion: new(target.GetResourceVersion())}
	if err := s.writer.Delete(ctx, copyOf(target), exactly); err != nil {
		return s.readBack(ctx, target, err)
	}
	if err := s.refresh(ctx, ledger.KeyOf(target)); err != nil {
		return fmt.Errorf("%w, but %w", kube.ErrApplied, err)
	}
	return nil
}

// readBack follows a failed write, so that the next reconcile decides on fresh state
// even if the informer is stuck (SAFE-1). It returns the write's error.
func (s store[P]) readBack(ctx context.Context, written P, cause error) error {
	if err := s.refresh(ctx, ledger.KeyOf(written)); err != nil {
		log.FromContext(ctx).V(1).Info("Could not read back after a failed write", "error", err)
	}
	if !kube.IsStale(cause) && !kube.IsRefused(cause) && !s.table.Current(written) {
		return fmt.Errorf("%w, but %w", kube.ErrApplied, cause)
	}
	return cause
}

// refresh brings the ledger up to date on one object, with a live read. After a
// nil error, the ledger's having no such object means that there was none (SAFE-2).
func (s store[P]) refresh(ctx context.Context, key ledger.Key) error {
	var none P
	known, reply := s.table.Get(key), copyOf(s.empty)
	found, err := kube.GetInto(ctx, s.live, key, reply)
	if err != nil {
		return fmt.Errorf("reading %s: %w", key.Name, err)
	}
	if !found {
		if known != none {
			s.table.MarkDeleted(known)
		}
		return nil
	}
	if delivered := s.assume(reply); !delivered {
		return kube.ErrCacheBehind
	}
	return nil
}

// assume puts a reply in the ledger, and reports whether the informer has delivered that object before.
func (s store[P]) assume(reply P) bool {
	reply.SetManagedFields(nil)
	return s.table.Assume(reply)
}

func copyOf[P object](original P) P {
	return original.DeepCopyObject().(P)
}
