package conformance

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// countIngressIPs counts the binding's IPs in a Service's status.
func (b binding) countIngressIPs(service *corev1.Service) int {
	count := 0
	for _, address := range b.addresses {
		if slices.ContainsFunc(service.Status.LoadBalancer.Ingress, func(ingress corev1.LoadBalancerIngress) bool {
			ip, _ := v1alpha1.ParseIP(ingress.IP)
			return ip == address.IP()
		}) {
			count++
		}
	}
	return count
}

// associatedWith reports whether every address is, or for nil is with nothing.
func (b binding) associatedWith(service *corev1.Service) bool {
	var want *v1alpha1.AssociationReference
	if service != nil {
		want = &v1alpha1.AssociationReference{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
	}
	return !slices.ContainsFunc(b.addresses, func(a *v1alpha1.IPAddress) bool { return !ptr.Equal(a.Status.AssociatedTo, want) })
}

// objectsWith lists the addresses before the Service, so that what is read of the Service is the newer.
func (b binding) objectsWith(service *corev1.Service) []client.Object {
	var objects []client.Object
	for _, address := range b.addresses {
		objects = append(objects, address)
	}
	return append(objects, service)
}

func (s *suite) newService(namespace string, annotations map[string]string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "service-", Annotations: annotations},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 443}}, IPFamilies: []corev1.IPFamily{corev1.IPFamily(s.Family)},
		},
	}
}

// createServiceFor creates a Service that names the claim, and would get no auto-claim without.
func (s *suite) createServiceFor(ctx context.Context, b binding, namespace string) (*corev1.Service, error) {
	service := s.newService(namespace, map[string]string{v1alpha1.ServiceClaimAnnotation: b.claim.Name, v1alpha1.ServiceAutoClaimAnnotation: "false"})
	if err := s.reload(ctx, s.class); err != nil {
		return nil, err
	}
	if s.class.Status.LoadBalancerClass != "" {
		service.Spec.LoadBalancerClass = new(s.class.Status.LoadBalancerClass)
	}
	if b.claim.Spec.Family == v1alpha1.FamilyDual {
		service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	}
	if err := s.client.Create(ctx, service); err != nil {
		return nil, blocked("the cluster refuses the Service: " + err.Error())
	}
	return service, nil
}

// isAttached reports whether associatedTo names the Service, and its status agrees.
func (s *suite) isAttached(b binding, service *corev1.Service) bool {
	if !b.associatedWith(service) {
		return false
	}
	if s.HostnameIngress && hasHostname(service) {
		return true
	}
	return b.countIngressIPs(service) == len(b.addresses)
}

func hasHostname(service *corev1.Service) bool {
	return slices.ContainsFunc(service.Status.LoadBalancer.Ingress, func(ingress corev1.LoadBalancerIngress) bool { return ingress.Hostname != "" })
}

func (s *suite) awaitAttached(ctx context.Context, b binding, service *corev1.Service) error {
	err := s.await(ctx, "a Service to show its claim's IPs, and associatedTo to name it",
		func() bool { return s.isAttached(b, service) }, b.objectsWith(service)...)
	if err != nil && !s.HostnameIngress && hasHostname(service) {
		return fmt.Errorf("%w; it shows a hostname, so try --hostname-ingress", err)
	}
	return err
}

// attach binds a claim, and waits until a new Service has its IPs.
func (s *suite) attach(ctx context.Context, family v1alpha1.Family) (binding, *corev1.Service, error) {
	b, err := s.requireBound(ctx, family)
	if err != nil {
		return b, nil, err
	}
	service, err := s.createServiceFor(ctx, b, s.namespace)
	if err != nil {
		return b, nil, err
	}
	return b, service, s.awaitAttached(ctx, b, service)
}

// requireAttached is attach for a check that is about something else.
func (s *suite) requireAttached(ctx context.Context, family v1alpha1.Family) (binding, *corev1.Service, error) {
	b, service, err := s.attach(ctx, family)
	if err != nil {
		return b, service, blocked("it needs an attached Service: " + err.Error())
	}
	return b, service, nil
}
