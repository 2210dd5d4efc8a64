package conformance

import (
	"errors"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
)

func TestFeatureCoverage(t *testing.T) {
	type outcome struct {
		check
		error
	}
	attach := check{obligation: 5, features: []Feature{Association}}
	dual := check{obligation: 2, features: []Feature{DualStack}}
	pair := check{obligation: 5, features: []Feature{Association, DualStack}}
	duty := check{obligation: FurtherDuty, features: []Feature{Association}}
	one, both := []Feature{Association}, []Feature{Association, DualStack}
	for _, c := range []struct {
		name     string
		config   Config
		outcomes []outcome
		want     []string
	}{
		{"nothing is claimed", Config{}, []outcome{{attach, notApplicable("")}}, nil},
		{"half of a pair is claimed", Config{Features: one}, []outcome{{attach, nil}, {pair, notApplicable("")}}, nil},
		{"a pair is blocked", Config{Features: both}, []outcome{{attach, nil}, {dual, nil}, {pair, blocked("")}}, []string{"dual-stack", "association"}},
		{"a feature is not selected", Config{Features: both}, []outcome{{attach, notApplicable("")}, {dual, nil}}, []string{"association"}},
		{"a duty warns", Config{Features: one}, []outcome{{duty, errors.New("neglected")}}, nil},
		{"a duty is blocked", Config{Features: one}, []outcome{{attach, nil}, {duty, blocked("")}}, nil},
		{"a duty is blocked in a strict run", Config{Features: one, Strict: true}, []outcome{{attach, nil}, {duty, blocked("")}}, []string{"association"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			covered := coverage{config: c.config}
			for _, o := range c.outcomes {
				covered.record(o.check, o.error)
			}
			var named []string
			if err := covered.err(); err != nil {
				for _, match := range regexp.MustCompile(`the feature (\S+) is claimed`).FindAllStringSubmatch(err.Error(), -1) {
					named = append(named, match[1])
				}
			}
			NewWithT(t).Expect(named).To(Equal(c.want))
		})
	}
}

func TestABlockedCheckThatNeedsNoFeatureIsAnError(t *testing.T) {
	g := NewWithT(t)
	errorOf := func(obligation int, strict bool) error {
		covered := coverage{config: Config{Strict: strict}}
		covered.record(check{obligation: obligation, name: "basic"}, blocked("no claim"))
		return covered.err()
	}
	g.Expect(errorOf(2, false)).To(MatchError("basic could not be checked: no claim"))
	g.Expect(errorOf(FurtherDuty, true)).To(HaveOccurred())
	g.Expect(errorOf(FurtherDuty, false)).To(Succeed())
}
