package conformance

import (
	"encoding/xml"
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
)

var obligations = []string{
	1: "Serve stamped claims", 2: "Provision pre-bound", 3: "Leave the core's state alone",
	4: "Tear down on deletion", 5: "Attach", 6: "Report trouble",
}

// Result is the outcome of one check.
type Result struct {
	Obligation int
	Check      string
	Verdict    Verdict
	// Detail says what went wrong, or why the check was not made.
	Detail string
	Took   time.Duration
}

func (r Result) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%-11s  %s: %s", r.Verdict, r.Check, r.Detail), ": ")
}

// Report is the results of a run.
type Report []Result

func (r Report) of(obligation int) Report {
	return slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Obligation != obligation })
}

func (r Report) count(verdict Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Verdict != verdict }))
}

// Failed reports whether any check did.
func (r Report) Failed() bool { return r.count(Failed) > 0 }

// Verdict is Failed if a check of the obligation failed, and else Passed if one passed.
func (r Report) Verdict(obligation int) Verdict {
	switch results := r.of(obligation); {
	case results.Failed():
		return Failed
	case results.count(Passed) > 0:
		return Passed
	}
	return NotChecked
}

// String has a verdict for each obligation, and under it the checks that did not pass.
func (r Report) String() string {
	var text strings.Builder
	for obligation := 1; obligation < len(obligations); obligation++ {
		fmt.Fprintf(&text, "%d. %-30s%s\n", obligation, obligations[obligation], r.Verdict(obligation))
		for _, result := range r.of(obligation) {
			if result.Verdict != Passed {
				fmt.Fprintf(&text, "     %s\n", result)
			}
		}
	}
	return text.String()
}

// JUnit has a suite for each obligation.
func (r Report) JUnit() ([]byte, error) {
	type remark struct {
		Message string `xml:"message,attr"`
	}
	type testCase struct {
		Name    string  `xml:"name,attr"`
		Class   string  `xml:"classname,attr"`
		Seconds string  `xml:"time,attr"`
		Failure *remark `xml:"failure"`
		Skipped *remark `xml:"skipped"`
	}
	type testSuite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Skipped  int        `xml:"skipped,attr"`
		Cases    []testCase `xml:"testcase"`
	}
	var document struct {
		XMLName xml.Name    `xml:"testsuites"`
		Suites  []testSuite `xml:"testsuite"`
	}
	for obligation := 1; obligation < len(obligations); obligation++ {
		results := r.of(obligation)
		suite := testSuite{
			Name:  fmt.Sprintf("%d. %s", obligation, obligations[obligation]),
			Tests: len(results), Failures: results.count(Failed), Skipped: results.count(NotChecked),
		}
		for _, result := range results {
			remarks := map[Verdict]*remark{result.Verdict: {result.Detail}}
			suite.Cases = append(suite.Cases, testCase{
				Name: result.Check, Class: suite.Name, Seconds: fmt.Sprintf("%.3f", result.Took.Seconds()),
				Failure: remarks[Failed], Skipped: remarks[NotChecked],
			})
		}
		document.Suites = append(document.Suites, suite)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
