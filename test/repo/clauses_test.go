package repo

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

func TestTheCoreCitesEveryBehaviouralClauseAndNoOther(t *testing.T) {
	g, cited := NewWithT(t), sets.New[string]()
	for _, pattern := range []string{"cmd/main.go", "internal/binding/*.go", "internal/controller/*.go", "internal/ledger/*.go"} {
		paths, err := fs.Glob(os.DirFS(controlplane.Path(".")), pattern)
		g.Expect(paths, err).NotTo(BeEmpty(), pattern)
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			for _, comment := range captures(`//(.*)`, read(t, path)) {
				cited.Insert(captures(`\b([A-Z]+-\d+)\b`, comment)...)
			}
		}
	}
	clauses := captures(`\*\*([A-Z]+-\d+)\b`, read(t, "docs/contract.md"))
	// The API clauses are carried out by the schema, whose comments users read in kubectl explain.
	behavioural := slices.DeleteFunc(slices.Clone(clauses), func(clause string) bool { return strings.HasPrefix(clause, "API-") })

	g.Expect(behavioural).NotTo(BeEmpty())
	g.Expect(sets.List(sets.New(behavioural...).Difference(cited))).To(BeEmpty(), "clauses that the core does not cite")
	g.Expect(sets.List(cited.Difference(sets.New(clauses...)))).To(BeEmpty(), "citations of no clause")
}
