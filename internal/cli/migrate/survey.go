package migrate

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/manage"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// survey is what one snapshot shows of the pool's Services. Making it does no I/O.
type survey struct {
	total int
	// toLink lack something that this command writes, and unlabelled only the driver's label.
	toLink           []*manage.Adoption
	unlabelled, done []*corev1.Service
	refusals         []error
}

// group is a Service, or several that share an IP.
type group []*corev1.Service

func (g group) String() string {
	var names []string
	for _, service := range g {
		names = append(names, kinds.NameOf(service))
	}
	return strings.Join(names, " and ")
}

func (r *rounds) survey(s *snapshot.Snapshot) survey {
	var found survey
	// A claim that any Service names, even a missing one, is not for another to have.
	named := sets.New[ledger.Key]()
	for i := range s.AllServices {
		key, _ := snapshot.ClaimNamedBy(&s.AllServices[i])
		named.Insert(key)
	}
	for _, g := range r.groups(s) {
		found.total += len(g)
		if err := r.refused[g[0].UID]; err != nil {
			found.refusals = append(found.refusals, err)
			continue
		}
		var adoption *manage.Adoption
		err := r.check(s, g)
		if err == nil && !r.isLinked(s, g) {
			adoption, err = r.plan(s, g, named)
		}
		switch {
		case err != nil:
			found.refusals = append(found.refusals, fmt.Errorf("%s: %w", g, err))
		case adoption != nil:
			named.Insert(ledger.KeyOf(adoption.Claim))
			found.toLink = append(found.toLink, adoption)
		case slices.ContainsFunc(g, func(service *corev1.Service) bool { return !r.pool.Admits(service) }):
			found.unlabelled = append(found.unlabelled, g...)
		default:
			found.done = append(found.done, g...)
		}
	}
	return found
}

// groups returns the Services that show an IP of the pool, with those together that have an IP in common.
func (m *migration) groups(s *snapshot.Snapshot) []group {
	var groups []group
	grouped := sets.New[*corev1.Service]()
	for i := range s.AllServices {
		first := &s.AllServices[i]
		if grouped.Has(first) || !slices.ContainsFunc(snapshot.IngressIPs(first), m.pool.Contains) {
			continue
		}
		g := group{first}
		grouped.Insert(first)
		for next := 0; next < len(g); next++ {
			for _, ip := range snapshot.IngressIPs(g[next]) {
				for _, other := range s.ServicesByIP[ip] {
					if !grouped.Has(other) {
						grouped.Insert(other)
						g = append(g, other)
					}
				}
			}
		}
		groups = append(groups, g)
	}
	return groups
}

// check says what keeps the driver from attaching the group's IPs as they are.
func (m *migration) check(s *snapshot.Snapshot, g group) error {
	ips := snapshot.IngressIPs(g...)
	if slices.ContainsFunc(g, func(service *corev1.Service) bool { return service.Namespace != g[0].Namespace }) {
		return fmt.Errorf("they share %s across namespaces, and a claim serves one namespace: "+
			"move them into one, or give those of one namespace another IP", ips[0])
	}
	if len(g) > 1 && (len(ips) > 2 || len(ips) == 2 && ips[0].Is4() == ips[1].Is4()) {
		return fmt.Errorf("together they have %v, and a claim holds one IP of each family: pin them all to the same IPs", ips)
	}
	for _, service := range g {
		key, _ := snapshot.ClaimNamedBy(service)
		if claim := s.Claims.Get(key); claim != nil && metav1.IsControlledBy(claim, service) && !listsAll(claim, snapshot.IngressIPs(service)) {
			return fmt.Errorf("its auto-claim is not for the IP that it has: run %s", binding.GiveUpAutoClaimCommand(service))
		}
	}
	for _, ip := range ips {
		for _, address := range s.AddressesByIP[ip] {
			if address.Spec.ClassName != m.class.Name {
				return fmt.Errorf(`%s is in class %q: if that is a class of the range driver, run kubectl patch %s --type=merge -p '{"spec":{"className":%q}}'`,
					ip, address.Spec.ClassName, kinds.NameOf(address), m.class.Name)
			}
		}
	}
	return m.pool.CheckServices(g, m.class)
}

// isLinked reports whether all of the group name one claim, which lists their IPs and has its final spec.
func (m *migration) isLinked(s *snapshot.Snapshot, g group) bool {
	key, _ := snapshot.ClaimNamedBy(g[0])
	claim := s.Claims.Get(key)
	return claim != nil && claim.DeletionTimestamp == nil && claim.Spec.AddressName == "" && listsAll(claim, snapshot.IngressIPs(g...)) &&
		!slices.ContainsFunc(g, func(service *corev1.Service) bool {
			return service.Annotations[v1alpha1.ServiceClaimAnnotation] != key.Name
		})
}

func listsAll(claim *v1alpha1.IPAddressClaim, ips []netip.Addr) bool {
	return !slices.ContainsFunc(ips, func(ip netip.Addr) bool {
		return !slices.ContainsFunc(claim.Status.Addresses, func(entry v1alpha1.BoundAddress) bool { return entry.Address == ip.String() })
	})
}

func (r *rounds) plan(s *snapshot.Snapshot, g group, named sets.Set[ledger.Key]) (*manage.Adoption, error) {
	for _, service := range g {
		if key, _ := snapshot.ClaimNamedBy(service); len(validation.IsDNS1123Subdomain(key.Name)) == 0 {
			return manage.PlanAdoption(s, g, r.class, key.Name)
		}
	}
	for _, ip := range snapshot.IngressIPs(g...) {
		for _, address := range s.AddressesByIP[ip] {
			switch claim := s.ClaimOf(address); {
			case claim == nil || claim.Namespace != g[0].Namespace:
			case r.linked.Has(g[0].UID):
				// Something has removed the annotation that this run wrote.
				return manage.PlanAdoption(s, g, r.class, claim.Name)
			default:
				// An open pool can give an idle claim's IP to any Service, and the claim may be meant for another.
				return nil, fmt.Errorf("it has %s, which is claim %s's, and does not name that claim: if it should have the IP, give it "+
					"the annotation %s=%s, and otherwise delete it, and create it again afterwards", ip, claim.Name, v1alpha1.ServiceClaimAnnotation, claim.Name)
			}
		}
	}
	return manage.PlanAdoption(s, g, r.class, newClaimName(s, g, named))
}

// newClaimName returns a free name after the group's first Service, or that of the claim which an interrupted run made for it.
func newClaimName(s *snapshot.Snapshot, g group, named sets.Set[ledger.Key]) string {
	ip := snapshot.IngressIPs(g...)[0]
	key := ledger.KeyOf(g[0])
	for number := 2; ; number++ {
		claim := s.Claims.Get(key)
		if !named.Has(key) && (claim == nil || claim.Spec.AddressName == v1alpha1.ObjectName(ip)) {
			return key.Name
		}
		key.Name = fmt.Sprintf("%s-%d", g[0].Name, number)
	}
}

// stuck describes the Services with which nothing has happened for too long.
func (found survey) stuck() []error {
	var stuck []error
	for _, adoption := range found.toLink {
		stuck = append(stuck, fmt.Errorf("%s: something keeps changing it, or removes its annotation %s: have its owner set that to %s",
			group(adoption.Services), v1alpha1.ServiceClaimAnnotation, adoption.Claim.Name))
	}
	for _, service := range found.unlabelled {
		stuck = append(stuck, fmt.Errorf("%[1]s: it does not get or keep the driver's label: its events say why, in kubectl describe %[1]s",
			kinds.NameOf(service)))
	}
	return stuck
}
