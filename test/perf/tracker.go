package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// tracker follows the objects of one kind through a watch.
type tracker struct {
	// changed has a value if anything has changed since it was last read.
	changed chan struct{}

	mu      sync.Mutex
	objects map[types.UID]tracked
	phases  map[string]int
	// boundAt is when an object was last seen to become Bound, by namespace and under "".
	boundAt map[string]time.Time
	// onChange, if set, sees every new version.
	onChange func(client.Object)
}

type tracked struct {
	name string
	view
}

func track(ctx context.Context, cluster *controlplane.ControlPlane, kind client.Object) *tracker {
	t := &tracker{changed: make(chan struct{}, 1), objects: map[types.UID]tracked{}, phases: map[string]int{}, boundAt: map[string]time.Time{}}
	informers, err := cache.New(cluster.Config, cache.Options{Scheme: cluster.Client.Scheme(), DefaultTransform: cache.TransformStripManagedFields()})
	must(err)
	informer, err := informers.GetInformer(ctx, kind)
	must(err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { t.see(added.(client.Object), false) },
		UpdateFunc: func(_, updated any) { t.see(updated.(client.Object), false) },
		DeleteFunc: func(deleted any) {
			if missed, isTombstone := deleted.(toolscache.DeletedFinalStateUnknown); isTombstone {
				deleted = missed.Obj
			}
			t.see(deleted.(client.Object), true)
		},
	})
	must(err)
	go func() { _ = informers.Start(ctx) }() // It fails only if started twice.
	informers.WaitForCacheSync(ctx)
	return t
}

func (t *tracker) see(object client.Object, gone bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, known := t.objects[object.GetUID()]
	after := tracked{name: object.GetName(), view: viewOf(object)}
	if gone {
		after.view = view{phase: "gone"}
	}
	if known {
		t.phases[before.phase]--
	}
	t.phases[after.phase]++
	t.objects[object.GetUID()] = after
	if after.phase == "Bound" && before.phase != "Bound" {
		t.boundAt[""], t.boundAt[object.GetNamespace()] = time.Now(), time.Now()
	}
	if t.onChange != nil && !gone {
		t.onChange(object)
	}
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

func (t *tracker) notify(onChange func(client.Object)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.onChange = onChange
}

func (t *tracker) count(phase string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.phases[phase]
}

func (t *tracker) lastBound() time.Time { return t.lastBoundIn("") }

func (t *tracker) lastBoundIn(namespace string) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.boundAt[namespace]
}

// checkBindings fails unless each Bound claim shows exactly the one object that points at it, and no other claim has any.
func checkBindings(claims, supply *tracker) error {
	claims.mu.Lock()
	defer claims.mu.Unlock()
	supply.mu.Lock()
	defer supply.mu.Unlock()
	given := map[types.UID][]string{}
	for _, object := range supply.objects {
		given[object.holder] = append(given[object.holder], object.name)
	}
	for uid, claim := range claims.objects {
		want := 0
		if claim.phase == "Bound" {
			want = 1
		}
		if claim.phase != "gone" && (len(claim.holds) != want || !slices.Equal(claim.holds, given[uid])) {
			return fmt.Errorf("claim %s is %s and shows %v, while %v point at it", claim.name, claim.phase, claim.holds, given[uid])
		}
	}
	return nil
}
