package driver

import (
	"errors"
	"fmt"
	"time"

	"sdn.cozystack.io/address-controller/internal/events"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// Problem is an error that users get to read, in a Warning event or in a class's condition.
// From Allocate, it also means that nothing was reserved. Any other error goes to the log,
// is retried with a backoff, and leaves open whether the call had an effect.
type Problem struct {
	// Reason is one word in CamelCase.
	Reason string
	// Message says what is wrong and what to do. Tenants read those of claims and Services.
	Message string
	// RetryAfter is when to try again. Without it, a class is tried again when it changes, and
	// Allocate, Attach and Detach after 30 seconds.
	RetryAfter time.Duration
}

// Problemf builds a Problem.
func Problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string { return p.Message }

// asProblem returns nil for any other error.
func asProblem(err error) *Problem {
	problem, _ := errors.AsType[*Problem](err)
	return problem
}

// warning returns the zero event for nil.
func (p *Problem) warning() events.Event {
	if p == nil {
		return events.Event{}
	}
	return events.Warning(p.Reason, events.Shorten(p.Message, events.MaxNote))
}

// ErrNotYet means that the backend is on its way, and there is nothing to tell users. Allocate and
// Attach are called again after a second, and Check when the Service, its claim or its class changes.
var ErrNotYet = errors.New("the backend is not ready yet")

// Throttled returns the error for a call that the provider turned down because there were too many.
// The library then makes no call to the backend, for any object, until retryAfter has passed.
func Throttled(retryAfter time.Duration) error { return throttledError{retryAfter} }

type throttledError struct{ retryAfter time.Duration }

func (e throttledError) Error() string {
	return fmt.Sprintf("the provider asks for a pause of %s", e.retryAfter)
}

func isThrottled(err error) bool { return errors.As(err, new(throttledError)) }

// IsRefused reports a write that the API server turned down for want of rights, or as invalid. It lasts until an admin acts.
func IsRefused(err error) bool { return kube.IsRefused(err) }
