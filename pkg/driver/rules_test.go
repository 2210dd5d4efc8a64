package driver

import (
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/fixtures"
)

func TestWhichClaimsAskForAnAddress(t *testing.T) {
	type claim = *v1alpha1.IPAddressClaim
	for name, c := range map[string]struct {
		change func(claim)
		want   bool
	}{
		"a stamped one":            {func(claim) {}, true},
		"one of the default class": {func(c claim) { c.Spec.ClassName = "" }, true},
		"one that lists the other": {func(c claim) {
			fixtures.ClaimBuilder{Obj: c}.Family(v1alpha1.FamilyDual).Listing(fixtures.Address(ipv6).Obj)
		}, true},
		"one that lists the family": {func(c claim) { fixtures.ClaimBuilder{Obj: c}.Listing(fixtures.Address(ipv4).Obj) }, false},
		"one of the other family":   {func(c claim) { c.Spec.Family = v1alpha1.FamilyIPv6 }, false},
		"another driver's":          {func(c claim) { c.Annotations[v1alpha1.ProvisionerAnnotation] = "other" }, false},
		"a deleted one":             {func(c claim) { c.DeletionTimestamp = new(metav1.Now()) }, false},
		"one with no status":        {func(c claim) { c.Spec.ClassName, c.Status.ClassName = "", "" }, false},
		"one with a new class":      {func(c claim) { c.Spec.ClassName = "other" }, false},
		"one whose class is closed to it": {func(c claim) {
			c.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionClassResolved, Status: metav1.ConditionFalse}}
		}, false},
	} {
		stamped := fixtures.Claim("shop", "web").Obj
		stamped.Annotations, stamped.Status.ClassName = map[string]string{v1alpha1.ProvisionerAnnotation: testDriver.Name}, fixtures.Public
		c.change(stamped)
		NewWithT(t).Expect(testDriver.asksFor(stamped, v1alpha1.FamilyIPv4)).To(Equal(c.want), name)
	}
}

func TestKeysDifferAndFitALabel(t *testing.T) {
	g, uid, keys := NewWithT(t), uuid.NewUUID(), sets.New[string]()
	for _, a := range []allocation{
		{claimFamily: claimFamily{family: v1alpha1.FamilyIPv4}, claimUID: uid, class: fixtures.Public},
		{claimFamily: claimFamily{family: v1alpha1.FamilyIPv6}, claimUID: uid, class: fixtures.Public},
		{claimFamily: claimFamily{family: v1alpha1.FamilyIPv4}, claimUID: uuid.NewUUID(), class: fixtures.Public},
		{claimFamily: claimFamily{family: v1alpha1.FamilyIPv4}, claimUID: uid, class: "other"},
		{claimFamily: claimFamily{family: v1alpha1.FamilyIPv4}, claimUID: uid, class: fixtures.Public, skipped: 100},
	} {
		g.Expect(a.key()).To(MatchRegexp(`^[a-z0-9-]{1,63}$`))
		keys.Insert(a.key())
	}
	g.Expect(keys).To(HaveLen(5))
	// Providers store keys, so a later version must make the same ones.
	known := allocation{claimFamily: claimFamily{family: v1alpha1.FamilyIPv4}, claimUID: "uid", class: fixtures.Public}
	g.Expect(known.key()).To(Equal("uid-ipv4-efa1f375"))
}

func reserved() *v1alpha1.IPAddress {
	address := fixtures.Address(ipv4).Obj
	address.UID, address.Annotations = uuid.NewUUID(), map[string]string{KeyAnnotation: "key"}
	address.Spec.Source = v1alpha1.AddressSource{ProviderRef: &v1alpha1.ProviderReference{ID: "a"}}
	return address
}

func TestWhichReservationsGoWithTheirAddress(t *testing.T) {
	g := NewWithT(t)
	own, adopted, lost, twin := reserved(), reserved(), reserved(), reserved()
	adopted.Annotations, lost.Status.Phase = nil, v1alpha1.AddressLost
	g.Expect(mustRelease(own, []v1alpha1.IPAddress{*own})).To(BeTrue())
	g.Expect(mustRelease(fixtures.Address(ipv4).Obj, nil)).To(BeFalse(), "the object is the only record")
	g.Expect(mustRelease(adopted, nil)).To(BeFalse())
	g.Expect(mustRelease(lost, nil)).To(BeFalse())
	g.Expect(mustRelease(own, []v1alpha1.IPAddress{*own, *twin})).To(BeFalse(), "the twin stays")
	twin.DeletionTimestamp = new(metav1.Now())
	g.Expect(mustRelease(own, []v1alpha1.IPAddress{*own, *twin})).To(BeTrue(), "the twin goes too")
}

func TestWhichAddressesMayStandForAReservation(t *testing.T) {
	live, lost, going, bare := reserved(), reserved(), reserved(), fixtures.Address(ipv4).Obj
	lost.Status.Phase, going.DeletionTimestamp, going.Finalizers = v1alpha1.AddressLost, new(metav1.Now()), nil
	ip, otherIP := live.IP(), netip.MustParseAddr(ipv6)
	for name, c := range map[string]struct {
		reservation             Reservation
		live, lost, going, bare bool
	}{
		"the same IP and ID": {Reservation{IP: ip, ID: "a"}, true, true, true, true},
		"the same IP":        {Reservation{IP: ip, ID: "b"}, true, false, false, true},
		"the same ID":        {Reservation{IP: otherIP, ID: "a"}, true, false, false, false},
		"neither":            {Reservation{IP: otherIP, ID: "b"}, false, false, false, false},
	} {
		got := []bool{mayRecord(live, c.reservation), mayRecord(lost, c.reservation), mayRecord(going, c.reservation), mayRecord(bare, c.reservation)}
		NewWithT(t).Expect(got).To(Equal([]bool{c.live, c.lost, c.going, c.bare}), name)
	}
}

func TestWhoMayShowAnIP(t *testing.T) {
	naming, neighbour, stranger := loadBalancer("shop", "web"), fixtures.Service("shop", "other"), loadBalancer("store", "web")
	for name, c := range map[string]struct {
		service    fixtures.ServiceBuilder
		associated *fixtures.ServiceBuilder
		served     bool
		want       bool
	}{
		"the associated Service":                  {naming, &naming, true, true},
		"one that is being detached":              {neighbour, &neighbour, true, true},
		"one that names the idle claim":           {naming, nil, true, true},
		"one that names the claim, and must wait": {naming, &neighbour, true, false},
		"a neighbour":                             {neighbour, nil, true, false},
		"a neighbour, where tenants pin by hand":  {neighbour, nil, false, true},
		"a stranger that names a namesake":        {stranger, nil, true, false},
		"a stranger, where tenants pin by hand":   {stranger, nil, false, false},
	} {
		address := newScene().addresses[0]
		if c.associated != nil {
			associate(address, *c.associated)
		}
		NewWithT(t).Expect(findIntruder(address, []corev1.Service{*c.service.Obj}, c.served) == nil).To(Equal(c.want), name)
	}
}

func TestOneListProvesNeitherALossNorAnOrphan(t *testing.T) {
	g, address, c := NewWithT(t), reserved(), &comparison{}
	own := Reservation{ID: "a", IP: address.IP(), Key: "key"}
	orphan, handMade := Reservation{ID: "b", IP: netip.MustParseAddr(ipv6), Key: "key"}, Reservation{ID: "c", IP: netip.MustParseAddr("192.0.2.1")}
	list := func(second int64, reservations ...Reservation) {
		l := listing{reservations: reservations, addresses: []v1alpha1.IPAddress{*address}, began: time.Unix(second, 0), ended: time.Unix(second+1, 0)}
		c = c.next(l, 10*time.Second)
	}
	for _, second := range []int64{100, 110} {
		list(second, orphan, handMade)
		g.Expect(c.addresses[address.UID].lost).To(BeFalse())
		g.Expect(c.unrecorded["b"].orphan).To(BeFalse())
	}
	list(111, orphan, handMade)
	g.Expect(c.addresses[address.UID].lost).To(BeTrue())
	g.Expect(c.unrecorded).To(ConsistOf(unrecorded{Reservation: orphan, since: time.Unix(101, 0), orphan: true}))

	list(120, own)
	g.Expect(c.addresses[address.UID]).To(Equal(entry{found: true}))
	g.Expect(c.unrecorded).To(BeEmpty())
	own.IP = orphan.IP
	list(200, own)
	g.Expect(c.addresses[address.UID].lost).To(BeFalse(), "the clock starts again")
	list(300, own)
	g.Expect(c.addresses[address.UID].lost).To(BeTrue(), "its ID now stands for another IP")
}

func TestANameGivesTheLeaseAndTheFinalizer(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{"acme.example.com", "example.com/acme"} {
		d := Driver{Name: name}
		g.Expect([]string{d.LeaseName(), d.Finalizer(), d.programName()}).To(
			HaveExactElements("acme.example.com", "acme.example.com/teardown", "acme-driver"))
		g.Expect(d.validate(Settings{})).To(MatchError(ContainSubstring("no Provisioner")))
	}
	for _, name := range []string{"", "Acme", "a/b/c"} {
		g.Expect(Driver{Name: name}.validate(Settings{})).To(MatchError(ContainSubstring("such as acme.example.com")), name)
	}
}

func TestParametersAreDecodedStrictly(t *testing.T) {
	g := NewWithT(t)
	var parameters struct {
		Zone string `json:"zone"`
	}
	g.Expect(DecodeParameters(fixtures.Class(fixtures.Public).Obj, &parameters)).To(Succeed())
	g.Expect(DecodeParameters(fixtures.Class(fixtures.Public).Ranged(`zone: a`).Obj, &parameters)).To(Succeed())
	g.Expect(parameters.Zone).To(Equal("a"))
	for text, cause := range map[string]string{`Zone: a`: `unknown field "Zone"`, `zone: [a]`: "of type string"} {
		g.Expect(asProblem(DecodeParameters(fixtures.Class(fixtures.Public).Ranged(text).Obj, &parameters))).To(
			And(HaveField("Reason", ReasonInvalidParameters), HaveField("Message", ContainSubstring(cause))))
	}
}
