package conformance

import (
	"errors"
	"fmt"
	"slices"
)

// coverage finds what a run should have checked, and did not.
type coverage struct {
	config Config
	// checked are the features of the checks that were made.
	checked []Feature
	// gaps has an error for each claimed feature of a blocked check.
	gaps map[Feature]error
	// basicGap is for the first blocked check that needs no feature.
	basicGap error
}

func (f *coverage) record(c check, outcome error) {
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
	if len(c.features) == 0 && f.basicGap == nil {
		f.basicGap = fmt.Errorf("%s could not be checked: %w", c.name, outcome)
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

func (f *coverage) err() error {
	errs := []error{f.basicGap}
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
