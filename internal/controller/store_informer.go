package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/internal/kube"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// addEventHandler connects the kind's informer to the ledger.
func (s store[P]) addEventHandler(ctx context.Context, informers cache.Informers) (toolscache.ResourceEventHandlerRegistration, error) {
	informer, err := informers.GetInformer(ctx, s.empty)
	if err != nil {
		return nil, err
	}
	var none P
	return informer.AddEventHandler(kube.OnChange(func(before, after P) {
		if after == none {
			s.table.Forget(ledger.KeyOf(before))
		} else {
			s.table.Observe(after)
		}
	}))
}

// catchUp returns once the ledger is as new as a consistent list of the kind (SAFE-5). A
// standby's cache may lack the last writes of the leader before it.
func (s store[P]) catchUp(ctx context.Context) error {
	var awaited []metav1.PartialObjectMetadata
	backoff := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 8, Cap: 2 * time.Second}
	return backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		list, err := s.listMetadata(ctx)
		if err != nil {
			log.FromContext(ctx).Error(err, "Could not catch up with the API server, and will try again")
			return false, nil
		}
		// Only the first list counts, or a busy cluster would never be caught up
		// with. Later ones strike off what has been deleted since.
		if awaited == nil {
			awaited = list.Items
		}
		present := sets.New[types.UID]()
		for i := range list.Items {
			present.Insert(list.Items[i].UID)
		}
		awaited = slices.DeleteFunc(s.table.Behind(awaited), func(item metav1.PartialObjectMetadata) bool { return !present.Has(item.UID) })
		if len(awaited) > 0 {
			return false, nil
		}
		s.table.Baseline(list)
		return true, nil
	})
}

func (s store[P]) listMetadata(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
	kind, err := s.writer.GroupVersionKindFor(s.empty)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := s.live.List(ctx, list); err != nil {
		return nil, fmt.Errorf("listing %s objects: %w", kind.Kind, err)
	}
	return list, nil
}
