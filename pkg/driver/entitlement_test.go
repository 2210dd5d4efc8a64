package driver

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

const (
	ipv4, ipv6 = "203.0.113.1", "2001:db8::1"
	// The test's Pinner keeps its pin in one annotation, and refuses a Service that has the other.
	pinKey, refuseKey = "pin", "refuse"
	shareKey          = "share"
)

type pinner struct{}

func (pinner) Serves(*v1alpha1.IPAddressClass) bool       { return true }
func (pinner) Reads(string) bool                          { return true }
func (pinner) IsPinned(service *corev1.Service) bool      { return service.Annotations[pinKey] != "" }
func (pinner) Advise(_, _ []*v1alpha1.IPAddress) *Problem { return nil }

func (pinner) NeedsIngress(Attachment) bool              { return false }
func (pinner) SharingKey(service *corev1.Service) string { return service.Annotations[shareKey] }

func (pinner) PinnedIPs(service *corev1.Service) []netip.Addr {
	var ips []netip.Addr
	for text := range strings.FieldsSeq(service.Annotations[pinKey]) {
		ips = append(ips, netip.MustParseAddr(text))
	}
	return ips
}

func (pinner) Check(a Attachment) error {
	if why := a.Service.Annotations[refuseKey]; why != "" {
		return errors.New(why)
	}
	return nil
}

func (pinner) Pin(service *corev1.Service, addresses []*v1alpha1.IPAddress) {
	delete(service.Annotations, pinKey)
	if len(addresses) > 0 {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, pinKey, textOf(addresses))
	}
}

var testDriver = Driver{Name: "example.com/public", Pinner: pinner{}}

func textOf(addresses []*v1alpha1.IPAddress) string {
	return strings.Trim(fmt.Sprint(IPs(addresses)), "[]")
}

// scene starts as a Service that names an idle claim with one address. A row of a table changes it.
type scene struct {
	claimFacts
	service fixtures.ServiceBuilder
}

func newScene() *scene {
	s := &scene{service: loadBalancer("shop", "web")}
	s.claim, s.class = fixtures.Claim("shop", "web").Obj, fixtures.Class(fixtures.Public).Obj
	s.claim.UID = "web"
	s.accept(metav1.ConditionTrue)
	s.bind(ipv4)
	return s
}

func loadBalancer(namespace, name string) fixtures.ServiceBuilder {
	service := fixtures.Service(namespace, name).Using("web").Families(corev1.IPFamilyPolicySingleStack, corev1.IPv4Protocol)
	service.Obj.CreationTimestamp = metav1.Unix(100, 0)
	return service
}

func (s *scene) accept(status metav1.ConditionStatus) {
	s.class.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionAccepted, Status: status}}
}

func (s *scene) bind(ip string) {
	s.addresses = append(s.addresses, fixtures.Address(ip).BoundTo(s.claim).Finalizer(testDriver.Finalizer()).Obj)
}

func (s *scene) dual() {
	s.claim.Spec.Family = v1alpha1.FamilyDual
	s.bind(ipv6)
}

func (s *scene) needsBothFamilies() {
	s.service.Families(corev1.IPFamilyPolicyRequireDualStack, corev1.IPv6Protocol, corev1.IPv4Protocol)
}

func associate(address *v1alpha1.IPAddress, service fixtures.ServiceBuilder) {
	address.Status.AssociatedTo = &v1alpha1.AssociationReference{Kind: "Service", Namespace: service.Obj.Namespace, Name: service.Obj.Name}
}

func (s *scene) attached() {
	associate(s.addresses[0], s.service.Annotated(pinKey, ipv4).Showing(ipv4))
}

// rival adds a Service that names the claim, and is that much older.
func (s *scene) rival(service fixtures.ServiceBuilder, olderBy time.Duration) {
	service.Obj.CreationTimestamp = metav1.NewTime(s.service.Obj.CreationTimestamp.Add(-olderBy))
	s.naming = append(s.naming, *service.Obj)
}

func (s *scene) intruder() {
	s.showing = append(s.showing, *fixtures.Service("store", "x").Showing(ipv4).Obj)
}

type step = func(*scene)

func play(steps []step) *scene {
	s := newScene()
	for _, change := range steps {
		change(s)
	}
	return s
}

func TestWhoIsEntitledToAClaim(t *testing.T) {
	attached, intruder, dual, needsBoth := (*scene).attached, (*scene).intruder, (*scene).dual, (*scene).needsBothFamilies
	other := func() fixtures.ServiceBuilder { return loadBalancer("shop", "other") }
	needsBalancerClass := func(s *scene) { s.class.Status.LoadBalancerClass = "example.com/lb" }
	hasBalancerClass := func(s *scene) { s.service.Obj.Spec.LoadBalancerClass = new("example.com/lb") }
	refused := func(s *scene) { s.service.Annotated(refuseKey, "No.") }
	prefers := func(s *scene) {
		s.service.Families(corev1.IPFamilyPolicyPreferDualStack, corev1.IPv6Protocol, corev1.IPv4Protocol)
	}
	widening := func(s *scene) { s.arriving = []v1alpha1.Family{v1alpha1.FamilyIPv6} }
	keyed := func(key string) step { return func(s *scene) { s.service.Annotated(shareKey, key) } }
	holder := func(key string) step {
		return func(s *scene) {
			associate(s.addresses[0], other())
			s.rival(other().Annotated(shareKey, key).Annotated(pinKey, ipv4), time.Second)
		}
	}
	ownedByOther := func(s *scene) {
		s.claim.OwnerReferences = []metav1.OwnerReference{{Kind: "Service", Name: "other", Controller: new(true)}}
	}

	for name, c := range map[string]struct {
		steps []step
		// want is the IPs, "wait", or the start of a warning.
		want string
	}{
		"an idle claim":           {nil, ipv4},
		"its own attachment":      {[]step{attached}, ipv4},
		"a missing claim":         {[]step{func(s *scene) { s.claimFacts = claimFacts{} }}, "wait"},
		"a Service being deleted": {[]step{attached, func(s *scene) { s.service.Obj.DeletionTimestamp = new(metav1.Now()) }}, "wait"},
		"a ClusterIP Service":     {[]step{attached, func(s *scene) { s.service.ClusterIP() }}, "AttachFailed: Only a LoadBalancer"},

		"both families, in the Service's order": {[]step{dual, needsBoth}, ipv6 + " " + ipv4},
		"one family of a Dual claim":            {[]step{dual}, ipv4},
		"a family that the claim lacks so far":  {[]step{needsBoth, func(s *scene) { s.claim.Spec.Family = v1alpha1.FamilyDual }}, "wait"},
		"a family that the claim does not want": {[]step{needsBoth}, "AttachFailed: The Service needs an IPv6"},

		"PreferDualStack, and a claim of one family":   {[]step{prefers}, ipv4},
		"PreferDualStack, and a Dual claim":            {[]step{prefers, dual}, ipv6 + " " + ipv4},
		"PreferDualStack, and a claim that widens":     {[]step{prefers, widening}, "wait"},
		"PreferDualStack, attached, while that widens": {[]step{prefers, widening, attached}, ipv4},

		"the holder's sharing key":   {[]step{keyed("dns"), holder("dns")}, ipv4},
		"another sharing key":        {[]step{keyed("web"), holder("dns")}, "ClaimInUse: Claim web serves Service other, which does not have the same"},
		"no key, beside one":         {[]step{holder("dns")}, "ClaimInUse: Claim web serves Service other, which does not have the same"},
		"the key of a Service's own": {[]step{keyed("dns"), holder("dns"), ownedByOther}, "ClaimInUse: Claim web is deleted with Service other"},

		"a claim in use": {[]step{func(s *scene) { associate(s.addresses[0], other()) }}, "ClaimInUse: Claim web serves Service other."},
		"a Dual claim whose other address is in use": {
			[]step{dual, func(s *scene) { associate(s.addresses[1], other()) }}, "ClaimInUse: Claim web serves Service other."},
		"an address that another tenant still has": {
			[]step{func(s *scene) { associate(s.addresses[0], loadBalancer("store", "secret")) }}, "ClaimInUse: Claim web serves another workload."},

		"an older rival":                       {[]step{func(s *scene) { s.rival(other(), time.Second) }}, "ClaimInUse: Claim web serves Service other."},
		"a rival of its age, first by name":    {[]step{func(s *scene) { s.rival(other(), 0) }}, "ClaimInUse"},
		"a younger rival":                      {[]step{func(s *scene) { s.rival(other(), -time.Second) }}, ipv4},
		"a younger rival that shows the IP":    {[]step{func(s *scene) { s.rival(other().Showing(ipv4), -time.Second) }}, "ClaimInUse"},
		"an older rival that cannot use it":    {[]step{func(s *scene) { s.rival(other().Annotated(refuseKey, "No."), time.Second) }}, ipv4},
		"an older rival, after the attachment": {[]step{attached, func(s *scene) { s.rival(other(), time.Second) }}, ipv4},

		"an intruder":                          {[]step{intruder}, "AttachFailed: Another Service shows the IP"},
		"an intruder, after the attachment":    {[]step{attached, intruder}, ipv4},
		"an intruder, after the pin was wiped": {[]step{attached, intruder, func(s *scene) { s.service.Annotated(pinKey, "") }}, "AttachFailed: Another"},

		"the backend's refusal":                       {[]step{refused}, "AttachFailed: No."},
		"the backend's refusal, after the attachment": {[]step{attached, refused}, "AttachFailed: No."},

		"the class's loadBalancerClass":          {[]step{needsBalancerClass, hasBalancerClass}, ipv4},
		"a missing loadBalancerClass":            {[]step{needsBalancerClass}, "AttachFailed: Class public serves Services with loadBalancerClass"},
		"a surplus loadBalancerClass":            {[]step{hasBalancerClass}, "AttachFailed: Class public serves Services with no"},
		"a class that is yet to say which":       {[]step{hasBalancerClass, func(s *scene) { s.accept(metav1.ConditionUnknown) }}, "wait"},
		"a class that changes it, once attached": {[]step{attached, needsBalancerClass}, ipv4},
		"a class that is gone":                   {[]step{hasBalancerClass, func(s *scene) { s.class = nil }}, ipv4},
	} {
		s := play(c.steps)
		attachment, err := testDriver.entitle(s.claimFacts, s.service.Obj)
		g := NewWithT(t)
		switch problem := asProblem(err); {
		case err == nil:
			g.Expect(textOf(attachment.Addresses)).To(Equal(c.want), name)
		case problem != nil:
			g.Expect(problem.Reason+": "+problem.Message).To(HavePrefix(c.want), name)
		default:
			g.Expect(err).To(MatchError(ErrNotYet), name)
			g.Expect(c.want).To(Equal("wait"), name)
		}
		if err != nil {
			g.Expect(attachment.Addresses).To(BeEmpty(), name)
		}
	}
}

func TestWhichAddressesOfAClaimCanBeAttached(t *testing.T) {
	for _, c := range []struct{ hasUID, listed, associated, deleted, want bool }{
		{hasUID: true, listed: true, want: true},
		{hasUID: true, listed: true, deleted: true, want: true},
		{hasUID: true, associated: true, want: true},
		{hasUID: true, associated: true, deleted: true},
		{hasUID: true},
		{listed: true, associated: true},
	} {
		s := newScene()
		address := s.addresses[0]
		if !c.hasUID {
			address.Spec.ClaimRef.UID = ""
		}
		if c.listed {
			fixtures.ClaimBuilder{Obj: s.claim}.Listing(address)
		}
		if c.associated {
			associate(address, s.service)
		}
		if c.deleted {
			address.DeletionTimestamp = new(metav1.Now())
		}
		NewWithT(t).Expect(isAttachable(address, s.claim)).To(Equal(c.want), "%+v", c)
	}
}

func TestWhatIsDoneForAService(t *testing.T) {
	attached, dual, needsBoth := (*scene).attached, (*scene).dual, (*scene).needsBothFamilies
	namesNoClaim := func(s *scene) { delete(s.service.Obj.Annotations, v1alpha1.ServiceClaimAnnotation) }
	unpinned := func(s *scene) { delete(s.service.Obj.Annotations, pinKey) }
	unguarded := func(s *scene) { s.addresses[0].Finalizers = nil }
	clusterIP := func(s *scene) { s.service.ClusterIP() }
	const detach, dissociate = "detach " + ipv4, "dissociate " + ipv4
	showsNothing := func(s *scene) { s.service.Showing() }

	for name, c := range map[string]struct {
		steps []step
		gone  bool
		want  []string
	}{
		"a new attachment":                   {want: []string{"associate " + ipv4, "pin"}},
		"one that stands":                    {steps: []step{attached}},
		"one that the load balancer lags on": {steps: []step{attached, showsNothing}},
		"a pin that was wiped":               {steps: []step{attached, unpinned}, want: []string{"pin"}},
		"a lost finalizer":                   {steps: []step{attached, unguarded}, want: []string{"associate " + ipv4}},
		"a second family":                    {steps: []step{attached, dual, needsBoth}, want: []string{"associate " + ipv6, "pin"}},
		"a forged pin":                       {steps: []step{namesNoClaim, func(s *scene) { s.service.Annotated(pinKey, ipv4) }}, want: []string{"pin"}},
		"an unrelated Service":               {steps: []step{namesNoClaim}},

		"a detachment begins":          {steps: []step{attached, namesNoClaim}, want: []string{"pin", detach}},
		"the IP lingers":               {steps: []step{attached, namesNoClaim, unpinned}, want: []string{detach}},
		"the IP is off":                {steps: []step{attached, namesNoClaim, unpinned, showsNothing}, want: []string{detach, dissociate}},
		"the IP never came":            {steps: []step{attached, namesNoClaim, showsNothing}, want: []string{"pin", detach, dissociate}},
		"the Service is gone":          {steps: []step{attached}, gone: true, want: []string{detach, dissociate}},
		"it can no longer have the IP": {steps: []step{attached, clusterIP}, want: []string{"pin", detach, "warn"}},
	} {
		s := play(c.steps)
		f := serviceFacts{key: client.ObjectKeyFromObject(s.service.Obj), service: s.service.Obj, claim: s.claimFacts}
		if c.gone {
			f.service = nil
		}
		for _, address := range s.addresses {
			if AssociatedService(address) == f.key {
				f.associated = append(f.associated, address)
			}
		}
		before := f.service.DeepCopy()
		g := NewWithT(t)
		g.Expect(stepsOf(testDriver.planFor(f))).To(Equal(c.want), name)
		g.Expect(f.service).To(Equal(before), "%s: the cache's Service stays as it is", name)
	}
}

func stepsOf(p plan) []string {
	var steps []string
	add := func(due bool, text string) {
		if due {
			steps = append(steps, text)
		}
	}
	add(len(p.associate) > 0, "associate "+textOf(p.associate))
	add(p.pin, "pin")
	add(len(p.detach) > 0, "detach "+textOf(p.detach))
	add(len(p.dissociate) > 0, "dissociate "+textOf(p.dissociate))
	add(p.warning != nil, "warn")
	return steps
}
