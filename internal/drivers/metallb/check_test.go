package metallb

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
	"sdn.cozystack.io/address-controller/pkg/driver"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

const ip = "192.0.2.1"

func ranged(t *testing.T, text string) (*v1alpha1.IPAddressClass, *ranges.Parameters) {
	t.Helper()
	class := Class(Public).Ranged(text).Obj
	parsed, err := ranges.ParseParameters(class, &LoadBalancer{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return class, &parsed
}

func watching(p pool) *LoadBalancer { return &LoadBalancer{known: pools{p}} }

func ownPool(class string, ips *netipx.IPSet) pool {
	return pool{name: poolName(class), gate: class, own: true, ips: ips, used: ips}
}

func foreignPool(name string, ips *netipx.IPSet) pool { return pool{name: name, ips: ips, used: ips} }

func TestWhatMetalLBWouldNotAttach(t *testing.T) {
	class, parsed := ranged(t, `{addresses: [192.0.2.0/24], metallb: {}}`)
	plain, elsewhere := ranged(t, `addresses: [198.51.100.0/24]`)
	refused := class.DeepCopy()
	refused.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionAccepted, Status: metav1.ConditionFalse}}
	own, foreign := ownPool(Public, parsed.Span), foreignPool("old", parsed.Span)
	none := foreignPool("unrelated", elsewhere.Span)
	web := func() ServiceBuilder { return Service("shop", "web").Using("web") }

	for name, c := range map[string]struct {
		service ServiceBuilder
		class   *v1alpha1.IPAddressClass
		pool    pool
		// want is the verdict on a new attachment, and detaches is set if it also ends one that stands.
		want     string
		detaches bool
	}{
		"a plain Service":               {web(), class, own, "ok", false},
		"its own pin of the same IP":    {web().Annotated(PinAnnotation, " "+ip), class, own, "ok", false},
		"its own pin of another IP":     {web().Annotated(PinAnnotation, "192.0.2.2"), class, own, "AttachFailed: The Service asks for", true},
		"a pool by name":                {web().Annotated(oldPrefix+poolKey, "old"), class, own, "AttachFailed: The Service asks for pool", true},
		"a sharing key":                 {web().Annotated(prefix+sharingKey, "key"), class, own, "ok", false},
		"its own pool by name":          {web().Annotated(prefix+poolKey, "range-public"), class, own, "ok", false},
		"a class that only allocates":   {web(), plain, foreign, "AttachFailed: Class public only allocates", false},
		"a pool that is yet to be made": {web(), class, none, driver.ErrNotYet.Error(), false},
		"a class that is not accepted":  {web(), refused, none, "AttachFailed: The driver has not accepted", false},
		"a class that is gone":          {web(), nil, none, "AttachFailed: Class public does not exist", false},
		"a gone class's pool":           {web(), nil, own, "ok", false},
		"an idle IP of another pool":    {web(), class, foreign, "ForeignPool: MetalLB's pool old covers", false},
		"an adopted IP of another pool": {web().Showing(ip), class, foreign, "ok", false},
	} {
		verdict := func(isNew bool) string {
			err := watching(c.pool).Check(driver.Attachment{
				Service: c.service.Obj, Addresses: []*v1alpha1.IPAddress{Address(ip).Obj}, Class: c.class, New: isNew,
			})
			if problem, ok := errors.AsType[*driver.Problem](err); ok {
				return problem.Reason + ": " + problem.Message
			}
			if err != nil {
				return err.Error()
			}
			return "ok"
		}
		g := NewWithT(t)
		g.Expect(verdict(true)).To(HavePrefix(c.want), name)
		if !c.detaches {
			c.want = "ok"
		}
		g.Expect(verdict(false)).To(HavePrefix(c.want), name)
	}
}

// A cluster with two families gives every PreferDualStack Service two cluster IPs, so this case has no end-to-end test.
func TestAGreedyServiceNeverMeetsAPoolOfBothFamilies(t *testing.T) {
	g := NewWithT(t)
	class, four := ranged(t, `{addresses: [192.0.2.0/24], metallb: {}}`)
	_, both := ranged(t, `{addresses: [192.0.2.0/24, "2001:db8::/64"], metallb: {}}`)
	service := Service("shop", "web").Families(corev1.IPFamilyPolicyPreferDualStack, corev1.IPv4Protocol).Obj
	current := ownPool(Public, four.Span)
	attachment := driver.Attachment{Service: service, Addresses: []*v1alpha1.IPAddress{Address(ip).Obj}, Class: class, New: true}
	g.Expect(watching(current).Check(attachment)).To(Succeed())

	plan := poolFacts{parameters: both, settings: &settings{}, current: &current, greedy: service}.plan()
	g.Expect(plan.problem).To(MatchError(ContainSubstring("shop/web")))
	g.Expect(plan.ips.Equal(four.Span)).To(BeTrue())
	plan = poolFacts{
		parameters: four, settings: &settings{}, current: &current, greedy: service, addresses: []v1alpha1.IPAddress{*Address("2001:db8::7").Obj},
	}.plan()
	g.Expect(plan.ips.Equal(four.Span)).To(BeTrue())

	current = ownPool(Public, both.Span)
	g.Expect(watching(current).Check(attachment)).To(MatchError(ContainSubstring("SingleStack")))
}
