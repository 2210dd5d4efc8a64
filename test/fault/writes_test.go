package fault

import (
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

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

func writePointsOf(mgr *Manager) []writePoint {
	var points []writePoint
	counts := map[writePoint]int{}
	for _, r := range mgr.Requests(func(r wiretap.Request) bool { return r.IsWrite() && r.Status < http.StatusMultipleChoices }) {
		kind := writePoint{request: r.String(), name: r.Name}
		counts[kind]++
		points = append(points, writePoint{request: kind.request, name: kind.name, nth: counts[kind]})
	}
	return points
}

// play runs a flow, and returns how it ended. The disturbance sets the flow off,
// and returns when its faults are over.
func (f flow) play(mgr *Manager, disturb func(trigger func())) string {
	GinkgoHelper()
	trigger := f.given()
	stopDriver := startDriver(0)
	mgr.Tap.Forget()
	disturb(trigger)
	Eventually(census).Should(Equal(f.ends))
	converge(mgr)
	stopDriver()
	return endState()
}

func undisturbed(trigger func()) { trigger() }

var _ = Describe("Every write point", func() {
	for _, f := range flows {
		It("of "+f.name+" can fail, lose its reply, or be the last before a crash", func() {
			mgr := newManager()
			want := f.play(mgr, undisturbed)
			points := writePointsOf(mgr)
			Expect(points).NotTo(BeEmpty())
			AddReportEntry("write points", len(points), ReportEntryVisibilityFailureOrVerbose)

			for _, point := range points {
				for _, fault := range []struct {
					name   string
					action wiretap.Action
				}{{"fails", wiretap.Fail}, {"loses its reply", wiretap.LoseReply}, {"is followed by a crash", nil}} {
					By(fmt.Sprintf("%+v %s", point, fault.name))
					clearAll()
					Expect(f.play(mgr, func(trigger func()) { strike(mgr, point, fault.action, trigger) })).To(Equal(want))
				}
			}
		})
	}
})

// strike applies an action to one write. With none, the write is applied and the manager restarts.
func strike(mgr *Manager, point writePoint, action wiretap.Action, trigger func()) {
	GinkgoHelper()
	if action != nil {
		rule := mgr.Tap.Once(point.match(), action)
		trigger()
		Eventually(rule.Hits).Should(Equal(1))
		return
	}
	dead := make(chan *wiretap.Rule, 1)
	mgr.Tap.Once(point.match(), func(e wiretap.Exchange) (*http.Response, error) {
		cut := mgr.Tap.Always(wiretap.Request.IsWrite, wiretap.Fail).MayNotFire() // The point may be the flow's last write.
		defer func() { dead <- cut }()
		return wiretap.LoseReply(e)
	})
	trigger()
	var cut *wiretap.Rule
	Eventually(dead).Should(Receive(&cut))
	mgr.Stop()
	cut.End()
	mgr.Start()
}
