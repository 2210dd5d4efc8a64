package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestReleasedCheckNamesStay(t *testing.T) {
	var names []string
	for _, c := range checks {
		names = append(names, c.name)
	}
	NewWithT(t).Expect(names).To(ContainElements(strings.Fields(`
		serves-a-stamped-claim ignores-other-drivers-claims reads-the-class-from-status provisions-pre-bound provisions-ipv6
		provisions-dual-stack provisions-no-substitute survives-a-crash lets-a-deleted-address-go releases-at-the-provider
		detaches-before-the-address-goes attaches-and-detaches attaches-dual-stack serves-one-service-at-a-time keeps-to-the-namespace
		sets-and-clears-conflict sets-and-clears-lost leaves-a-released-address-alone writes-nothing-of-the-cores`)))
}

func TestTheReferenceHasEveryCheck(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/drivers/conformance.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range checks {
		row := fmt.Sprintf("\n| %d | `%s` |", c.obligation, c.name)
		if c.obligation == FurtherDuty {
			row = fmt.Sprintf("\n| `%s` |", c.name)
		}
		g.Expect(strings.Contains(string(page), row)).To(BeTrue(), "no row starts with %q", row)
	}
}

func TestRunRefusesABadConfigBeforeItConnects(t *testing.T) {
	for want, config := range map[string]Config{
		`no feature "magic"`:             {Features: []Feature{"magic"}},
		"must be IPv4 or IPv6":           {Family: "Dual"},
		"missing closing )":              {Run: "("},
		`has a name that matches "nope"`: {Run: "nope"},
	} {
		// This has no valid host, so a Run that went on would reach nothing.
		config.Cluster, config.Class = &rest.Config{Host: "://"}, "mine"
		_, err := Run(t.Context(), config)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
