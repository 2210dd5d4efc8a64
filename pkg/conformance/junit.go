package conformance

import (
	"encoding/xml"
	"fmt"
)

type junitDocument struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

// JUnit has a suite for each obligation, and one for the further duties.
// JUnit knows no warnings, so a Warning is a skipped case: it neither fails a build nor looks like a pass.
func (r Report) JUnit() ([]byte, error) {
	var document junitDocument
	for _, obligation := range r.sections() {
		results := r.of(obligation)
		section := junitSuite{
			Name: title(obligation), Tests: len(results),
			Failures: results.count(Failed), Skipped: results.count(NotChecked) + results.count(Warning),
		}
		for _, result := range results {
			testCase := junitCase{Name: result.Check, Class: section.Name, Seconds: fmt.Sprintf("%.3f", result.Took.Seconds())}
			switch result.Verdict {
			case Failed:
				testCase.Failure = &junitMessage{result.Detail}
			case NotChecked:
				testCase.Skipped = &junitMessage{result.Detail}
			case Warning:
				testCase.Skipped = &junitMessage{"warning: " + result.Detail}
			}
			section.Cases = append(section.Cases, testCase)
		}
		document.Suites = append(document.Suites, section)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
