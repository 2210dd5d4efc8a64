package conformance

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Verdict is the outcome of a check or of an obligation.
type Verdict string

// The verdicts.
const (
	Passed     Verdict = "passed"
	Failed     Verdict = "FAILED"
	NotChecked Verdict = "not checked"
	// Warning is the verdict on a further duty that the driver neglects, unless Config.Strict is set.
	Warning Verdict = "warning"
)

// FurtherDuty stands in place of an obligation's number, for the checks of what the contract does not ask for.
const FurtherDuty = 0

var obligations = []string{
	1: "Serve stamped claims", 2: "Provision pre-bound", 3: "Leave the core's state alone",
	4: "Tear down on deletion", 5: "Attach", 6: "Report trouble",
}

// Result is the outcome of one check.
type Result struct {
	// Obligation is from 1 to 6, or FurtherDuty.
	Obligation int
	Check      string
	Verdict    Verdict
	// Detail says what went wrong, or why the check was not made.
	Detail string
	Took   time.Duration
}

// String is one line.
func (r Result) String() string {
	detail := strings.ReplaceAll(r.Detail, "\n", "; ")
	return strings.TrimSuffix(fmt.Sprintf("%-11s  %s: %s", r.Verdict, r.Check, detail), ": ")
}

// Report is the results of a run.
type Report []Result

func (r Report) of(obligation int) Report {
	return slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Obligation != obligation })
}

func (r Report) count(verdict Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Verdict != verdict }))
}

// Failed reports whether any check did. A Warning is no failure.
func (r Report) Failed() bool { return r.count(Failed) > 0 }

// Verdict is Failed if a check of the obligation failed, and else Passed if one passed.
// For FurtherDuty it can also be Warning.
func (r Report) Verdict(obligation int) Verdict {
	switch results := r.of(obligation); {
	case results.Failed():
		return Failed
	case results.count(Warning) > 0:
		return Warning
	case results.count(Passed) > 0:
		return Passed
	}
	return NotChecked
}

// String has a verdict for each obligation and one for the further duties, and under each the checks that did not pass.
func (r Report) String() string {
	var text strings.Builder
	for _, obligation := range r.sections() {
		fmt.Fprintf(&text, "%-33s%s\n", title(obligation), r.Verdict(obligation))
		for _, result := range r.of(obligation) {
			if result.Verdict != Passed {
				fmt.Fprintf(&text, "     %s\n", result)
			}
		}
	}
	return text.String()
}

// sections are the six obligations, and then FurtherDuty if the report has any.
func (r Report) sections() []int {
	sections := []int{1, 2, 3, 4, 5, 6}
	if len(r.of(FurtherDuty)) > 0 {
		sections = append(sections, FurtherDuty)
	}
	return sections
}

func title(obligation int) string {
	if obligation == FurtherDuty {
		return "Further duties"
	}
	return fmt.Sprintf("%d. %s", obligation, obligations[obligation])
}
