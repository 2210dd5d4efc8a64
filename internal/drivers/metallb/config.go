package metallb

import (
	"context"
	"errors"
	"fmt"

	"go4.org/netipx"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"sdn.cozystack.io/address-controller/pkg/driver"
)

// The writes of MetalLB's own objects.

// errUnusable marks an error that lasts until an admin acts.
var errUnusable = errors.New("MetalLB cannot be configured")

var advertisementKinds = map[string]string{"L2": "L2Advertisement", "BGP": "BGPAdvertisement"}

// setPool makes a class's pool cover just these IPs. With none it removes the pool, since an empty one would freeze MetalLB.
func (lb *LoadBalancer) setPool(ctx context.Context, class string, ips *netipx.IPSet) error {
	var entries []any
	for _, subnet := range ips.Prefixes() {
		entries = append(entries, subnet.String()) // The admission policy reads only CIDRs.
	}
	if len(entries) == 0 {
		return lb.remove(ctx, "IPAddressPool", class)
	}
	return lb.put(ctx, "IPAddressPool", class, map[string]any{
		"addresses": entries, "autoAssign": false, "avoidBuggyIPs": false,
		"serviceAllocation": map[string]any{"serviceSelectors": []any{map[string]any{"matchLabels": map[string]any{GateLabel: gateOf(class)}}}},
	})
}

// advertise leaves a class with the one advertisement that its settings ask for, if any.
func (lb *LoadBalancer) advertise(ctx context.Context, class string, wanted *settings) error {
	var wantedKind string
	if wanted != nil {
		wantedKind = advertisementKinds[wanted.Advertise]
	}
	// The new one comes first, so that the IPs stay reachable.
	if wantedKind != "" {
		if err := lb.put(ctx, wantedKind, class, map[string]any{"ipAddressPools": []any{poolName(class)}}); err != nil {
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

func (lb *LoadBalancer) object(kind, class string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(version.WithKind(kind))
	object.SetNamespace(lb.Namespace)
	object.SetName(poolName(class))
	return object
}

// put sets the given fields of the spec, and keeps those that an admin has added.
func (lb *LoadBalancer) put(ctx context.Context, kind, class string, spec map[string]any) error {
	object := lb.object(kind, class)
	_, err := controllerutil.CreateOrUpdate(ctx, lb.client, object, func() error {
		if object.GetUID() != "" && object.GetAnnotations()[classAnnotation] != class {
			return fmt.Errorf("%w: %s %s exists and is not this driver's; rename or delete it", errUnusable, kind, object.GetName())
		}
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{classAnnotation: class}))
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{poolLabel: gateOf(class)}))
		for field, value := range spec {
			if err := unstructured.SetNestedField(object.Object, value, "spec", field); err != nil {
				return err
			}
		}
		return nil
	})
	if apierrors.IsNotFound(err) && object.GetUID() == "" {
		return fmt.Errorf("%w: %w; is --metallb-namespace right?", errUnusable, err)
	}
	return classify(err)
}

func (lb *LoadBalancer) remove(ctx context.Context, kind, class string) error {
	object := lb.object(kind, class)
	err := lb.client.Get(ctx, client.ObjectKeyFromObject(object), object)
	if err == nil && object.GetAnnotations()[classAnnotation] == class {
		err = lb.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
	}
	return classify(client.IgnoreNotFound(err))
}

func classify(err error) error {
	if driver.IsRefused(err) {
		return fmt.Errorf("%w: %w", errUnusable, err)
	}
	return err
}
