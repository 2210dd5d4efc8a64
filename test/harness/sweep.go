package harness

import (
	"fmt"
	"net/http"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"sdn.cozystack.io/address-controller/test/wiretap"
)

// Sweep plays a flow cleanly, and then three times for each write that a program made in it. That
// write fails, loses its reply, or is the last before a crash. The flow must end the same every time.
type Sweep struct {
	// Tap is the program's, and Stop and Start restart it with empty memory.
	Tap         *wiretap.Tap
	Stop, Start func()
	// Prepare sets the scene. It returns what sets the flow off, and what waits for its end and describes that.
	Prepare func() (trigger func(), awaitEnd func() string)
	// Clear empties the cluster between two plays.
	Clear func()
}

// Run makes the whole sweep.
func (s Sweep) Run() {
	ginkgo.GinkgoHelper()
	trigger, awaitEnd := s.Prepare()
	s.Tap.Forget()
	trigger()
	want := awaitEnd()
	points := s.writePoints()
	gomega.Expect(points).NotTo(gomega.BeEmpty())
	ginkgo.AddReportEntry("write points", len(points), ginkgo.ReportEntryVisibilityFailureOrVerbose)

	for _, point := range points {
		for _, fault := range []struct {
			name   string
			action wiretap.Action
		}{{"fails", wiretap.Fail}, {"loses its reply", wiretap.LoseReply}, {"is followed by a crash", nil}} {
			ginkgo.By(fmt.Sprintf("%+v %s", point, fault.name))
			s.Clear()
			trigger, awaitEnd := s.Prepare()
			s.Tap.Forget()
			if fault.action == nil {
				s.crashAfter(point, trigger)
			} else {
				rule := s.Tap.Once(point.match(), fault.action)
				trigger()
				gomega.Eventually(rule.Hits).Should(gomega.Equal(1))
			}
			gomega.Expect(awaitEnd()).To(gomega.Equal(want))
		}
	}
}

// crashAfter lets one write take effect, and no later one, and restarts the program.
func (s Sweep) crashAfter(point writePoint, trigger func()) {
	ginkgo.GinkgoHelper()
	dead := make(chan *wiretap.Rule, 1)
	s.Tap.Once(point.match(), func(e wiretap.Exchange) (*http.Response, error) {
		cut := s.Tap.Always(wiretap.Request.IsWrite, wiretap.Fail).MayNotFire() // The point may be the flow's last write.
		defer func() { dead <- cut }()
		return wiretap.LoseReply(e)
	})
	trigger()
	var cut *wiretap.Rule
	gomega.Eventually(dead).Should(gomega.Receive(&cut))
	s.Stop()
	cut.End()
	s.Start()
}

// writePoint is the nth write of one kind to one object. Unlike a plain count,
// it means the same write however the workers interleave.
type writePoint struct {
	request, name string
	nth           int
}

func (p writePoint) match() wiretap.Match {
	seen := 0
	return func(r wiretap.Request) bool {
		if r.String() != p.request || r.Name != p.name {
			return false
		}
		seen++
		return seen == p.nth
	}
}

func (s Sweep) writePoints() []writePoint {
	var points []writePoint
	counts := map[writePoint]int{}
	for _, r := range s.Tap.Requests(func(r wiretap.Request) bool {
		return r.IsWrite() && !r.IsSentinel() && r.Status < http.StatusMultipleChoices
	}) {
		kind := writePoint{request: r.String(), name: r.Name}
		counts[kind]++
		points = append(points, writePoint{request: kind.request, name: kind.name, nth: counts[kind]})
	}
	return points
}
