package lab

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Nobody is the answer to a connection that was refused or timed out.
const Nobody = "nobody"

// Connection is one attempt to reach an IP.
type Connection struct {
	Start, End time.Time
	Answer     string
}

// Traffic is the connections to one IP, in the order of their start.
type Traffic []Connection

// Since returns the connections that started at that time or later.
func (t Traffic) Since(moment time.Time) Traffic {
	return slices.DeleteFunc(slices.Clone(t), func(c Connection) bool { return c.Start.Before(moment) })
}

// AnsweredBy returns the connections that got this answer.
func (t Traffic) AnsweredBy(answer string) Traffic {
	return slices.DeleteFunc(slices.Clone(t), func(c Connection) bool { return c.Answer != answer })
}

// Gap is for how long the client got no answer: from the start of each
// unanswered connection until the next answer arrived, or the last one started.
func (t Traffic) Gap() time.Duration {
	var gap time.Duration
	runs := t.runs()
	for i, run := range runs {
		if run[0].Answer != Nobody {
			continue
		}
		end := run[len(run)-1].Start
		if i+1 < len(runs) {
			end = runs[i+1][0].End
		}
		gap += end.Sub(run[0].Start)
	}
	return gap
}

// AnsweredUntil is how long after the first connection the last one with this answer started.
func (t Traffic) AnsweredUntil(answer string) time.Duration {
	answered := t.AnsweredBy(answer)
	if len(answered) == 0 {
		return 0
	}
	return answered[len(answered)-1].Start.Sub(t[0].Start)
}

// SteadyFor is for how long the last connections have all had this answer.
func (t Traffic) SteadyFor(answer string) time.Duration {
	if len(t) == 0 || t[len(t)-1].Answer != answer {
		return 0
	}
	runs := t.runs()
	return t[len(t)-1].Start.Sub(runs[len(runs)-1][0].Start)
}

// CheckChange returns an error unless the IP went from one answer to the other, perhaps with a gap.
func (t Traffic) CheckChange(before, after string) error {
	if err := t.CheckOnly(before, Nobody, after); err != nil {
		return err
	}
	if before == after || before == Nobody || after == Nobody {
		return nil
	}
	// Connections that overlap have no order.
	if answered := t.AnsweredBy(after); len(answered) > 0 && len(t.Since(answered[0].End).AnsweredBy(before)) > 0 {
		return fmt.Errorf("%s answered a new connection after %s had: %s", before, after, t)
	}
	return nil
}

// CheckOnly returns an error unless every connection got one of these answers.
func (t Traffic) CheckOnly(answers ...string) error {
	for _, c := range t {
		if !slices.Contains(answers, c.Answer) {
			return fmt.Errorf("%s answered a connection: %s", c.Answer, t)
		}
	}
	return nil
}

// String gives the gap, and then who answered how many connections, in order.
func (t Traffic) String() string {
	var parts []string
	for _, run := range t.runs() {
		parts = append(parts, fmt.Sprintf("%s %d", run[0].Answer, len(run)))
	}
	return fmt.Sprintf("%.2f s without an answer (%s)", t.Gap().Seconds(), strings.Join(parts, ", "))
}

// runs splits the traffic wherever the answer changes.
func (t Traffic) runs() []Traffic {
	var runs []Traffic
	for i, c := range t {
		if i == 0 || c.Answer != t[i-1].Answer {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], c)
	}
	return runs
}
