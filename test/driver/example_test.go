package driver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/pkg/conformance"
	"sdn.cozystack.io/address-controller/test/controlplane"
	. "sdn.cozystack.io/address-controller/test/fixtures"
	. "sdn.cozystack.io/address-controller/test/harness"
)

// exampleCloud is the URL of the example's provider, as the conformance suite looks into it.
type exampleCloud string

// call waits out the provider's rate limit, and reports whether the IP in the path was found.
func (c exampleCloud) call(method, path string, reply any) bool {
	GinkgoHelper()
	var status int
	Eventually(func() (int, error) {
		request, err := http.NewRequest(method, string(c)+path, nil)
		k.Must(err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		defer func() { _ = response.Body.Close() }()
		if status = response.StatusCode; status == http.StatusOK && reply != nil {
			err = json.NewDecoder(response.Body).Decode(reply)
		}
		return status, err
	}).Should(BeElementOf(http.StatusOK, http.StatusNotFound))
	return status == http.StatusOK
}

func (c exampleCloud) Holds(id string) bool { return c.call(http.MethodGet, "/ips/"+id, nil) }

func (c exampleCloud) Lose(id string) (restore func()) {
	Expect(c.call(http.MethodDelete, "/ips/"+id, nil)).To(BeTrue())
	return func() { Expect(c.call(http.MethodPost, "/ips/"+id+"/recover", nil)).To(BeTrue()) }
}

func (c exampleCloud) ListReservations(context.Context) ([]string, error) {
	var ips []struct{ ID string }
	c.call(http.MethodGet, "/ips", &ips)
	var ids []string
	for _, ip := range ips {
		ids = append(ids, ip.ID)
	}
	return ids, nil
}

var _ = Describe("The example driver", func() {
	It("has under 150 lines of its own", func() {
		Expect(strings.Count(ReadFile("examples/driver/main.go"), "\n")).To(BeNumerically("<", 150))
	})

	It("passes every check of the conformance suite, under the account of its manifest", func(ctx context.Context) {
		_, err := k.BuildIn(ctx, "examples/driver", ".", "driver")
		k.Must(err)
		program, err := k.BuildIn(ctx, "examples/driver", "./cmd/cloud", "cloud")
		k.Must(err)
		address, err := controlplane.FreeAddress()
		k.Must(err)
		server, err := k.Run(program, "--listen="+address)
		k.Must(err)
		DeferCleanup(server.Kill)
		cloud := exampleCloud("http://" + address)
		Expect(cloud.ListReservations(ctx)).To(BeEmpty())

		k.Shell("apply", "-f", "examples/driver/deploy.yaml", "-f", "examples/driver/class.yaml")
		// With this, the suite can make ClassResolved False and leave the claim's spec alone.
		class := Class("cloud")
		k.Edit(class.Obj, func() { class.Reserved(map[string]string{"example.com/tenant": "true"}) })
		start := func(flags ...string) *controlplane.Pod {
			return k.StartPod("cloud-driver", "cloud-driver", k.Dir, append(flags, fmt.Sprint("--cloud-url=", cloud), "--list-interval=200ms")...)
		}
		pod := start()
		Eventually(pod.Log).Should(ContainSubstring("Caught up"))
		report, err := conformance.Run(ctx, conformance.Config{
			Cluster: k.Config, Class: "cloud", Features: conformance.Features, Provider: cloud, Strict: true, Quiet: 700 * time.Millisecond,
			Restart: func(context.Context) error {
				pod.Kill()
				pod = start("--leader-elect=false") // Or each crash would cost the 15 seconds of a lease.
				return nil
			},
		})
		k.Must(err)
		Expect(report).To(HaveEach(HaveField("Verdict", conformance.Passed)), report.String())
		Eventually(cloud.ListReservations).WithContext(ctx).Should(BeEmpty())
	})
})
