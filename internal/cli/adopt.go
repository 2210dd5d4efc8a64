package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

func (p *plugin) adoptCommand() *cobra.Command {
	var class, claim string
	command := p.editing(&cobra.Command{
		Use:   "adopt service/NAME --class CLASS",
		Short: "Bring the IP that a Service has under a claim",
		Long: `Bring the IP that a Service has under a claim, without taking it off the Service.

Creates a claim and an address, and names the claim on the Service. The claim outlives the Service.
It is safe to run again.`,
		Example:           `  kubectl ipaddr adopt service/web -n shop --class public`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(services),
	}, onNamed(services, func(ctx context.Context, e *editor, key ledger.Key, _ []string) error {
		return e.adopt(ctx, key, class, claim)
	}))
	p.addClassFlag(command, &class)
	command.Flags().StringVar(&claim, "claim", "", "The name of the claim. Defaults to the one that the Service names, or else to its own.")
	return command
}

func (e *editor) adopt(ctx context.Context, key ledger.Key, className, claimName string) error {
	s, err := e.survey(ctx, addresses, claims, classes, services, namespaces)
	if err != nil {
		return err
	}
	class, err := s.liveClass(className)
	if err != nil {
		return err
	}
	service := s.service(key)
	if service == nil {
		return fmt.Errorf("there is no Service %s in namespace %s", key.Name, key.Namespace)
	}
	ips := shown(service)
	claim, err := s.claimToAdopt(service, class, ledger.Key{Namespace: key.Namespace, Name: cmp.Or(claimName, binding.ClaimNameOf(service))})
	if err != nil {
		return err
	}
	for _, ip := range ips {
		if err := s.checkAdoptable(ip, service, claim, class); err != nil {
			return err
		}
	}

	// The claim names its first address, and so takes no other while that is missing.
	// The Service names the claim before the driver can see the IP as stolen.
	if claim.UID != "" {
		e.report(claim, unchanged)
	} else if err := e.create(ctx, claim); err != nil {
		return err
	}
	if err := e.nameClaimOn(ctx, service, claim); err != nil {
		return err
	}
	for _, ip := range slices.Backward(ips) {
		if err := e.preBind(ctx, s, ip, claim, class); err != nil {
			return err
		}
	}
	e.adviseHandover(ctx, service, class)
	return nil
}

func (e *editor) nameClaimOn(ctx context.Context, service *corev1.Service, claim *v1alpha1.IPAddressClaim) error {
	return edit(ctx, e, service, "annotated", func(service *corev1.Service) {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, v1alpha1.ServiceClaimAnnotation, claim.Name)
	})
}

// claimToAdopt returns the claim of an earlier run, or a new one with no UID.
func (s *snapshot) claimToAdopt(service *corev1.Service, class *v1alpha1.IPAddressClass, key ledger.Key) (*v1alpha1.IPAddressClaim, error) {
	ips, facts := shown(service), s.ClaimFacts(key)
	named, _ := claimNamedBy(service)
	switch {
	case len(ips) == 0:
		return nil, fmt.Errorf("%s shows no IP to adopt", nameOf(service))
	case len(ips) > 2 || len(ips) == 2 && ips[0].Is4() == ips[1].Is4():
		return nil, fmt.Errorf("%s shows %v, and a claim holds one IP of each family", nameOf(service), ips)
	case named != key && s.Claims.Get(named) != nil:
		return nil, fmt.Errorf("%s names claim %s already: remove that annotation first", nameOf(service), named.Name)
	case !class.Allows(key.Namespace, facts.NamespaceLabels):
		return nil, fmt.Errorf("class %s is reserved for other namespaces", class.Name)
	}
	wanted := v1alpha1.IPAddressClaimSpec{ClassName: class.Name, Family: v1alpha1.FamilyOf(ips[0]), AddressName: v1alpha1.ObjectName(ips[0])}
	if len(ips) == 2 {
		wanted.Family = v1alpha1.FamilyDual
	}
	if existing := s.recording[ips[0]]; len(existing) > 0 {
		wanted.AddressName = existing[0].Name
	}
	if facts.Claim == nil {
		return &v1alpha1.IPAddressClaim{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: wanted}, nil
	}
	if metav1.GetControllerOf(facts.Claim) != nil {
		return nil, fmt.Errorf("%s exists, and goes with its owner: to make its IP outlive that, %s", nameOf(facts.Claim), howToKeep(facts.Claim))
	}
	held := binding.Judge(facts).Held
	foreign := slices.ContainsFunc(held, func(a *v1alpha1.IPAddress) bool { return !slices.Contains(ips, a.IP()) })
	if facts.Claim.DeletionTimestamp != nil || foreign || facts.Claim.Spec != wanted && len(held) < len(ips) {
		return nil, fmt.Errorf("%s exists and is not for this IP: delete it, or choose another name with --claim", nameOf(facts.Claim))
	}
	return facts.Claim, nil
}

func (s *snapshot) checkAdoptable(ip netip.Addr, service *corev1.Service, claim *v1alpha1.IPAddressClaim, class *v1alpha1.IPAddressClass) error {
	for _, other := range s.showing[ip] {
		if other != service {
			return fmt.Errorf("%s shows %s too, and a claim serves one Service", nameOf(other), ip)
		}
	}
	if len(s.recording[ip]) == 0 {
		if namesake := s.Addresses.Get(ledger.Key{Name: v1alpha1.ObjectName(ip)}); namesake != nil {
			return s.clash(ip, class.Name)
		}
		return nil
	}
	address, err := s.address(ip.String())
	if err != nil {
		return err
	}
	if holder, claimed := binding.ClaimKey(address); claimed && !binding.PointsAt(address, claim) {
		return fmt.Errorf("%s is reserved for claim %q: see kubectl ipaddr explain %s", ip, holder, ip)
	}
	return s.clash(ip, class.Name)
}

func (e *editor) preBind(ctx context.Context, s *snapshot, ip netip.Addr, claim *v1alpha1.IPAddressClaim, class *v1alpha1.IPAddressClass) error {
	point := func(address *v1alpha1.IPAddress) { address.Spec.ClaimRef = new(binding.RefTo(claim)) }
	if existing := s.recording[ip]; len(existing) > 0 {
		return edit(ctx, e, existing[0], "bound to "+nameOf(claim), point)
	}
	address := newAddress(ip, class)
	point(address)
	return e.create(ctx, address)
}

func (e *editor) adviseHandover(ctx context.Context, service *corev1.Service, class *v1alpha1.IPAddressClass) {
	for _, note := range metallb.AdoptionAdvice(ctx, e.client, service, shown(service), class.Name) {
		e.note("%s", note)
	}
}
