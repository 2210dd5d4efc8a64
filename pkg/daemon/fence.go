package daemon

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// fenceAfter is how long after the last renewal of its lease a leader may still
// write. Another can take over at 15 s, controller-runtime's lease duration, and
// the leader itself gives up by 12 s if its renewals fail.
const fenceAfter = 12 * time.Second

var errFenced = errors.New("not writing: the lease may have passed to another instance")

// fence stops the writes of a leader that was frozen past its lease. Left to
// itself, it would work for ten more seconds beside its successor.
//
// Writes to the lease are stopped too, so the fence never opens again and the
// process exits. It could otherwise renew a lease that a successor has had and
// given up, and go on from a ledger that lacks that successor's binds.
type fence struct {
	// renewed is when the last successful write to the lease was sent.
	renewed atomic.Pointer[time.Time]
}

// fenceWrites ties the writes of a manager's client to its lease, if it elects a leader.
func fenceWrites(config *rest.Config, options *manager.Options) {
	if !options.LeaderElection {
		return
	}
	f := &fence{}
	options.LeaderElectionConfig = rest.CopyConfig(config)
	options.LeaderElectionConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return f.guard(f.observe(next)) })
	options.NewClient = func(config *rest.Config, options client.Options) (client.Client, error) {
		guarded := *options.HTTPClient
		guarded.Transport = f.guard(guarded.Transport)
		options.HTTPClient = &guarded
		return client.New(config, options)
	}
}

func (f *fence) observe(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		sent := time.Now()
		response, err := next.RoundTrip(request)
		if err == nil && response.StatusCode < http.StatusMultipleChoices && request.Method != http.MethodGet &&
			strings.Contains(request.URL.Path, "/leases") {
			f.renewed.Store(&sent)
		}
		return response, err
	})
}

func (f *fence) guard(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		if renewed := f.renewed.Load(); request.Method != http.MethodGet && renewed != nil && time.Since(*renewed) > fenceAfter {
			return nil, errFenced
		}
		return next.RoundTrip(request)
	})
}
