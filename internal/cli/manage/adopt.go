package manage

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// AdoptionAdvisor returns a load balancer's notes on a Service whose IPs have been adopted into a class.
type AdoptionAdvisor func(ctx context.Context, reader client.Reader, service *corev1.Service, ips []netip.Addr,
	class *v1alpha1.IPAddressClass) []string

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
	adoption, err := PlanAdoption(s, []*corev1.Service{service}, class, cmp.Or(claimName, binding.ClaimNameOf(service)))
	if err != nil {
		return err
	}
	if err := adoption.Link(ctx, e); err != nil {
		return err
	}
	if err := noteIfNotBound(e, adoption.Finish(ctx, e)); err != nil {
		return err
	}
	warnIfTenantsCanEmpty(e, class)
	for _, note := range advise(ctx, e.Client, service, snapshot.IngressIPs(service), class) {
		e.Note("%s", note)
	}
	return nil
}

// Adoption brings the IPs of a Service, or of several that share them, under one claim.
type Adoption struct {
	Services []*corev1.Service
	// Claim and Addresses have no UID while they are yet to be created.
	Claim     *v1alpha1.IPAddressClaim
	Addresses []*v1alpha1.IPAddress
}

// PlanAdoption takes Services of one namespace. It writes nothing, but the snapshot's ledger takes the adoption as done.
func PlanAdoption(s *snapshot.Snapshot, services []*corev1.Service, class *v1alpha1.IPAddressClass, claimName string) (*Adoption, error) {
	addresses, err := addressesToAdopt(s, services, class)
	if err != nil {
		return nil, err
	}
	claim, err := claimToAdopt(s, services, addresses, ledger.Key{Namespace: services[0].Namespace, Name: claimName})
	if err != nil {
		return nil, err
	}
	if isUnfinished(claim, addresses) {
		assumeFinished(s, claim, addresses)
	}
	for _, address := range addresses {
		if err := checkAdoptable(s, address, services, claim); err != nil {
			return nil, err
		}
	}
	return &Adoption{Services: services, Claim: claim, Addresses: addresses}, nil
}

// Link creates what is missing. The Services name the claim before the driver can see the IP as stolen.
func (a *Adoption) Link(ctx context.Context, e *editor.Editor) error {
	if a.Claim.UID != "" {
		e.Unchanged(a.Claim)
	} else if err := e.Create(ctx, a.Claim); err != nil {
		return err
	}
	for _, service := range a.Services {
		// A Service that is deleted now leaves the same claim behind as one that is deleted a moment later.
		if err := nameClaimOn(ctx, e, service, a.Claim); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, address := range a.Addresses {
		if err := preBind(ctx, e, address, a.Claim); err != nil {
			return err
		}
	}
	return nil
}

// Finish waits for the manager to bind the claim, and gives it its final spec.
func (a *Adoption) Finish(ctx context.Context, e *editor.Editor) error {
	if !isUnfinished(a.Claim, a.Addresses) {
		return nil
	}
	return finishClaim(ctx, e, a.Claim, a.Addresses)
}

func nameClaimOn(ctx context.Context, e *editor.Editor, service *corev1.Service, claim *v1alpha1.IPAddressClaim) error {
	return editor.Patch(ctx, e, service, "annotated", func(service *corev1.Service) {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, v1alpha1.ServiceClaimAnnotation, claim.Name)
	})
}

// addressesToAdopt returns an address of the class for each IP of the Services. One that has yet to be created has no UID.
func addressesToAdopt(s *snapshot.Snapshot, services []*corev1.Service, class *v1alpha1.IPAddressClass) ([]*v1alpha1.IPAddress, error) {
	service, ips := services[0], snapshot.IngressIPs(services...)
	switch {
	case len(ips) == 0:
		return nil, fmt.Errorf("%s shows no IP to adopt", kinds.NameOf(service))
	case len(ips) > 2 || len(ips) == 2 && ips[0].Is4() == ips[1].Is4():
		return nil, fmt.Errorf("%s shows %v, and a claim holds one IP of each family", kinds.NameOf(service), ips)
	case !class.Allows(service.Namespace, s.ClaimFacts(ledger.KeyOf(service)).NamespaceLabels):
		return nil, fmt.Errorf("class %s is reserved for other namespaces: add %s to its allowedNamespaces", class.Name, service.Namespace)
	}
	var addresses []*v1alpha1.IPAddress
	for _, ip := range ips {
		address := newAddress(ip, class)
		if len(s.AddressesByIP[ip]) > 0 || s.Addresses.Get(ledger.KeyOf(address)) != nil {
			err := checkAddable(s, ip, class.Name)
			if err == nil {
				address, err = s.FindAddress(ip.String())
			}
			if err != nil {
				return nil, err
			}
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// claimToAdopt returns the claim of an earlier run, or a new one with no UID.
func claimToAdopt(s *snapshot.Snapshot, services []*corev1.Service, addresses []*v1alpha1.IPAddress, key ledger.Key,
) (*v1alpha1.IPAddressClaim, error) {
	otherName := "choose another name with --claim"
	for _, service := range services {
		switch named, _ := snapshot.ClaimNamedBy(service); {
		case named == key:
			otherName = "remove the annotation that names it from " + kinds.NameOf(service)
		case s.Claims.Get(named) != nil:
			return nil, fmt.Errorf("%s names claim %s already: remove that annotation first", kinds.NameOf(service), named.Name)
		}
	}
	facts := s.ClaimFacts(key)
	switch {
	case facts.Claim == nil:
		return newClaim(key, addresses), nil
	case metav1.GetControllerOf(facts.Claim) != nil:
		return nil, fmt.Errorf("%s exists, and goes with its owner: to make its IP outlive that, %s", kinds.NameOf(facts.Claim), howToKeep(facts.Claim))
	}
	held := binding.Judge(facts).Held
	foreign := slices.ContainsFunc(held, func(a *v1alpha1.IPAddress) bool { return !slices.Contains(addresses, a) })
	if facts.Claim.DeletionTimestamp != nil || foreign || !isUnfinished(facts.Claim, addresses) && len(held) < len(addresses) {
		return nil, fmt.Errorf("%s exists and is not for this IP: delete it, or %s", kinds.NameOf(facts.Claim), otherName)
	}
	return facts.Claim, nil
}

func checkAdoptable(s *snapshot.Snapshot, address *v1alpha1.IPAddress, services []*corev1.Service, claim *v1alpha1.IPAddressClaim) error {
	ip := address.IP()
	for _, other := range s.ServicesByIP[ip] {
		if s.IsPlaceholder(other, address) {
			return fmt.Errorf("%s is a placeholder, with which the driver of class %s keeps %s: leave it to that driver",
				kinds.NameOf(other), address.Spec.ClassName, ip)
		}
		if !slices.Contains(services, other) {
			return fmt.Errorf("%s shows %s too, and adopt takes one Service: see kubectl ipaddr migrate for Services that share an IP",
				kinds.NameOf(other), ip)
		}
	}
	if holder, claimed := binding.ClaimKey(address); claimed && !binding.PointsAt(address, claim) {
		return fmt.Errorf("%s is reserved for claim %q: see kubectl ipaddr explain %s", ip, holder, ip)
	}
	if binding.Lists(claim.Status.Addresses, address) {
		return nil
	}
	planned := address.DeepCopy()
	planned.UID = cmp.Or(planned.UID, uuid.NewUUID()) // The ledger takes no object without one.
	return checkAccepted(s, planned, claim)
}

func preBind(ctx context.Context, e *editor.Editor, address *v1alpha1.IPAddress, claim *v1alpha1.IPAddressClaim) error {
	if address.UID != "" {
		return editor.Patch(ctx, e, address, "bound to "+kinds.NameOf(claim), func(a *v1alpha1.IPAddress) { pointAt(a, claim) })
	}
	pointAt(address, claim)
	return e.Create(ctx, address)
}
