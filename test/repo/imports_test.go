package repo

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A package with no depguard rule could import anything.
func TestEveryPackageHasARuleForItsImports(t *testing.T) {
	packages := sets.New[string]()
	for path := range filesEndingIn(t, ".go") {
		if !strings.HasSuffix(path, "_test.go") {
			packages.Insert(filepath.Dir(path))
		}
	}
	NewWithT(t).Expect(captures(`"\*\*/(\S+)/\*\.go"`, read(t, ".golangci.yml"))).To(ConsistOf(sets.List(packages)))
}

// Other load balancers must be able to take MetalLB's place.
func TestTheLibraryAndTheAllocatorKnowNoLoadBalancer(t *testing.T) {
	var checked int
	for path, source := range filesEndingIn(t, ".go") {
		if folder := filepath.Dir(path); folder == "pkg/driver" || folder == "internal/drivers/ranges" {
			NewWithT(t).Expect(captures(`(?i)(.*metallb.*)`, source)).To(BeEmpty(), path)
			checked++
		}
	}
	NewWithT(t).Expect(checked).NotTo(BeZero())
}
