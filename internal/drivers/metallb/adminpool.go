package metallb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
)

// undoAnnotation, on a pool that was migrated, is a merge patch that opens it again as it was.
const undoAnnotation = "range.drivers.local.sdn.cozystack.io/undo"

// AdminPool is a pool that the plugin takes over for a class.
type AdminPool struct {
	Object *unstructured.Unstructured
	pool   pool
	class  string
}

// FindAdminPool looks in all namespaces if it is given none.
func FindAdminPool(ctx context.Context, reader client.Reader, namespace, name, class string) (*AdminPool, error) {
	list := newList(poolKind)
	if err := reader.List(ctx, list, client.InNamespace(namespace)); meta.IsNoMatchError(err) {
		return nil, errors.New("this cluster has no MetalLB: the kind IPAddressPool is missing")
	} else if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(list.Items, func(object unstructured.Unstructured) bool { return object.GetName() != name })
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("there is no IPAddressPool %q in %s: see kubectl get ipaddresspools.metallb.io -A", name, cmp.Or(namespace, "any namespace"))
	case len(found) > 1:
		return nil, fmt.Errorf("namespaces %s and %s both have a pool %s: give MetalLB's with -n", found[0].GetNamespace(), found[1].GetNamespace(), name)
	}
	p := &AdminPool{Object: &found[0], pool: readPool(&found[0]), class: class}
	if problem := p.pool.checkNameable(class); problem != nil {
		return nil, problem
	}
	return p, nil
}

// Reload reads the pool again.
func (p *AdminPool) Reload(ctx context.Context, reader client.Reader) error {
	err := reader.Get(ctx, client.ObjectKeyFromObject(p.Object), p.Object)
	p.pool = readPool(p.Object)
	return err
}

// Name returns the pool's name.
func (p *AdminPool) Name() string { return p.pool.name }

// Contains reports an IP of the pool.
func (p *AdminPool) Contains(ip netip.Addr) bool { return p.pool.ips.Contains(ip) }

// IsAskedFor reports whether a Service names the pool, or pins one of its IPs.
func (p *AdminPool) IsAskedFor(service *corev1.Service) bool {
	_, name := annotated(service, poolKey)
	return name == p.Name() || slices.ContainsFunc(pinInForce(service).ips(), p.Contains)
}

// Admits reports whether a Service would keep its IPs if the pool were closed now.
func (p *AdminPool) Admits(service *corev1.Service) bool {
	return service.Labels[GateLabel] == gateOf(p.class) && sameIPs((&LoadBalancer{}).PinnedIPs(service), driver.IngressIPs(service))
}

// NewClass returns a class for the pool that is open to the same namespaces, and a note if it cannot be.
func (p *AdminPool) NewClass(services []corev1.Service) (class *v1alpha1.IPAddressClass, note string) {
	wanted := map[string]string{"pool": p.Name()}
	// MetalLB notes the pool on the Services that it serves, and they all have the loadBalancerClass that it runs with.
	for i := range services {
		if _, from := annotated(&services[i], "ip-allocated-from-pool"); from == p.Name() && services[i].Spec.LoadBalancerClass != nil {
			wanted["loadBalancerClass"] = *services[i].Spec.LoadBalancerClass
		}
	}
	parameters, _ := json.Marshal(map[string]map[string]string{"metallb": wanted}) // Strings always can be.
	class = &v1alpha1.IPAddressClass{
		ObjectMeta: metav1.ObjectMeta{Name: p.class},
		Spec: v1alpha1.IPAddressClassSpec{
			Provisioner: ranges.Name, ReclaimPolicy: v1alpha1.ReclaimRetain, Parameters: &runtime.RawExtension{Raw: parameters},
		},
	}
	limits := p.pool.spec.ServiceAllocation
	switch selectors := limits.NamespaceSelectors; {
	case len(selectors) == 0 && len(limits.Namespaces) > 0:
		class.Spec.AllowedNamespaces = &v1alpha1.AllowedNamespaces{Names: limits.Namespaces}
	case len(selectors) == 1 && len(selectors[0].MatchExpressions) == 0 && len(selectors[0].MatchLabels) > 0:
		class.Spec.AllowedNamespaces = &v1alpha1.AllowedNamespaces{Names: limits.Namespaces, MatchLabels: selectors[0].MatchLabels}
	case len(selectors) > 0:
		note = "the pool keeps its namespaceSelectors, which a class cannot express. Set allowedNamespaces on the class, " +
			"or other namespaces can claim IPs that their Services cannot get. "
	}
	if len(limits.ServiceSelectors) > 0 && !p.pool.isGatedFor(p.class) {
		note += "the pool's serviceSelectors give way to the driver's label, so any Service with a claim of the class can use it."
	}
	return class, strings.TrimSpace(note)
}

// CheckClass returns an error unless a class that exists is one for this pool.
func (p *AdminPool) CheckClass(class *v1alpha1.IPAddressClass) error {
	if class.Spec.Provisioner != ranges.Name {
		return fmt.Errorf("class %s is served by %q, and not by the range driver: give a new name with --class", class.Name, class.Spec.Provisioner)
	}
	if settingsIn(class).Pool != p.Name() {
		return fmt.Errorf("class %s exists, and its parameters are not metallb: {pool: %s}: give a new name with --class, or correct them",
			class.Name, p.Name())
	}
	return nil
}

// CheckRivals returns an error if another class uses the pool. Cozystack's driver, for one, needs it open.
func (p *AdminPool) CheckRivals(classes []v1alpha1.IPAddressClass) error {
	for i := range classes {
		rival := &classes[i]
		var theirs struct{ Pool string }
		if rival.Spec.Parameters != nil && strings.HasPrefix(rival.Spec.Provisioner, "metallb.") {
			_ = json.Unmarshal(rival.Spec.Parameters.Raw, &theirs) // Other shapes name no pool.
		}
		if rival.Name != p.class && cmp.Or(theirs.Pool, settingsIn(rival).Pool) == p.Name() {
			return fmt.Errorf("class %s of driver %q uses pool %s already, and a pool serves one class", rival.Name, rival.Spec.Provisioner, p.Name())
		}
	}
	return nil
}

// CheckServices says why the driver would not attach the IPs that a Service has, or several that share them.
func (p *AdminPool) CheckServices(services []*corev1.Service, class *v1alpha1.IPAddressClass) error {
	lb, loadBalancerClass := &LoadBalancer{}, settingsIn(class).LoadBalancerClass
	for _, service := range services {
		ips := driver.IngressIPs(service)
		why := obstacle(service, ips, p.Name())
		switch {
		case service.DeletionTimestamp != nil:
			return fmt.Errorf("service %s is being deleted: wait until it is gone", service.Name)
		case ptr.Deref(service.Spec.LoadBalancerClass, "") != loadBalancerClass:
			return fmt.Errorf("service %s has loadBalancerClass %q, and the class serves %q: set metallb.loadBalancerClass to the one that MetalLB "+
				"runs with, or take the IP from the other load balancer", service.Name, ptr.Deref(service.Spec.LoadBalancerClass, ""), loadBalancerClass)
		case slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !p.Contains(ip) }):
			return fmt.Errorf("service %s has %s, which are not all of the pool: wait for MetalLB to correct that", service.Name, join(ips))
		case why != "":
			return errors.New(strings.TrimSuffix(why, "."))
		case isGreedy(service, len(ips), &p.pool) || prefersBoth(service) && len(ips) > len(service.Spec.IPFamilies):
			return fmt.Errorf("service %s is PreferDualStack with one IP or one cluster IP, in a pool of both families, where MetalLB would add "+
				"any IP of the other: set its ipFamilyPolicy to SingleStack", service.Name)
		case len(services) > 1 && (lb.SharingKey(service) == "" || lb.SharingKey(service) != lb.SharingKey(services[0])):
			return fmt.Errorf("they show one IP without the same %s annotation: give them that, or take the IP off one", prefix+sharingKey)
		}
	}
	return nil
}

// StopAutoAssign is the first of the three edits that close the pool, and also records the way back.
func (p *AdminPool) StopAutoAssign(object *unstructured.Unstructured) {
	if !p.pool.isGatedFor(p.class) && object.GetAnnotations()[undoAnnotation] == "" {
		undo, _ := json.Marshal(map[string]any{
			"metadata": map[string]any{"labels": map[string]any{PoolLabel: nil}, "annotations": map[string]any{undoAnnotation: nil}},
			"spec": map[string]any{
				"autoAssign": p.pool.assignsByItself(), "serviceAllocation": undoServiceAllocation(object, p.pool),
			},
		})
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{undoAnnotation: string(undo)}))
	}
	_ = unstructured.SetNestedField(object.Object, false, "spec", "autoAssign") // The spec is a map.
}

// undoServiceAllocation removes the whole field if there was none, since MetalLB prefers a pool that has it, even empty.
func undoServiceAllocation(object *unstructured.Unstructured, p pool) map[string]any {
	if _, had, _ := unstructured.NestedMap(object.Object, "spec", "serviceAllocation"); !had {
		return nil
	}
	return map[string]any{"serviceSelectors": p.spec.ServiceAllocation.ServiceSelectors}
}

// Label has the admission policy guard the pool's IPs.
func (p *AdminPool) Label(object *unstructured.Unstructured) {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{PoolLabel: gateOf(p.class)}))
}

// Gate has MetalLB take the pool's IPs off every Service without the gate label.
func (p *AdminPool) Gate(object *unstructured.Unstructured) {
	_ = unstructured.SetNestedField(object.Object, gateSelectorFields(p.class), "spec", "serviceAllocation", "serviceSelectors") // Both are maps.
}

// IsGuarded reports whether the admission policy knows of the pool. It also does if there is no such policy to be seen.
func (p *AdminPool) IsGuarded(ctx context.Context, reader client.Reader) (bool, error) {
	binding := newBinding()
	err := reader.Get(ctx, client.ObjectKeyFromObject(binding), binding)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return true, nil
	}
	return slices.Contains(strings.Fields(binding.GetAnnotations()[guardedPools]), p.Name()), err
}
