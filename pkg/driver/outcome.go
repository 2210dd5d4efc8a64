package driver

import (
	"cmp"
	"errors"
	"time"

	"sdn.cozystack.io/address-controller/internal/kube"
)

// outcome is what is left after a try: something to tell users, and when to try again. Both are optional.
type outcome struct {
	problem    *Problem
	retryAfter time.Duration
}

// outcomeOf sorts the error of a call to the backend. The text of an unexpected error is for
// the log alone, so users are told the fallback.
func outcomeOf(err error, fallback *Problem) (outcome, error) {
	problem, isProblem := errors.AsType[*Problem](err)
	switch {
	case err == nil || isThrottled(err) || kube.IsStale(err):
		return outcome{}, err
	case errors.Is(err, ErrNotYet):
		return outcome{retryAfter: backendRetry}, nil
	case isProblem:
		return outcome{problem: problem, retryAfter: cmp.Or(problem.RetryAfter, kube.MaxBackoff)}, nil
	}
	return outcome{problem: fallback}, err
}

// and keeps the first problem, and the earlier retry.
func (o outcome) and(other outcome) outcome {
	if o.problem == nil {
		o.problem = other.problem
	}
	if o.retryAfter == 0 || other.retryAfter > 0 && other.retryAfter < o.retryAfter {
		o.retryAfter = other.retryAfter
	}
	return o
}
