package conformance

import (
	"errors"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
)

func sampleReport(strict bool) Report {
	return Report{
		newResult(check{obligation: 1, name: "one"}, nil, strict),
		newResult(check{obligation: 2, name: "two"}, notApplicable("no hook"), strict),
		newResult(check{obligation: 5, name: "five"}, blocked("no Service"), strict),
		newResult(check{obligation: FurtherDuty, name: "duty"}, errors.New("first\n2. second"), strict),
	}
}

func TestANeglectedDutyOnlyWarns(t *testing.T) {
	g, report := NewWithT(t), sampleReport(false)
	g.Expect(report.Failed()).To(BeFalse())
	g.Expect(report.String()).To(Equal(`1. Serve stamped claims          passed
2. Provision pre-bound           not checked
     not checked  two: no hook
3. Leave the core's state alone  not checked
4. Tear down on deletion         not checked
5. Attach                        not checked
     not checked  five: no Service
6. Report trouble                not checked
Further duties                   warning
     warning      duty: first; 2. second
`))
	g.Expect(report.JUnit()).To(And(
		Not(ContainSubstring("<failure")),
		ContainSubstring(`<testsuite name="Further duties" tests="1" failures="0" skipped="1">`),
		ContainSubstring(`<skipped message="warning: first`)))
}

func TestANeglectedDutyFailsAStrictRunAndNoObligation(t *testing.T) {
	g, report := NewWithT(t), sampleReport(true)
	g.Expect(report.Failed()).To(BeTrue())
	g.Expect(report.Verdict(FurtherDuty)).To(Equal(Failed))
	g.Expect(regexp.MustCompile(`(?m)^\d\..*`).FindAllString(report.String(), -1)).To(And(HaveLen(6), Not(ContainElement(ContainSubstring("FAILED")))))
	g.Expect(report.JUnit()).To(ContainSubstring(`<failure message="first`))
}
