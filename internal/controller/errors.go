package controller

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// errCacheBehind means that the API server has an object which its informer is yet to announce.
var errCacheBehind = errors.New("the cache is behind the API server")

// errTookEffect marks an error of a write after which the object is seen to have changed.
var errTookEffect = errors.New("the write seems to have taken effect")

// outraced reports an error that only means that somebody else wrote first.
func outraced(err error) bool {
	return errors.Is(err, errCacheBehind) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

// refused reports a write that authorization, admission or validation turned down.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsUnauthorized(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// landed reports a write that took effect, as far as anyone can tell.
func landed(err error) bool { return err == nil || errors.Is(err, errTookEffect) }
