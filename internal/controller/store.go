package controller

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/internal/ledger"
)

type object interface {
	comparable
	client.Object
}

// store is the only way from the reconcilers to the API server for one of our
// kinds. Every write is a compare-and-swap, and the ledger learns every reply.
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
		return s.writer.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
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
		return before, nil
	}
	if err := send(after); err != nil {
		return before, s.failed(ctx, before, err)
	}
	switch {
	case after.GetDeletionTimestamp() != nil && len(after.GetFinalizers()) == 0:
		s.table.Bury(after)
	case after.GetResourceVersion() == before.GetResourceVersion():
		// Trying again at once would spin.
		return before, apierrors.NewBadRequest("the API server dropped the change: a mutating webhook or an outdated CRD may be the cause")
	default:
		s.learn(after)
	}
	return after, nil
}

func (s store[P]) delete(ctx context.Context, doomed P) error {
	// Names derive from IPs and so recur: the UID alone says which object is meant.
	exactly := client.Preconditions{UID: new(doomed.GetUID()), ResourceVersion: new(doomed.GetResourceVersion())}
	if err := s.writer.Delete(ctx, copyOf(doomed), exactly); err != nil {
		return s.failed(ctx, doomed, err)
	}
	if err := s.refresh(ctx, ledger.KeyOf(doomed)); err != nil {
		return fmt.Errorf("%w, but %w", errTookEffect, err)
	}
	return nil
}

// failed lets the next pass start from fresh state, even if the informer is stuck.
func (s store[P]) failed(ctx context.Context, written P, cause error) error {
	if err := s.refresh(ctx, ledger.KeyOf(written)); err != nil {
		log.FromContext(ctx).V(1).Info("Could not read back after a failed write", "error", err)
	}
	if !outraced(cause) && !refused(cause) && !s.table.Current(written) {
		return fmt.Errorf("%w, but %w", errTookEffect, cause)
	}
	return cause
}

// refresh brings the ledger up to date on one object, with a live read. After a
// nil error, the ledger's having no such object means that there was none.
func (s store[P]) refresh(ctx context.Context, key ledger.Key) error {
	if key.Name == "" || len(content.IsPathSegmentName(key.Name)) > 0 {
		return nil // Nothing can have such a name, and the client would refuse to ask.
	}
	var none P
	known, found := s.table.Get(key), copyOf(s.empty)
	switch err := s.live.Get(ctx, key, found); {
	case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err):
		if known != none {
			s.table.Bury(known)
		}
	case err != nil:
		return fmt.Errorf("reading %s: %w", key.Name, err)
	case !s.learn(found):
		return errCacheBehind
	}
	return nil
}

func (s store[P]) learn(reply P) bool {
	reply.SetManagedFields(nil)
	return s.table.Learn(reply)
}

func copyOf[P object](original P) P {
	return original.DeepCopyObject().(P)
}
