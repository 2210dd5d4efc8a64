package main

import (
	"errors"
	"fmt"
	"os"
	goruntime "runtime"
	"strconv"
	"strings"

	"k8s.io/client-go/discovery"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

// report collects a run's figures.
type report struct {
	setting string
	rows    []row
	// rates are the rows that the chart shows.
	rates []row
}

type row struct {
	load, measure string
	scores        scores
	verdicts      []string
}

func atLeast(got, want float64, unit string) string {
	return verdict(got >= want, got, "≥", want, unit)
}

func atMost(got, want float64, unit string) string {
	return verdict(got <= want, got, "≤", want, unit)
}

// verdict repeats the figure only if it is a ratio, which has a unit.
func verdict(met bool, got float64, relation string, want float64, unit string) string {
	outcome := "**missed**"
	if met {
		outcome = "met"
	}
	if unit == "" {
		return fmt.Sprintf("%s %g: %s", relation, want, outcome)
	}
	return fmt.Sprintf("%s%s (%s %g): %s", figure(got), unit, relation, want, outcome)
}

// figure keeps three significant digits, and all before the point.
func figure(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func (b *bench) add(load, measure string, figures scores, verdicts ...string) {
	b.rows = append(b.rows, row{load: load, measure: measure, scores: figures, verdicts: verdicts})
	b.say("  %s", b.rows[len(b.rows)-1].line(false))
}

func (b *bench) addRates(load string, rates scores, verdicts ...string) {
	b.add(load, "binds a second", rates, verdicts...)
	b.rates = append(b.rates, b.rows[len(b.rows)-1])
}

func (r *report) noteSetting(cluster *controlplane.ControlPlane) {
	server, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).ServerVersion()
	must(err)
	r.setting = fmt.Sprintf("Kubernetes %s; %d cores of %s and %.0f GiB, shared by all programs; Go %s.", server.GitVersion, goruntime.NumCPU(),
		textIn("/proc/cpuinfo", `model name\s*: (.*)`), numberIn("/proc/meminfo", `MemTotal:\s+(\d+)`)/(1<<20),
		strings.TrimPrefix(goruntime.Version(), "go"))
}

func (r row) line(withLoad bool) string {
	cells := []string{"", r.measure}
	if withLoad {
		cells[0] = r.load
	}
	for _, s := range everyone {
		cell := ""
		if value, measured := r.scores[s]; measured {
			cell = figure(value)
		}
		cells = append(cells, cell)
	}
	return "| " + strings.Join(append(cells, strings.Join(r.verdicts, "; ")), " | ") + " |"
}

func (r *report) table() string {
	lines := []string{r.setting, "", "| Load | Measure | Ours | Peer | Limit | Target |", "|---|---|--:|--:|--:|---|"}
	for i, row := range r.rows {
		lines = append(lines, row.line(i == 0 || r.rows[i-1].load != row.load))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (r *report) chart() string {
	const width, left, barHeight, groupHeight = 720, 70, 20, 104
	colours := map[*subject]string{ours: "#1f6feb", peer: "#d97706", limit: "#8c959f"}
	var top float64
	for _, row := range r.rates {
		top = max(top, row.scores[ours], row.scores[peer], row.scores[limit])
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14">`+"\n"+
		`<rect width="100%%" height="100%%" fill="white"/>`+"\n", width, groupHeight*len(r.rates)+10)
	for i, row := range r.rates {
		fmt.Fprintf(&svg, `<text x="10" y="%d" font-weight="bold">%s: %s</text>`+"\n", i*groupHeight+24, row.load, row.measure)
		for j, s := range everyone {
			y, length := i*groupHeight+34+j*(barHeight+3), int(row.scores[s]/top*(width-left-60))
			fmt.Fprintf(&svg, `<text x="10" y="%d">%s</text><rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d">%s</text>`+"\n",
				y+15, s.name, left, y, length, barHeight, colours[s], left+length+6, y+15, figure(row.scores[s]))
		}
	}
	return svg.String() + "</svg>\n"
}

// publish replaces the chart, and the part of the page that is between two marks.
func (r *report) publish() error {
	const opening, closing = "<!-- figures -->\n", "<!-- end of figures -->\n"
	const picture = "![Binds a second under three loads](performance.svg)\n\n"
	page := controlplane.Path("docs/performance.md")
	content, err := os.ReadFile(page)
	before, remainder, _ := strings.Cut(string(content), opening)
	_, after, marked := strings.Cut(remainder, closing)
	if !marked {
		return errors.Join(fmt.Errorf("%s has no place marked for the figures", page), err)
	}
	return errors.Join(
		os.WriteFile(page, []byte(before+opening+picture+r.table()+closing+after), 0o644),
		os.WriteFile(controlplane.Path("docs/performance.svg"), []byte(r.chart()), 0o644))
}
