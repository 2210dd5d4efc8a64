package conformance

import (
	"errors"
	"fmt"
	"slices"
)

// featureCoverage finds the claimed features that a run did not check.
type featureCoverage struct {
	config Config
	// checked are the features of the checks that were made.
	checked []Feature
	// gaps has an error for each claimed feature of a blocked check.
	gaps map[Feature]error
}

func (f *featureCoverage) record(c check, outcome error) {
	if wasChecked(outcome) {
		f.checked = append(f.checked, c.features...)
		return
	}
	if !errors.As(outcome, new(blocked)) {
		return
	}
	if c.obligation == FurtherDuty && !f.config.Strict {
		return
	}
	if f.gaps == nil {
		f.gaps = map[Feature]error{}
	}
	for _, feature := range c.features {
		if f.gaps[feature] == nil {
			f.gaps[feature] = fmt.Errorf("the feature %s is claimed, and %s could not be checked: %w", feature, c.name, outcome)
		}
	}
}

func (f *featureCoverage) err() error {
	var errs []error
	for _, feature := range Features {
		switch {
		case f.gaps[feature] != nil:
			errs = append(errs, f.gaps[feature])
		case f.config.hasFeature(feature) && !slices.Contains(f.checked, feature):
			errs = append(errs, fmt.Errorf("the feature %s is claimed, and none of its checks was made: select one, or do not claim it", feature))
		}
	}
	return errors.Join(errs...)
}
