package metallb

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go4.org/netipx"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// The writes of MetalLB's own objects.

// errUnusable marks an error that the class's admin needs to know of.
var errUnusable = errors.New("MetalLB cannot be configured")

func unusable(err error) *driver.Problem {
	problem := driver.Problemf(ranges.ReasonBackendUnusable, "%v.", err)
	problem.RetryAfter = recheckTime
	return problem
}

const poolKind, bgpKind = "IPAddressPool", "BGPAdvertisement"

var advertisementKinds = map[string]string{"L2": "L2Advertisement", "BGP": bgpKind}

// setPool makes a class's pool cover just these IPs. With none it removes the pool, since an empty one would freeze MetalLB.
func (lb *LoadBalancer) setPool(ctx context.Context, class string, wanted pool) error {
	if isEmpty(wanted.ips) {
		return lb.remove(ctx, poolKind, class)
	}
	return lb.put(ctx, poolKind, class, func(object *unstructured.Unstructured) error {
		return errors.Join(
			setEntries(object, wanted),
			unstructured.SetNestedField(object.Object, false, "spec", "autoAssign"),
			unstructured.SetNestedField(object.Object, false, "spec", "avoidBuggyIPs"),
			unstructured.SetNestedField(object.Object, map[string]any{"serviceSelectors": gateSelectorFields(class)}, "spec", "serviceAllocation"),
		)
	})
}

func gateSelectorFields(class string) []any {
	return []any{map[string]any{"matchLabels": map[string]any{GateLabel: gateOf(class)}}}
}

func setEntries(object *unstructured.Unstructured, wanted pool) error {
	annotations := labels.Merge(object.GetAnnotations(), labels.Set{spareAnnotation: strings.Join(cidrsOf(wanted.spare()), " ")})
	if annotations[spareAnnotation] == "" {
		delete(annotations, spareAnnotation)
	}
	object.SetAnnotations(annotations)
	return unstructured.SetNestedStringSlice(object.Object, cidrsOf(wanted.ips), "spec", "addresses")
}

// trimPool takes spare IPs out of another class's pool, unless that has changed since it was seen to have these.
func (lb *LoadBalancer) trimPool(ctx context.Context, wanted pool, seen *netipx.IPSet) error {
	object := lb.object(poolKind, wanted.name)
	if err := lb.client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	if current := readPool(object); !current.ips.Equal(seen) || !current.used.Equal(wanted.used) {
		return apierrors.NewConflict(version.WithResource("ipaddresspools").GroupResource(), wanted.name, errors.New("it has changed"))
	}
	if err := setEntries(object, wanted); err != nil {
		return err
	}
	return classify(lb.client.Update(ctx, object))
}

// advertise leaves a class with the one advertisement that its settings ask for, if any.
func (lb *LoadBalancer) advertise(ctx context.Context, class string, wanted *settings) error {
	var wantedKind string
	if wanted != nil {
		wantedKind = advertisementKinds[wanted.Advertise]
	}
	// The new one comes first, so that the IPs stay reachable.
	if wantedKind != "" {
		err := lb.put(ctx, wantedKind, class, func(object *unstructured.Unstructured) error {
			return unstructured.SetNestedStringSlice(object.Object, []string{poolName(class)}, "spec", "ipAddressPools")
		})
		if err != nil {
			return err
		}
	}
	for _, kind := range advertisementKinds {
		if kind != wantedKind {
			if err := lb.remove(ctx, kind, class); err != nil {
				return err
			}
		}
	}
	return nil
}

func (lb *LoadBalancer) object(kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(version.WithKind(kind))
	object.SetNamespace(lb.Namespace)
	object.SetName(name)
	return object
}

// isOurs takes an object that has the name of the class's pool.
func isOurs(object *unstructured.Unstructured, class string) bool {
	if object.GetKind() == poolKind {
		return readPool(object).isFor(class)
	}
	return object.GetAnnotations()[classAnnotation] == class || object.GetLabels()[PoolLabel] == gateOf(class)
}

// put sets fields of the spec, and keeps those that an admin has added.
func (lb *LoadBalancer) put(ctx context.Context, kind, class string, setSpec func(*unstructured.Unstructured) error) error {
	object := lb.object(kind, poolName(class))
	_, err := controllerutil.CreateOrUpdate(ctx, lb.client, object, func() error {
		if object.GetUID() != "" && !isOurs(object, class) {
			return fmt.Errorf("%s %s exists and is not this driver's; rename or delete it, or give it the label %s=%s",
				kind, object.GetName(), PoolLabel, gateOf(class))
		}
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{classAnnotation: class}))
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{PoolLabel: gateOf(class)}))
		return setSpec(object)
	})
	if apierrors.IsNotFound(err) && object.GetUID() == "" {
		return fmt.Errorf("%w: %w; is --metallb-namespace right?", errUnusable, err)
	}
	return classify(err)
}

func (lb *LoadBalancer) remove(ctx context.Context, kind, class string) error {
	object := lb.object(kind, poolName(class))
	if err := lb.client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || !isOurs(object, class) {
		return client.IgnoreNotFound(err)
	}
	err := lb.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
	return classify(client.IgnoreNotFound(err))
}

// classify takes the error of a write. Unless somebody else just wrote first, the class's objects are not as
// its parameters say, be it for a refusal, a webhook that is down, or an object that is too large.
func classify(err error) error {
	if err == nil || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errUnusable, err)
}
