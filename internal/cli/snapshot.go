package cli

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// snapshot is the cluster as one command sees it, in the manager's own ledger.
type snapshot struct {
	*ledger.Ledger
	addresses []v1alpha1.IPAddress
	claims    []v1alpha1.IPAddressClaim
	classes   []v1alpha1.IPAddressClass
	services  []corev1.Service

	recording map[netip.Addr][]*v1alpha1.IPAddress
	showing   map[netip.Addr][]*corev1.Service
	// unseen are the kinds that could not be listed in the whole cluster.
	unseen []*kind
}

// survey lists kinds in the order given, and fails if it may not. With addresses
// before claims, a claim that is missing for an address is gone, and not just new.
func (p *plugin) survey(ctx context.Context, kinds ...*kind) (*snapshot, error) {
	return p.list(ctx, kinds, func(_ client.ObjectList, _ *kind, refusal error) error { return refusal })
}

// glimpse is survey with whatever rights there are. For a namespaced kind it falls back on the namespace.
func (p *plugin) glimpse(ctx context.Context, kinds ...*kind) (*snapshot, error) {
	return p.list(ctx, kinds, func(list client.ObjectList, k *kind, _ error) error {
		if !k.namespaced {
			return nil
		}
		if err := p.client.List(ctx, list, client.InNamespace(p.namespace)); !apierrors.IsForbidden(err) {
			return err
		}
		return fmt.Errorf("you may not list %s objects in namespace %s: name one of yours with -n", k.gvk.Kind, p.namespace)
	})
}

func (p *plugin) list(ctx context.Context, kinds []*kind, ifForbidden func(client.ObjectList, *kind, error) error) (*snapshot, error) {
	var (
		addressList   v1alpha1.IPAddressList
		claimList     v1alpha1.IPAddressClaimList
		classList     v1alpha1.IPAddressClassList
		serviceList   corev1.ServiceList
		namespaceList metav1.PartialObjectMetadataList
	)
	namespaceList.SetGroupVersionKind(namespaces.gvk)
	lists := map[*kind]client.ObjectList{
		addresses: &addressList, claims: &claimList, classes: &classList, services: &serviceList, namespaces: &namespaceList,
	}
	s := &snapshot{Ledger: ledger.New(), recording: map[netip.Addr][]*v1alpha1.IPAddress{}, showing: map[netip.Addr][]*corev1.Service{}}
	for _, k := range kinds {
		err := p.client.List(ctx, lists[k])
		if apierrors.IsForbidden(err) {
			s.unseen, err = append(s.unseen, k), ifForbidden(lists[k], k, err)
		}
		if err != nil {
			return nil, err
		}
	}
	s.addresses, s.claims, s.classes, s.services = addressList.Items, claimList.Items, classList.Items, serviceList.Items
	observe(s.Namespaces, namespaceList.Items)
	observe(s.Classes, s.classes)
	observe(s.Claims, s.claims)
	observe(s.Addresses, s.addresses)
	for i := range s.addresses {
		if ip := s.addresses[i].IP(); ip.IsValid() {
			s.recording[ip] = append(s.recording[ip], &s.addresses[i])
		}
	}
	for i := range s.services {
		for _, ip := range shown(&s.services[i]) {
			s.showing[ip] = append(s.showing[ip], &s.services[i])
		}
	}
	return s, nil
}

func observe[T any, P interface {
	*T
	ledger.Object
}](table *ledger.Table[P], items []T) {
	for i := range items {
		table.Observe(&items[i])
	}
}

func (s *snapshot) saw(k *kind) bool { return !slices.Contains(s.unseen, k) }

// address finds the one that an argument means: an IP, a name, or ipaddr/NAME.
func (s *snapshot) address(argument string) (*v1alpha1.IPAddress, error) {
	name, prefixed := addresses.cut(argument)
	if !prefixed {
		name = strings.TrimSpace(argument)
	}
	ip, err := v1alpha1.ParseIP(name)
	switch found := s.Addresses.Get(ledger.Key{Name: name}); {
	case err == nil && len(s.recording[ip]) == 1:
		return s.recording[ip][0], nil
	case err == nil && len(s.recording[ip]) > 1:
		return nil, fmt.Errorf("both %s and %s record %s: name one as ipaddr/NAME", nameOf(s.recording[ip][0]), nameOf(s.recording[ip][1]), ip)
	case found != nil:
		return found, nil
	}
	return nil, fmt.Errorf("there is no address %q: see kubectl get ipaddr", argument)
}

func (s *snapshot) service(key client.ObjectKey) *corev1.Service {
	if i := slices.IndexFunc(s.services, func(service corev1.Service) bool { return ledger.KeyOf(&service) == key }); i >= 0 {
		return &s.services[i]
	}
	return nil
}

// liveClass returns a class that new addresses can join.
func (s *snapshot) liveClass(name string) (*v1alpha1.IPAddressClass, error) {
	switch class := s.class(name); {
	case class == nil:
		return nil, fmt.Errorf("there is no class %q: see kubectl get ipclass", name)
	case class.DeletionTimestamp != nil:
		return nil, fmt.Errorf("class %s is being deleted", name)
	default:
		return class, nil
	}
}

// suppose changes the ledger alone, so that the rules can judge a write before it is made.
func (s *snapshot) suppose(address *v1alpha1.IPAddress, ref v1alpha1.ClaimReference) {
	supposed := address.DeepCopy()
	supposed.Spec.ClaimRef = &ref
	s.Addresses.Forget(ledger.KeyOf(address))
	s.Addresses.Observe(supposed)
}

// whyRefused says why the claim that an address points at does not hold it, or returns "".
func (s *snapshot) whyRefused(name string) string {
	facts := s.AddressFacts(name)
	holdings := binding.Judge(facts.Holder)
	for _, refusal := range holdings.Refused {
		if refusal.Address == facts.Address {
			return refusal.Why
		}
	}
	switch {
	case slices.Contains(holdings.Undecided, facts.Address):
		return strings.TrimSuffix(holdings.Class.Message, ".")
	case !slices.Contains(holdings.Held, facts.Address):
		return "it is being deleted"
	}
	return ""
}

func shown(service *corev1.Service) []netip.Addr {
	var ips []netip.Addr
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if ip, err := v1alpha1.ParseIP(ingress.IP); err == nil && !slices.Contains(ips, ip) {
			ips = append(ips, ip)
		}
	}
	return ips
}

// claimNamedBy returns the key of the claim in a Service's annotation.
func claimNamedBy(service *corev1.Service) (ledger.Key, bool) {
	name, set := service.Annotations[v1alpha1.ServiceClaimAnnotation]
	return ledger.Key{Namespace: service.Namespace, Name: name}, set
}

// shownOutside returns a Service of any other namespace that shows an address's IP, or nil.
func (s *snapshot) shownOutside(address *v1alpha1.IPAddress, namespace string) *corev1.Service {
	for _, service := range s.showing[address.IP()] {
		if service.Namespace != namespace {
			return service
		}
	}
	return nil
}

// checkNotShownElsewhere takes the namespace of the next holder, or "" if that could be any.
func (s *snapshot) checkNotShownElsewhere(address *v1alpha1.IPAddress, namespace string) error {
	if service := s.shownOutside(address, namespace); service != nil {
		return fmt.Errorf("%s still shows %s, and would get the next holder's traffic: detach or delete it first", nameOf(service), address.IP())
	}
	return nil
}

// checkScope catches a mistyped -n, for a command that has found nothing there.
func (p *plugin) checkScope(s *snapshot) error {
	if p.inScope("") || s.Namespaces.Get(ledger.Key{Name: p.namespace}) != nil {
		return nil
	}
	return fmt.Errorf("there is no namespace %q", p.namespace)
}
