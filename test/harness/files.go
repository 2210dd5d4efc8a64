package harness

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// ReadFile returns a file of the repository.
func ReadFile(path string) string {
	ginkgo.GinkgoHelper()
	content, err := os.ReadFile(controlplane.Path(path))
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return string(content)
}

// Captures returns the first group of each match.
func Captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// Documented returns the sh blocks under a heading, those of its subsections included.
// Exactly one of the pages for admins and tenants must have that heading.
func Documented(heading string) []string {
	ginkgo.GinkgoHelper()
	var sections []string
	for _, folder := range []string{"docs/admins", "docs/tenants"} {
		pages, err := fs.Glob(os.DirFS(controlplane.Path(".")), folder+"/*.md")
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		for _, page := range pages {
			if section, found := sectionOf(ReadFile(page), heading); found {
				sections = append(sections, section)
			}
		}
	}
	gomega.Expect(sections).To(gomega.HaveLen(1), "the pages with the heading %q", heading)
	return Captures("(?s)```sh\n(.*?)```", sections[0])
}

// sectionOf returns the text from a heading to the next one of the same or a higher level.
func sectionOf(page, heading string) (section string, found bool) {
	match := regexp.MustCompile(`(?ms)^(#+) ` + regexp.QuoteMeta(heading) + `\n(.*)`).FindStringSubmatch(page)
	if match == nil {
		return "", false
	}
	level, rest := len(match[1]), match[2]
	next := regexp.MustCompile(fmt.Sprintf(`(?m)^#{1,%d} `, level))
	return next.Split(rest, 2)[0], true
}

// Query is the PromQL of an alert or a panel.
type Query struct {
	Text string
	// Metrics are those that it reads, and Labels those by which it selects or groups them.
	Metrics, Labels []string
}

// PanelQueries returns the queries of the shipped dashboard.
func PanelQueries() []Query {
	ginkgo.GinkgoHelper()
	return queriesIn("config/monitoring/dashboard.json", `"expr": "(.*)"`)
}

// AlertQueries returns the queries of the shipped alerts on our own programs.
func AlertQueries() []Query {
	ginkgo.GinkgoHelper()
	return slices.DeleteFunc(allAlertQueries(), readsMetalLB)
}

// MetalLBAlertQuery returns the query of the one alert that reads a metric of MetalLB's.
func MetalLBAlertQuery() Query {
	ginkgo.GinkgoHelper()
	queries := slices.DeleteFunc(allAlertQueries(), func(query Query) bool { return !readsMetalLB(query) })
	gomega.Expect(queries).To(gomega.HaveLen(1))
	return queries[0]
}

func readsMetalLB(query Query) bool { return strings.HasPrefix(query.Metrics[0], "metallb_") }

func allAlertQueries() []Query {
	ginkgo.GinkgoHelper()
	return queriesIn("config/monitoring/alerts.yaml", `(?s)expr: \|?(.*?)\n      \w+:`)
}

func queriesIn(file, pattern string) []Query {
	ginkgo.GinkgoHelper()
	var queries []Query
	for _, text := range Captures(pattern, ReadFile(file)) {
		text = strings.ReplaceAll(text, `\"`, `"`)
		labels := sets.New(Captures(`(\w+)=~?"`, text)...)
		labels.Insert(Captures(`(\w+)`, strings.Join(Captures(`(?:by|on) \((.*?)\)`, text), " "))...)
		query := Query{Text: text, Metrics: Captures(`\b(\w+_\w+)(?:[^\w(]|$)`, text), Labels: sets.List(labels)}
		gomega.Expect(query.Metrics).NotTo(gomega.BeEmpty(), text)
		queries = append(queries, query)
	}
	gomega.Expect(queries).To(gomega.HaveLen(len(Captures(`(expr)"?:`, ReadFile(file)))), "the queries found in %s", file)
	return queries
}
