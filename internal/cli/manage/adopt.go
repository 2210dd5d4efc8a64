package manage

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// AdoptionAdvisor returns a load balancer's notes on a Service whose IPs have been adopted into a class.
type AdoptionAdvisor func(ctx context.Context, reader client.Reader, service *corev1.Service, ips []netip.Addr, class string) []string

// Adopt brings a Service's IPs under a claim. With no claimName, that is the Service's usual one.
func Adopt(ctx context.Context, e *editor.Editor, key client.ObjectKey, className, claimName string, advise AdoptionAdvisor) error {
	s, err := snapshot.Take(ctx, e.Client, kinds.Address, kinds.Claim, kinds.Class, kinds.Service, kinds.Namespace)
	if err != nil {
		return err
	}
	class, err := s.LiveClass(className)
	if err != nil {
		return err
	}
	service := s.Service(key)
	if service == nil {
		return fmt.Errorf("there is no Service %s in namespace %s", key.Name, key.Namespace)
	}
	ips := snapshot.IngressIPs(service)
	claim, err := claimToAdopt(s, service, class, ledger.Key{Namespace: key.Namespace, Name: cmp.Or(claimName, binding.ClaimNameOf(service))})
	if err != nil {
		return err
	}
	for _, ip := range ips {
		if err := checkAdoptable(s, ip, service, claim, class); err != nil {
			return err
		}
	}

	// The claim names its first address, and so takes no other while that is missing.
	// The Service names the claim before the driver can see the IP as stolen.
	if claim.UID != "" {
		e.Unchanged(claim)
	} else if err := e.Create(ctx, claim); err != nil {
		return err
	}
	if err := nameClaimOn(ctx, e, service, claim); err != nil {
		return err
	}
	for _, ip := range slices.Backward(ips) {
		if err := preBind(ctx, e, s, ip, claim, class); err != nil {
			return err
		}
	}
	for _, note := range advise(ctx, e.Client, service, ips, class.Name) {
		e.Note("%s", note)
	}
	return nil
}

func nameClaimOn(ctx context.Context, e *editor.Editor, service *corev1.Service, claim *v1alpha1.IPAddressClaim) error {
	return editor.Patch(ctx, e, service, "annotated", func(service *corev1.Service) {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, v1alpha1.ServiceClaimAnnotation, claim.Name)
	})
}

// claimToAdopt returns the claim of an earlier run, or a new one with no UID.
func claimToAdopt(s *snapshot.Snapshot, service *corev1.Service, class *v1alpha1.IPAddressClass, key ledger.Key) (*v1alpha1.IPAddressClaim, error) {
	ips, facts := snapshot.IngressIPs(service), s.ClaimFacts(key)
	named, _ := snapshot.ClaimNamedBy(service)
	switch {
	case len(ips) == 0:
		return nil, fmt.Errorf("%s shows no IP to adopt", kinds.NameOf(service))
	case len(ips) > 2 || len(ips) == 2 && ips[0].Is4() == ips[1].Is4():
		return nil, fmt.Errorf("%s shows %v, and a claim holds one IP of each family", kinds.NameOf(service), ips)
	case named != key && s.Claims.Get(named) != nil:
		return nil, fmt.Errorf("%s names claim %s already: remove that annotation first", kinds.NameOf(service), named.Name)
	case !class.Allows(key.Namespace, facts.NamespaceLabels):
		return nil, fmt.Errorf("class %s is reserved for other namespaces", class.Name)
	}
	wanted := v1alpha1.IPAddressClaimSpec{ClassName: class.Name, Family: v1alpha1.FamilyOf(ips[0]), AddressName: v1alpha1.ObjectName(ips[0])}
	if len(ips) == 2 {
		wanted.Family = v1alpha1.FamilyDual
	}
	if existing := s.AddressesByIP[ips[0]]; len(existing) > 0 {
		wanted.AddressName = existing[0].Name
	}
	if facts.Claim == nil {
		return &v1alpha1.IPAddressClaim{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: wanted}, nil
	}
	if metav1.GetControllerOf(facts.Claim) != nil {
		return nil, fmt.Errorf("%s exists, and goes with its owner: to make its IP outlive that, %s", kinds.NameOf(facts.Claim), howToKeep(facts.Claim))
	}
	held := binding.Judge(facts).Held
	foreign := slices.ContainsFunc(held, func(a *v1alpha1.IPAddress) bool { return !slices.Contains(ips, a.IP()) })
	if facts.Claim.DeletionTimestamp != nil || foreign || facts.Claim.Spec != wanted && len(held) < len(ips) {
		return nil, fmt.Errorf("%s exists and is not for this IP: delete it, or choose another name with --claim", kinds.NameOf(facts.Claim))
	}
	return facts.Claim, nil
}

func checkAdoptable(s *snapshot.Snapshot, ip netip.Addr, service *corev1.Service,
	claim *v1alpha1.IPAddressClaim, class *v1alpha1.IPAddressClass,
) error {
	for _, other := range s.ServicesByIP[ip] {
		if other != service {
			return fmt.Errorf("%s shows %s too, and a claim serves one Service", kinds.NameOf(other), ip)
		}
	}
	if len(s.AddressesByIP[ip]) == 0 {
		if namesake := s.Addresses.Get(ledger.Key{Name: v1alpha1.ObjectName(ip)}); namesake != nil {
			return checkAddable(s, ip, class.Name)
		}
		return nil
	}
	address, err := s.FindAddress(ip.String())
	if err != nil {
		return err
	}
	if holder, claimed := binding.ClaimKey(address); claimed && !binding.PointsAt(address, claim) {
		return fmt.Errorf("%s is reserved for claim %q: see kubectl ipaddr explain %s", ip, holder, ip)
	}
	return checkAddable(s, ip, class.Name)
}

func preBind(ctx context.Context, e *editor.Editor, s *snapshot.Snapshot, ip netip.Addr,
	claim *v1alpha1.IPAddressClaim, class *v1alpha1.IPAddressClass,
) error {
	point := func(address *v1alpha1.IPAddress) { address.Spec.ClaimRef = new(binding.RefTo(claim)) }
	if existing := s.AddressesByIP[ip]; len(existing) > 0 {
		return editor.Patch(ctx, e, existing[0], "bound to "+kinds.NameOf(claim), point)
	}
	address := newAddress(ip, class)
	point(address)
	return e.Create(ctx, address)
}
