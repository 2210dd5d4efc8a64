package wiretap

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
)

// Fault is one call of Once, Always, Hold or Expire. A spec that ends before its
// fault has fired proves nothing about that fault, and so it fails.
type Fault struct {
	location types.CodeLocation
	// complaint says what failed to happen.
	complaint func() string

	fired, mayNotFire atomic.Bool
}

// MayNotFire lets the spec pass even if the fault never fires.
func (f *Fault) MayNotFire() *Fault {
	f.mayNotFire.Store(true)
	return f
}

// Fired reports whether the fault has had an effect.
func (f *Fault) Fired() bool { return f.fired.Load() }

// unchecked has the current spec's faults, of every tap. DeferCleanup cannot
// keep them, since an Action may add one from a client's goroutine.
var unchecked struct {
	sync.Mutex
	faults []*Fault
}

// The check comes before the teardown, whose requests could fire a fault that was added too late.
var _ = ginkgo.JustAfterEach(checkFaults)

// A fault that the teardown adds must not be left to the next spec.
var _ = ginkgo.BeforeEach(func() { ginkgo.DeferCleanup(checkFaults) })

// newFault must be called by the exported method itself, for the location to be that of its caller.
func newFault(complaint func() string) *Fault {
	fault := &Fault{location: types.NewCodeLocation(2), complaint: complaint}
	unchecked.Lock()
	defer unchecked.Unlock()
	unchecked.faults = append(unchecked.faults, fault)
	return fault
}

func checkFaults() {
	unchecked.Lock()
	faults := unchecked.faults
	unchecked.faults = nil
	unchecked.Unlock()

	// A spec that failed or was skipped did not get as far as its faults.
	if report := ginkgo.CurrentSpecReport(); report.Failed() || report.State == types.SpecStateSkipped {
		return
	}
	var lines []string
	for _, fault := range faults {
		if !fault.Fired() && !fault.mayNotFire.Load() {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", filepath.Base(fault.location.FileName), fault.location.LineNumber, fault.complaint()))
		}
	}
	if len(lines) > 0 {
		ginkgo.Fail("A fault never fired. Make it fire, or call MayNotFire on it if it need not.\n" + strings.Join(lines, "\n"))
	}
}

func fire(faults []*Fault) {
	for _, fault := range faults {
		fault.fired.Store(true)
	}
}
