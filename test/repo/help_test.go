package repo

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// Ginkgo and controller-runtime add flags to the global set of any program that imports them.
func TestTheBenchmarkAndTheDemoListOnlyTheirOwnFlags(t *testing.T) {
	for program, flags := range map[string][]string{"./test/perf": {"only", "publish"}, "./hack/demo": {"metallb", "playground"}} {
		t.Run(program, func(t *testing.T) {
			g := NewWithT(t)
			help, err := exec.CommandContext(t.Context(), "go", "-C", controlplane.Path("."), "run", program, "-help").CombinedOutput()
			g.Expect(err).NotTo(HaveOccurred(), string(help))
			g.Expect(string(help)).NotTo(ContainSubstring("ginkgo")) // It prints its flags in a form of its own.
			g.Expect(captures(`(?m)^  -(\S+)`, string(help))).To(ConsistOf(flags))
		})
	}
}
