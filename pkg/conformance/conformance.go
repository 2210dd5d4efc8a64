// Package conformance tells a driver's author whether it meets the contract's six
// obligations, and the further duties. It needs a cluster in which the core and the
// driver run, and works through the API alone. docs/drivers/conformance.md is its reference.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// Run makes the checks and removes what they created. A driver's faults are in the report.
// An error means that the suite could not run, could not clean up, or could not make a
// check that it should have, although nothing failed. The report then has the results so far.
func Run(ctx context.Context, config Config) (report Report, err error) {
	config.setDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	selection, err := parseSelection(config.Run)
	if err != nil {
		return nil, err
	}
	s, err := newSuite(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.tearDown(context.WithoutCancel(ctx))) }()
	if err := s.setUp(ctx); err != nil {
		return nil, err
	}

	covered := coverage{config: config}
	for _, c := range checks {
		started := time.Now()
		outcome := s.runCheck(ctx, c, selection)
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		if errors.As(outcome, new(hookError)) {
			return report, fmt.Errorf("%s: %w", c.name, outcome)
		}
		result := newResult(c, outcome, config.Strict)
		result.Took = time.Since(started)
		report = append(report, result)
		covered.record(c, outcome)
		if config.Progress != nil {
			config.Progress(result)
		}
	}
	if report.Failed() {
		// The failure is the likely reason for whatever could not be checked.
		return report, nil
	}
	return report, covered.err()
}

func parseSelection(expression string) (*regexp.Regexp, error) {
	selection, err := regexp.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf("selecting checks: %w", err)
	}
	if !slices.ContainsFunc(checks, func(c check) bool { return selection.MatchString(c.name) }) {
		return nil, fmt.Errorf("no check has a name that matches %q", expression)
	}
	return selection, nil
}

func (s *suite) runCheck(ctx context.Context, c check, selection *regexp.Regexp) error {
	for _, feature := range c.features {
		if !s.hasFeature(feature) {
			return notApplicable(fmt.Sprintf("the feature %s is not claimed", feature))
		}
	}
	if !selection.MatchString(c.name) {
		return notApplicable("it is not selected")
	}
	outcome := c.run(ctx, s)
	if !errors.As(outcome, new(hookError)) {
		// What is left may be another obligation's fault. tearDown reports it.
		_ = s.deleteObjects(ctx)
	}
	return outcome
}

func newResult(c check, outcome error, strict bool) Result {
	result := Result{Obligation: c.obligation, Check: c.name, Verdict: Passed}
	if outcome == nil {
		return result
	}
	result.Detail = outcome.Error()
	switch {
	case !wasChecked(outcome):
		result.Verdict = NotChecked
	case c.obligation == FurtherDuty && !strict:
		result.Verdict = Warning
	default:
		result.Verdict = Failed
	}
	return result
}

func wasChecked(outcome error) bool {
	return !errors.As(outcome, new(notApplicable)) && !errors.As(outcome, new(blocked))
}
