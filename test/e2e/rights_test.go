package e2e

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

var _ = Describe("Rights", func() {
	const everything = "get list create update patch delete"
	DescribeTable("of a role mirror who owns which field", func(role string, everywhere bool, granted map[string]string) {
		user := k.User(ns, role, everywhere)
		Eventually(func() map[string]string {
			rights := map[string]string{}
			for _, kind := range []string{"ipaddressclaims", "ipaddresses", "ipaddressclasses"} {
				namespace := map[string]string{"ipaddressclaims": ns}[kind]
				for _, verb := range strings.Fields(everything) {
					if user.May(verb, kind, "", namespace) {
						rights[kind] = strings.TrimSpace(rights[kind] + " " + verb)
					}
				}
				if user.May("update", kind, "status", namespace) || user.May("patch", kind, "status", namespace) {
					rights[kind] += " status"
				}
			}
			return rights
		}).Should(Equal(granted))
	},
		Entry("view", "view", false, map[string]string{"ipaddressclaims": "get list"}),
		Entry("edit", "edit", false, map[string]string{"ipaddressclaims": everything}),
		Entry("admin, even everywhere", "admin", true, map[string]string{"ipaddressclaims": everything}),
		Entry("an address admin", "address-controller-admin", true,
			map[string]string{"ipaddressclaims": everything, "ipaddresses": everything, "ipaddressclasses": everything}),
		Entry("a driver", "address-controller-driver", true, map[string]string{
			"ipaddressclaims": "get list", "ipaddresses": "get list create update patch status", "ipaddressclasses": "get list status",
		}),
	)

	It("are bounded by a stock quota, for claims and auto-claims", func() {
		k.Create(Class(Public).AutoClaim().Obj)
		// A claim that comes before admission knows a new quota goes uncounted for minutes. So start from none allowed.
		k.Shell("create", "quota", "ip-addresses", "-n", ns, "--hard=count/ipaddressclaims."+v1alpha1.GroupVersion.Group+"=0")
		Eventually(tenant.TryCreate).WithArguments(Claim(ns, "one").Obj).Should(RefusedWith("exceeded quota"))
		k.Shell("apply", "-n", ns, "-f", "config/samples/quota.yaml")
		for _, name := range []string{"one", "two", "three"} {
			Eventually(tenant.Client.Create).WithArguments(context.Background(), Claim(ns, name).Obj).Should(Succeed())
		}
		Eventually(tenant.TryCreate).WithArguments(Claim(ns, "four").Obj).Should(RefusedWith("exceeded quota"))
		service := Service(ns, "shop").Obj
		tenant.Create(service)
		k.AwaitWarning(service, v1alpha1.ReasonAutoClaimRefused, "exceeded quota")
		tenant.Delete(Claim(ns, "one").Obj)
		k.Await(service, Annotated(v1alpha1.ServiceClaimAnnotation, "shop"))
	})
})
