package conformance

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// shownBy counts the binding's IPs in a Service's status.
func (b binding) shownBy(service *corev1.Service) int {
	return len(slices.DeleteFunc(slices.Clone(b.addresses), func(address *v1alpha1.IPAddress) bool {
		return !slices.ContainsFunc(service.Status.LoadBalancer.Ingress, func(ingress corev1.LoadBalancerIngress) bool {
			ip, _ := v1alpha1.ParseIP(ingress.IP)
			return ip == address.IP()
		})
	}))
}

// associatedWith reports whether every address is, or for nil is with nothing.
func (b binding) associatedWith(service *corev1.Service) bool {
	var want *v1alpha1.AssociationReference
	if service != nil {
		want = &v1alpha1.AssociationReference{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
	}
	return !slices.ContainsFunc(b.addresses, func(a *v1alpha1.IPAddress) bool { return !ptr.Equal(a.Status.AssociatedTo, want) })
}

// and lists the addresses before the Service, so that what is read of the Service is the newer.
func (b binding) and(service *corev1.Service) []client.Object {
	var objects []client.Object
	for _, address := range b.addresses {
		objects = append(objects, address)
	}
	return append(objects, service)
}

func (t *trial) newService(namespace string, annotations map[string]string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "service-", Annotations: annotations},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 443}}, IPFamilies: []corev1.IPFamily{corev1.IPFamily(t.Family)},
		},
	}
}

// naming creates a Service that names the claim, and would get no auto-claim without.
func (t *trial) naming(ctx context.Context, b binding, namespace string) (*corev1.Service, error) {
	service := t.newService(namespace, map[string]string{v1alpha1.ServiceClaimAnnotation: b.claim.Name, v1alpha1.ServiceAutoClaimAnnotation: "false"})
	if err := t.load(ctx, t.class); err != nil {
		return nil, err
	}
	if t.class.Status.LoadBalancerClass != "" {
		service.Spec.LoadBalancerClass = new(t.class.Status.LoadBalancerClass)
	}
	if b.claim.Spec.Family == v1alpha1.FamilyDual {
		service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	}
	if err := t.client.Create(ctx, service); err != nil {
		return nil, notChecked("the cluster refuses the Service: " + err.Error())
	}
	return service, nil
}

func (t *trial) awaitAttached(ctx context.Context, b binding, service *corev1.Service) error {
	return t.await(ctx, "a Service to show its claim's IPs, and associatedTo to name it",
		func() bool { return b.shownBy(service) == len(b.addresses) && b.associatedWith(service) }, b.and(service)...)
}

func (t *trial) attached(ctx context.Context, family v1alpha1.Family) (binding, *corev1.Service, error) {
	b, err := t.given(ctx, family)
	if err != nil {
		return b, nil, err
	}
	service, err := t.naming(ctx, b, t.home)
	if err != nil {
		return b, nil, err
	}
	return b, service, t.awaitAttached(ctx, b, service)
}

func attaches(family v1alpha1.Family) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		b, service, err := t.attached(ctx, family)
		if err != nil {
			return err
		}
		return inTurn(
			func() error {
				return t.patch(ctx, service, `{"metadata":{"annotations":{"`+v1alpha1.ServiceClaimAnnotation+`":null}}}`)
			},
			func() error {
				return t.await(ctx, "associatedTo to be cleared once the annotation is gone", func() bool { return b.associatedWith(nil) }, b.and(service)...)
			},
			func() error {
				if b.shownBy(service) > 0 {
					return errors.New("associatedTo was cleared while the Service still showed the IP")
				}
				return t.awaitPhase(ctx, b.addresses[0], v1alpha1.AddressBound)
			})
	}
}

func servesOneService(ctx context.Context, t *trial) error {
	b, first, err := t.attached(ctx, t.Family)
	if err != nil {
		return err
	}
	second, err := t.naming(ctx, b, t.home)
	if err != nil {
		return err
	}
	return inTurn(
		func() error {
			return t.never(ctx, "a second Service got the IP of a claim that was in use",
				func() bool { return b.shownBy(second) > 0 || !b.associatedWith(first) }, b.and(second)...)
		},
		func() error { return t.client.Delete(ctx, first) },
		func() error { return t.awaitAttached(ctx, b, second) })
}

func keepsToNamespace(ctx context.Context, t *trial) error {
	b, err := t.given(ctx, t.Family)
	if err != nil {
		return err
	}
	stranger, err := t.naming(ctx, b, t.away)
	if err != nil {
		return err
	}
	return t.never(ctx, "a Service got the IP of a claim in another namespace",
		func() bool { return b.shownBy(stranger) > 0 || !b.associatedWith(nil) }, b.and(stranger)...)
}
