package kube

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/events"
)

const (
	// freeRewrites is how many rewrites in a row are made at once. After them the wait doubles, from a second.
	freeRewrites   = 3
	maxRewriteWait = 2 * time.Minute
	// rewriteCalm ends a row of rewrites.
	rewriteCalm = 10 * time.Minute
	// rewriteWarningInterval is under the hour for which an event is kept.
	rewriteWarningInterval = 30 * time.Minute
)

// Rewrites slows down a controller whose writes to an object somebody keeps undoing. The zero value is ready for use.
type Rewrites struct {
	mu       sync.Mutex
	byObject map[types.NamespacedName]rewrites
}

type rewrites struct {
	uid          types.UID
	inARow       int
	last, warned time.Time
}

// Wait returns how long the object's next rewrite must wait.
func (r *Rewrites) Wait(object client.Object) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	past := r.byObject[client.ObjectKeyFromObject(object)]
	if past.uid != object.GetUID() || past.inARow < freeRewrites {
		return 0
	}
	wait := min(time.Second<<min(past.inARow-freeRewrites, 10), maxRewriteWait)
	return max(time.Until(past.last.Add(wait)), 0)
}

// Note counts a rewrite, and reports whether to warn of it. The first is no cause for that.
func (r *Rewrites) Note(object client.Object) (warn bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key, now := client.ObjectKeyFromObject(object), time.Now()
	past := r.byObject[key]
	if past.uid != object.GetUID() {
		past = rewrites{uid: object.GetUID()}
	}
	warn = !past.last.IsZero() && now.Sub(past.warned) > rewriteWarningInterval
	if warn {
		past.warned = now
	}
	if now.Sub(past.last) > rewriteCalm {
		past.inARow = 0
	}
	past.inARow, past.last = past.inARow+1, now
	if r.byObject == nil {
		r.byObject = map[types.NamespacedName]rewrites{}
	}
	r.byObject[key] = past
	return warn
}

// Forget is for an object that is gone, or needs no such write any more.
func (r *Rewrites) Forget(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byObject, key)
}

// DescribeReset says who keeps removing something from a Service, and what to do. The API server does not record
// who removed a field, so this names the managers of the other fields, but for our own, the latest writer first.
func DescribeReset(service client.Object, removed string) string {
	entries := slices.Clone(service.GetManagedFields())
	slices.SortStableFunc(entries, func(a, b metav1.ManagedFieldsEntry) int { return timeOf(b).Compare(timeOf(a)) })
	var managers []string
	for _, entry := range entries {
		ours := entry.Manager == CoreName || entry.Manager == "kubectl-ipaddr" || strings.HasSuffix(entry.Manager, "-driver")
		if entry.Subresource == "" && !ours && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	who := "Something"
	if len(managers) > 0 {
		who = "Something, probably the field manager " + events.Shorten(strings.Join(managers, " or "), 200) + ","
	}
	return fmt.Sprintf("%s keeps removing %s, and each time the Service can lose its IP. The waits before a repair grow to %s. "+
		"Have that program keep the labels and annotations of others, or ask an admin to install the admission policy "+
		"address-controller-keep-attached.", who, removed, maxRewriteWait)
}

func timeOf(entry metav1.ManagedFieldsEntry) time.Time {
	if entry.Time == nil {
		return time.Time{}
	}
	return entry.Time.Time
}
