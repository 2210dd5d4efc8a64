package metallb_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// This runs the guides' sh blocks. Their console blocks need an image, a kubelet or a person.
var _ = It("The admin guide sets up a cluster in which the tenant guide moves an IP between Services", func(ctx context.Context) {
	const ip = "203.0.113.3"
	programs := k.BuildPrograms("kubectl-ipaddr")
	follow := func(reader *Cluster, guide string) string {
		GinkgoHelper()
		output, err := reader.Bash(ctx, controlplane.Path("."), programs, strings.Join(Documented(guide), ""))
		GinkgoWriter.Print(output)
		k.Must(err)
		return output
	}

	Expect(follow(k, "Admin guide")).To(MatchRegexp(`blue +LoadBalancer +\S+ +` + ip))
	k.AwaitGone(Address(ip).Obj)

	Expect(follow(k.Tenant("shop"), "Tenant guide")).To(And(
		MatchRegexp(`web .*Bound.* `+ip),
		MatchRegexp(`blue +LoadBalancer +\S+ +`+ip),
		MatchRegexp(`green +LoadBalancer +\S+ +`+ip),
	))
	k.AwaitGone(Address(ip).Obj)
})
