package e2e

import (
	"fmt"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("Metrics", func() {
	var scraper *Cluster
	scrape := func(pod *controlplane.Pod) (string, error) {
		return Fetch("https://"+pod.Metrics+"/metrics", scraper.Config.BearerToken)
	}
	BeforeEach(func() {
		scraper = k.Tenant(ns)
		k.Shell("create", "clusterrolebinding", ns, "--clusterrole=address-controller-metrics-reader",
			"--user="+scraper.Shell("auth", "whoami", "-o=jsonpath={.status.userInfo.username}"))

		k.Create(Class("counted").Obj)
		held, _ := bound(k, Claim(ns, "secret-name").Class("counted"), Address(ip1).Class("counted"))
		former, formerAddress := bound(k, Claim(ns, "former").Class("counted"), Address(ip2).Class("counted"))
		release(k, former, formerAddress)
		waiting := Claim(ns, "waiting").Class("counted").Family(v1alpha1.FamilyIPv6).Obj
		k.Create(waiting, Address(ip3).Class("counted").Obj, Address(ip1).Name("twin").Class("counted").Obj, Address("bad").Class("counted").Obj,
			Address("203.0.113.10").Class("counted").BoundTo(held).Obj, Address("203.0.113.11").Class("counted").PreBoundTo(waiting).Obj)
	})

	It("count the inventory on the leader alone, and name no IP and no claim [RUN-4]", func() {
		Eventually(scrape).WithArguments(managers[0]).Should(Containing(
			`address_controller_free_ipaddresses{class="counted",family="IPv4"} 1`,
			`address_controller_recorded_ipaddresses{class="counted",family="IPv4"} 5`,
			`address_controller_held_ipaddresses{class="counted",family="IPv4",namespace="`+ns+`",phase="Bound"} 1`,
			`address_controller_held_ipaddresses{class="counted",family="IPv4",namespace="`+ns+`",phase="Released"} 1`,
			`address_controller_rejected_ipaddresses{class="counted",reason="duplicate"} 1`,
			`address_controller_rejected_ipaddresses{class="counted",reason="invalid"} 1`,
			`address_controller_rejected_ipaddresses{class="counted",reason="surplus"} 1`,
			`address_controller_rejected_ipaddresses{class="counted",reason="refused"} 1`,
			`address_controller_oldest_waiting_claim_age_seconds{class="counted"} `,
			`address_controller_bind_duration_seconds_count{class="counted"} `))
		Expect(scrape(managers[0])).NotTo(MatchRegexp(`203[.-]0[.-]113|secret-name`))
		Eventually(scrape).WithArguments(managers[1]).Should(And(HavePrefix("200"), Not(ContainSubstring("address_controller_"))))
	})

	It("count reclaims by cause [RUN-4]", func() {
		counts := func() map[string]int {
			text, _ := scrape(managers[0])
			found := map[string]int{}
			for _, match := range regexp.MustCompile(`reclaims_total\{cause="(\w+)",outcome="(\w+)"\} (\d+)`).FindAllStringSubmatch(text, -1) {
				var count int
				_, _ = fmt.Sscan(match[3], &count)
				found[match[1]+" "+match[2]] = count
			}
			return found
		}
		Eventually(counts).Should(HaveLen(6))
		want := counts()
		for cause := range want {
			want[cause]++
		}
		owner, gone := Service(ns, "owner").ClusterIP().Obj, Claim(ns, "gone").Obj
		gone.UID = "gone"
		k.Create(owner, Class(Public).Obj, Class("brief").ReleaseDelay("0s").Obj)
		kept, _ := bound(k, Claim(ns, "kept").Class("brief"), Address(IPv4(1)).Class("brief"))
		dropped, _ := bound(k, Claim(ns, "dropped"), Address(IPv4(2)).Policy(v1alpha1.ReclaimDelete))
		owned, _ := bound(k, Claim(ns, "owned").OwnedBy(owner), Address(IPv4(3)))
		k.Create(Address(IPv4(4)).BoundTo(gone).Obj, Address(IPv4(5)).BoundTo(gone).Policy(v1alpha1.ReclaimDelete).Obj)
		for _, claim := range []*v1alpha1.IPAddressClaim{kept, dropped, owned} {
			k.Delete(claim)
		}
		Eventually(counts).Should(Equal(want))
	})

	It("have every series and label that the dashboard and the alerts ask for, and are all documented", func() {
		// This cluster has no MetalLB, which a class that only allocates does not need.
		k.Shell("apply", "-f", "dist/range-driver.yaml")
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: controlplane.DriverName}}
		Expect(k.Load(deployment)).To(Succeed())
		expectRestricted(k, deployment)
		driver, claim := k.StartPod(system, controlplane.DriverName, programs), Claim(ns, "carved").Class("ranged").Obj
		k.Create(Class("ranged").Ranged("addresses: [192.0.2.0/24]").Obj, claim)
		k.Await(claim, BoundWith("192.0.2.1"))
		tenant.Create(Service(ns, "still-possible").Obj)
		Eventually(scrape).WithArguments(driver).Should(Containing(`range_driver_capacity_ipaddresses{class="ranged",family="IPv4"} 254`,
			`range_driver_used_ipaddresses{class="ranged",family="IPv4"} 1`, `range_driver_free_ipaddresses{class="ranged",family="IPv4"} 253`))
		Eventually(scrape).WithArguments(managers[0]).Should(Containing("rejected_ipaddresses",
			`address_controller_class_capacity_ipaddresses{class="ranged",family="IPv4"} 254`,
			`address_controller_class_free_ipaddresses{class="ranged",family="IPv4"} 253`))

		labels := map[string]sets.Set[string]{}
		for _, pod := range []*controlplane.Pod{managers[0], driver} {
			text, err := scrape(pod)
			Expect(err).NotTo(HaveOccurred())
			for _, series := range regexp.MustCompile(`(?m)^(\w+)(\{.*\})? `).FindAllStringSubmatch(text, -1) {
				labels[series[1]] = labels[series[1]].Union(sets.New(Captures(`(\w+)="`, series[2])...))
			}
			for _, name := range Captures(`# TYPE (?:address_controller_|range_driver_)(\w+)`, text) {
				Expect(ReadFile("docs/admins/monitoring.md")).To(ContainSubstring(name + "`"))
			}
		}
		queries := append(PanelQueries(), AlertQueries()...)
		Expect(len(queries)).To(BeNumerically(">", 15))
		for _, query := range queries {
			for _, name := range query.Metrics {
				Expect(labels).To(HaveKey(name), query.Text)
				Expect(sets.List(labels[name])).To(ContainElements(query.Labels), query.Text)
			}
		}
	})
})
