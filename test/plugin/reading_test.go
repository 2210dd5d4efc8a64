package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
)

var _ = Describe("usage", func() {
	It("counts by class and family, and by namespace", func() {
		k.Create(Class("empty").Obj)
		released(Address(IPv4(1)))
		_, attached := bound(Claim(ns, "a"), Address(ip1))
		k.EditStatus(attached, func() { AddressBuilder{Obj: attached}.AnnouncedIn(ns) })
		bound(Claim(ns, "b"), Address(ip2))
		_, troubled := bound(Claim(ns, "c"), Address(ip3))
		k.SetPhase(troubled, v1alpha1.AddressConflict)
		k.Create(Address(IPv4(2)).Obj, Claim(ns, "six").Family(v1alpha1.FamilyIPv6).Obj)
		mgr.Settle()

		Expect(ipaddr("usage public").Out).To(Equal(
			"CLASS    FAMILY   AVAILABLE   BOUND   ATTACHED   IDLE   RELEASED   TROUBLE   WAITING   USE\n" +
				"public   IPv4     1           2       1          1      1          1         0         [########--------....] 80%\n" +
				"public   IPv6     0           0       0          0      0          0         1         -\n"))
		Expect(ipaddr("usage")).To(prints("empty "))
		Expect(ipaddr("usage -n NS -o json").Out).To(MatchJSON(strings.ReplaceAll(`{"items": [
			{"namespace":"NS","class":"public","family":"IPv4","available":0,"bound":2,"attached":1,"idle":1,"released":1,"trouble":1,"waiting":0},
			{"namespace":"NS","class":"public","family":"IPv6","available":0,"bound":0,"attached":0,"idle":0,"released":0,"trouble":0,"waiting":1}]}`,
			"NS", ns)))
		Expect(ipaddr("usage empty --by-namespace -o yaml").Out).To(Equal("items: []\n"))
		Expect(ipaddr("usage pubic")).To(fails(1, `no class "pubic"`))
	})
})

var _ = Describe("audit", func() {
	It("finds nothing in a sound cluster", func() {
		released(Address(ip1))
		bound(Claim(ns, "web"), Address(ip2))
		k.Create(Claim(ns, "waiting").Obj, Service(ns, "web").Using("web").Obj)
		expectNoChange("audit -o json", prints(`"findings": []`))
		Expect(ipaddr("audit -n typo")).To(fails(1, `no namespace "typo"`))
		showing(Service(k.Namespace(), "stranger"), ip2)
		Expect(ipaddr("audit")).To(And(HaveField("Code", 3), HaveField("Out", ContainSubstring("service/stranger"))))
	})

	It("finds each kind of trouble, and its fixes work", func(ctx context.Context) {
		claim, blocked := bound(Claim(ns, "web"), Address(ip1))
		k.Create(Address(ip1).Name("twin").Obj, Address(ip2).BoundTo(claim).Obj, Address("bad").Obj, Address(ip3).Class("gone").Obj,
			Class("one").Default().Obj, Class("two").Default().Obj, Service(ns, "dangling").Using("missing").Obj)
		mgr.Settle()
		k.Edit(blocked, func() { blocked.Annotations = map[string]string{v1alpha1.TakeFromAnnotation: ns + "/web"} })
		k.Delete(blocked)
		mgr.Settle()
		mgr.Stop()
		gone := Claim(ns, "gone").Obj
		gone.UID = "gone"
		k.Create(Address(ipv6).BoundTo(gone).Obj)

		found := func() map[string]string {
			var report struct {
				Findings []struct{ Check, Object, Fix string }
			}
			result := ipaddr("audit -o json")
			Expect(result.Code).To(Equal(3))
			Expect(json.Unmarshal([]byte(result.Out), &report)).To(Succeed())
			fixes := map[string]string{}
			for _, finding := range report.Findings {
				fixes[finding.Check+" "+strings.Fields(finding.Object)[0]] = finding.Fix
			}
			return fixes
		}
		fixes := found()
		Expect(slices.Collect(maps.Keys(fixes))).To(ConsistOf("Duplicate ipaddr/twin", "Surplus ipaddr/ip-203-0-113-2", "Invalid ipaddr/invalid",
			"Orphaned ipaddr/ip-203-0-113-3", "Orphaned ipaddr/ip-2001-db8--1", "StuckDeletion ipaddr/ip-203-0-113-1",
			"MultipleDefaultClasses ipclass/one", "MultipleDefaultClasses ipclass/two", "DanglingAnnotation service/dangling"))
		Expect(ipaddr("audit -n default").Code).To(BeZero())

		mgr.Start()
		programs := k.BuildPrograms("kubectl-ipaddr")
		for _, name := range []string{"Duplicate ipaddr/twin", "Surplus ipaddr/ip-203-0-113-2", "Invalid ipaddr/invalid",
			"StuckDeletion ipaddr/ip-203-0-113-1", "MultipleDefaultClasses ipclass/one", "DanglingAnnotation service/dangling"} {
			_, err := admin.Bash(ctx, programs, programs, fixes[name])
			Expect(err).NotTo(HaveOccurred())
		}
		Eventually(found).Should(And(HaveLen(1), HaveKey("Orphaned ipaddr/ip-203-0-113-3")))
	})
})

var _ = It("usage and audit take a few seconds at most on 10,000 addresses", func(ctx context.Context) {
	const count = 10000
	// It is timed as users have it, so never under the race detector.
	programs := GinkgoT().TempDir()
	Expect(k.Bash(ctx, controlplane.Path("."), programs, "go build -o '"+programs+"' ./cmd/kubectl-ipaddr")).Error().NotTo(HaveOccurred())
	mgr.Stop()
	var objects []client.Object
	for i := range count {
		claim := Claim(ns, fmt.Sprint("claim-", i))
		claim.Obj.UID = uuid.NewUUID()
		address := Address(IPv4(i)).BoundTo(claim.Obj).Phase(v1alpha1.AddressBound).Obj
		address.UID = uuid.NewUUID()
		objects = append(objects, address, claim.Listing(address).Obj)
	}
	DeferCleanup(k.Store(objects...))
	Eventually(ipaddr).WithArguments("usage public -o json").Should(prints(`"bound": 10000`))
	for _, command := range []string{"usage", "audit"} {
		started := time.Now()
		Expect(admin.Bash(ctx, programs, programs, "kubectl ipaddr "+command)).To(MatchRegexp(`\b1000[01]\b`)) // The sentinel may count.
		AddReportEntry(command, time.Since(started).Round(10*time.Millisecond))
		Expect(time.Since(started)).To(BeNumerically("<", 5*time.Second))
	}
})

var _ = Describe("explain", func() {
	It("tells the same story from a Service, a claim and an IP", func() {
		bound(Claim(ns, "web"), Address(ip1))
		showing(Service(ns, "front").Using("web"), ip1)
		for _, start := range []string{"service/front -n NS", "svc/front -A", "claim/web -n NS", ip1, "ipaddr/ip-203-0-113-1"} {
			Expect(ipaddr("explain " + start)).To(prints("service/front -n "+ns, "Shows "+ip1, "ipclaim/web -n "+ns, "ipclass/public",
				"Held by claim "+ns+"/web", "Nothing waits or is stuck."))
		}
		Expect(ipaddr("explain claim/web")).To(fails(1, "found no claim/web"))
		Expect(ipaddr("explain 192.0.2.9")).To(fails(1, "found no 192.0.2.9"))
	})

	It("says what is awaited, and gives the command for it", func() {
		address := released(Address(ip1))
		released(Address(ip3))
		k.Create(Claim(ns, "waiting").Obj, Claim(ns, "lost").Class("nowhere").Obj, Claim(ns, "named").Naming(address.Name).Obj,
			Service(ns, "dangling").Using("\x1b[2J").Obj)
		showing(Service(ns, "legacy"), ip2)
		mgr.Settle()
		for start, fix := range map[string]string{
			"claim/waiting": "kubectl ipaddr add --class public", "claim/lost": `"className":"CLASS"`,
			"claim/named": "kubectl ipaddr assign ip-203-0-113-1 ipclaim/named -n " + ns, ip3: "kubectl ipaddr recycle ip-203-0-113-3",
			"service/legacy": "kubectl ipaddr adopt service/legacy", "service/dangling": "kubectl annotate service/dangling",
		} {
			Expect(ipaddr("explain -n NS " + start)).To(And(prints(fix), HaveField("Out", Not(ContainSubstring("\x1b")))))
		}
		Expect(ipaddr("explain " + ip1).Out).To(And(ContainSubstring("ipaddr assign"), Not(ContainSubstring("ipaddr recycle"))))
	})

	It("works with a tenant's rights, and says what it could not see", func() {
		bound(Claim(ns, "web"), Address(ip1))
		k.Create(Service(ns, "front").Using("web").Obj)
		tenant := k.Tenant(ns)
		for _, start := range []string{"service/front", "claim/web", ip1} {
			Expect(as(tenant, "", "explain "+start)).To(prints("Holds "+ip1, "has not put the claim's IP on it",
				"Not visible with your rights: ", "IPAddress objects", "IPAddressClass objects"))
		}
		Expect(as(tenant, "", "explain -o yaml claim/web")).To(prints("unseen:\n- "))
		Expect(as(tenant, "", "explain "+ip2)).To(fails(1, "may not see"))
		Expect(as(tenant, "", "audit")).To(fails(1, "forbidden"))
	})
})
