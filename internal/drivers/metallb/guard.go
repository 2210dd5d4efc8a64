package metallb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go4.org/netipx"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// The admission policy on pins learns the classes' IPs from annotations on its own binding. With one object
// for all pools, it runs once for a write. config/range-driver/policies.yaml says why that object is the binding.
const (
	guardName = "address-controller-range-pins"

	guardedCIDRs = "range.drivers.local.sdn.cozystack.io/guarded-cidrs"
	spareCIDRs   = "range.drivers.local.sdn.cozystack.io/spare-cidrs"
	guardedPools = "range.drivers.local.sdn.cozystack.io/guarded-pools"

	// maxGuardEntries is how many CIDRs and pools those may list together. They then fit in the 256 KiB that
	// annotations may have, and the policy stays inside CEL's cost limit.
	maxGuardEntries = 4000

	guardRetry = time.Second
)

var bindingVersion = schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}

func newBinding() *unstructured.Unstructured {
	binding := &unstructured.Unstructured{}
	binding.SetGroupVersionKind(bindingVersion.WithKind("ValidatingAdmissionPolicyBinding"))
	binding.SetName(guardName)
	return binding
}

func (p pool) guardSize() int { return 1 + len(p.ips.Prefixes()) + len(p.spare().Prefixes()) }

func guardSize(all pools) int {
	size := 0
	for _, p := range all {
		if p.gate != "" {
			size += p.guardSize()
		}
	}
	return size
}

func checkGuardSize(size int) *driver.Problem {
	if size <= maxGuardEntries {
		return nil
	}
	return driver.Problemf(ranges.ReasonTooManyRanges, "With this class, the admission policy would have to check %d CIDRs, exclusions and pools, "+
		"and it works up to %d for all classes together: use fewer and wider ranges, and fewer addresses outside them.", size, maxGuardEntries)
}

// guardAnnotations is a pure function.
func guardAnnotations(all pools) map[string]string {
	var guarded, spare netipx.IPSetBuilder
	var names []string
	for _, p := range all {
		if p.gate != "" {
			guarded.AddSet(p.ips)
			spare.AddSet(p.spare())
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return map[string]string{
		guardedCIDRs: groupByLength(ranges.Build(&guarded)),
		spareCIDRs:   groupByLength(ranges.Build(&spare)),
		guardedPools: strings.Join(names, " "),
	}
}

// groupByLength writes CIDRs as the policy reads them: "24,192.0.2.0/24,203.0.113.0/24 64,2001:db8::/64".
func groupByLength(ips *netipx.IPSet) string {
	cidrs := map[int][]string{}
	for _, subnet := range ips.Prefixes() {
		cidrs[subnet.Bits()] = append(cidrs[subnet.Bits()], subnet.String())
	}
	var groups []string
	for _, length := range slices.Sorted(maps.Keys(cidrs)) {
		groups = append(groups, fmt.Sprintf("%d,%s", length, strings.Join(cidrs[length], ",")))
	}
	return strings.Join(groups, " ")
}

// guard keeps those annotations in step with the pools, while this instance is the leader.
type guard struct {
	mgr       manager.Manager
	watcher   dynamic.Interface
	listPools func(context.Context) (pools, error)
	woken     chan struct{}
	// watched is the binding as last watched, or nil.
	watched atomic.Pointer[unstructured.Unstructured]
}

func newGuard(mgr manager.Manager, watcher dynamic.Interface, listPools func(context.Context) (pools, error)) *guard {
	return &guard{mgr: mgr, watcher: watcher, listPools: listPools, woken: make(chan struct{}, 1)}
}

func (g *guard) wake() {
	select {
	case g.woken <- struct{}{}:
	default:
	}
}

// Start implements manager.Runnable.
func (g *guard) Start(ctx context.Context) error {
	informer := dynamicinformer.NewFilteredDynamicInformer(g.watcher, bindingVersion.WithResource("validatingadmissionpolicybindings"), "", 0, nil,
		func(options *metav1.ListOptions) { options.FieldSelector = "metadata.name=" + guardName }).Informer()
	_, err := informer.AddEventHandler(driver.OnChange(func(_, after *unstructured.Unstructured) {
		g.watched.Store(after)
		g.wake()
	}))
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)

	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-g.woken:
		case <-again:
		}
		again = nil
		if err := g.publish(ctx); err != nil && ctx.Err() == nil {
			if !apierrors.IsConflict(err) {
				g.mgr.GetLogger().Error(err, "Could not tell the admission policy of the classes' IPs")
			}
			again = time.After(guardRetry)
		}
	}
}

// ensure returns once the binding has these pools, or later ones. It makes no request if that is known already.
func (g *guard) ensure(ctx context.Context, all pools) error {
	if watched := g.watched.Load(); watched != nil && hasAnnotations(watched, guardAnnotations(all)) {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { return g.publish(ctx) })
}

func hasAnnotations(binding *unstructured.Unstructured, wanted map[string]string) bool {
	return maps.Equal(binding.GetAnnotations(), labels.Merge(binding.GetAnnotations(), wanted))
}

// publish reads the binding before the pools, so that its resourceVersion keeps an older list from replacing a newer one.
func (g *guard) publish(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	binding := newBinding()
	if err := g.mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(binding), binding); err != nil {
		return classifyGuard(client.IgnoreNotFound(err)) // An admin may have left the policy out.
	}
	all, err := g.listPools(ctx)
	if err != nil && !errors.Is(err, errNotInstalled) {
		return err
	}
	annotations := labels.Merge(binding.GetAnnotations(), guardAnnotations(all))
	// Only pools that were written by others can be this large. The policy refuses what it would check until they shrink.
	if apivalidation.ValidateAnnotationsSize(annotations) != nil {
		delete(annotations, guardedCIDRs)
		delete(annotations, spareCIDRs)
	}
	if maps.Equal(annotations, binding.GetAnnotations()) {
		return nil
	}
	patch := client.MergeFromWithOptions(binding.DeepCopy(), client.MergeFromWithOptimisticLock{})
	binding.SetAnnotations(annotations)
	return classifyGuard(g.mgr.GetClient().Patch(ctx, binding, patch))
}

func classifyGuard(err error) error {
	if driver.IsRefused(err) {
		return fmt.Errorf("%w: the admission policy cannot be told of the class's IPs: %w", errUnusable, err)
	}
	return err
}
