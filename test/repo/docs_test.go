package repo

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// filesEndingIn returns the repository's files by their path from its root.
func filesEndingIn(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(controlplane.Path(".")), ".", func(path string, entry fs.DirEntry, err error) error {
		// In a git worktree .git is a file, and SkipDir on a file would skip all that follows it.
		if (path == "bin" || path == ".git") && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, suffix) {
			files[path] = read(t, path)
		}
		return err
	})
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(files).NotTo(BeEmpty(), "files that end in %s", suffix)
	return files
}

func captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestEveryClauseHasATestAndEveryCitationAClause(t *testing.T) {
	clauses, cited := sets.New(captures(`\*\*([A-Z]+-\d+)\b`, read(t, "docs/contract.md"))...), sets.New[string]()
	for _, source := range filesEndingIn(t, "_test.go") {
		for _, citation := range captures(`\[([A-Z]+-\d+(?:, [A-Z]+-\d+)*)\]`, source) {
			cited.Insert(strings.Split(citation, ", ")...)
		}
	}
	g := NewWithT(t)
	g.Expect(clauses).NotTo(BeEmpty())
	g.Expect(sets.List(clauses.Difference(cited))).To(BeEmpty(), "clauses that no test cites")
	g.Expect(sets.List(cited.Difference(clauses))).To(BeEmpty(), "citations of no clause")
}

func TestEveryReasonIsInTroubleshooting(t *testing.T) {
	names := read(t, "api/v1alpha1/names.go") + read(t, "pkg/driver/names.go") + read(t, "internal/drivers/ranges/driver.go")
	reasons := captures(`Reason\w+ += "(\w+)"`, names)
	pages := read(t, "docs/tenants/troubleshooting.md") + read(t, "docs/admins/troubleshooting.md")
	explained := captures("(?m)^\\| `(\\w+)`", pages)
	NewWithT(t).Expect(explained).To(ContainElements(reasons))
}

func TestLinksBetweenPagesLeadSomewhere(t *testing.T) {
	pages := filesEndingIn(t, ".md")
	for page, text := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
			_, err := os.Stat(controlplane.Path(target))
			headed := slices.ContainsFunc(captures(`(?m)^#+ (.*)`, pages[target]), func(heading string) bool {
				return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			})
			if err != nil || anchor != "" && !headed {
				t.Errorf("%s links to %s, which does not exist", page, link)
			}
		}
	}
}

func TestTheDriverGuideQuotesTheExampleAsItIs(t *testing.T) {
	g, quotes := NewWithT(t), captures("(?s)```go\n(.*?)```", read(t, "docs/drivers.md"))
	g.Expect(quotes).NotTo(BeEmpty())
	for _, quote := range quotes {
		g.Expect(read(t, "examples/driver/main.go")).To(ContainSubstring(quote))
	}
}
