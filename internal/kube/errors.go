// Package kube is the plumbing that the core's controllers and pkg/driver share: the reconcile
// adapter, the work queue, the event recorder, the patch helper and the classes of errors.
package kube

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrCacheBehind means that the API server has something which an informer has yet to deliver.
var ErrCacheBehind = errors.New("the cache is behind the API server")

// ErrApplied marks the error of a write after which the object was seen to have changed.
var ErrApplied = errors.New("the write seems to have taken effect")

// IsStale reports an error that only means that somebody else wrote first.
func IsStale(err error) bool {
	return errors.Is(err, ErrCacheBehind) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

// IsRefused reports a write that authentication, authorization, admission or validation turned down. It had no effect.
func IsRefused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsUnauthorized(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// IsAbsent reports the API server's own answer that an object does not exist. A proxy's 404 proves nothing.
func IsAbsent(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// WasApplied reports a write that took effect, as far as anyone can tell.
func WasApplied(err error) bool { return err == nil || errors.Is(err, ErrApplied) }
