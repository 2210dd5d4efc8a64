package lab

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// trafficOf has a connection every 10 ms, each of which takes 15 ms. The letters are b(lue), g(reen) and - for nobody.
func trafficOf(answers string) Traffic {
	names := map[rune]string{'b': "blue", 'g': "green", '-': Nobody}
	var traffic Traffic
	for i, letter := range answers {
		start := time.UnixMilli(int64(10 * i))
		traffic = append(traffic, Connection{Start: start, End: start.Add(15 * time.Millisecond), Answer: names[letter]})
	}
	return traffic
}

func TestOneLostConnectionIsAFault(t *testing.T) {
	g := NewWithT(t)
	g.Expect(trafficOf("bbbb").CheckOnly("blue")).To(Succeed())
	g.Expect(trafficOf("bb-b").CheckOnly("blue")).To(MatchError(ContainSubstring("nobody answered")))
}

func TestAChangeGoesOneWay(t *testing.T) {
	for _, c := range []struct{ before, answers, after, fault string }{
		{"blue", "bb-b", "blue", ""},
		{"blue", "bbgb", "blue", "green answered"},
		{Nobody, "--b-", Nobody, "blue answered"},
		{Nobody, "--bb", "blue", ""},
		{Nobody, "-gbb", "blue", "green answered"},
		{"blue", "bb--gg", "green", ""},
		{"blue", "bbgbgg", "green", ""},
		{"blue", "bbggbg", "green", "blue answered a new connection after green had"},
	} {
		err := trafficOf(c.answers).CheckChange(c.before, c.after)
		if c.fault == "" {
			NewWithT(t).Expect(err).NotTo(HaveOccurred(), c.answers)
		} else {
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.fault)), c.answers)
		}
	}
}

func TestAGapLastsUntilTheNextAnswerArrives(t *testing.T) {
	g := NewWithT(t)
	g.Expect(trafficOf("bbgg").Gap()).To(BeZero())
	g.Expect(trafficOf("b---g-g").Gap()).To(Equal(70 * time.Millisecond))
	g.Expect(trafficOf("b----").String()).To(Equal("0.03 s without an answer (blue 1, nobody 4)"))
	g.Expect(trafficOf("bb-b--").AnsweredUntil("blue")).To(Equal(30 * time.Millisecond))
	g.Expect(trafficOf("ggg-gg").SteadyFor("green")).To(Equal(10 * time.Millisecond))
	g.Expect(trafficOf("ggg--").SteadyFor("green")).To(BeZero())
}
