package driver

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// calls is the way to the backend's methods. It times them, and holds them back while the provider throttles.
type calls struct {
	durations *prometheus.HistogramVec

	mu          sync.Mutex
	pausedUntil time.Time
}

func newCalls() *calls {
	return &calls{durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "address_driver_call_duration_seconds", Help: "Calls to the driver's backend, by method and result.",
		Buckets: []float64{0.01, 0.05, 0.25, 1, 5, 20, 60},
	}, []string{"method", "result"})}
}

func (c *calls) do(method string, call func() error) error {
	if pause := c.extendPause(0); pause > 0 {
		return Throttled(pause)
	}
	started := time.Now()
	err := call()
	c.durations.WithLabelValues(method, resultOf(err)).Observe(time.Since(started).Seconds())
	if throttled, ok := errors.AsType[throttledError](err); ok {
		c.extendPause(throttled.retryAfter)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// extendPause makes the pause last at least that long from now, and returns what is left of it.
func (c *calls) extendPause(atLeast time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.pausedUntil.Before(now.Add(atLeast)) {
		c.pausedUntil = now.Add(atLeast)
	}
	return c.pausedUntil.Sub(now)
}

func resultOf(err error) string {
	switch {
	case err == nil || errors.Is(err, ErrNotYet):
		return "ok"
	case isThrottled(err):
		return "throttled"
	case asProblem(err) != nil:
		return "problem"
	}
	return "error"
}
