package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const pollInterval = 25 * time.Millisecond

// reload reads objects again. One that is gone is left with no UID.
func (s *suite) reload(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(object), object); apierrors.IsNotFound(err) {
			object.SetUID("")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// await reads the objects, in order, until the condition holds.
func (s *suite) await(ctx context.Context, what string, condition func() bool, objects ...client.Object) error {
	held, err := s.holdsWithin(ctx, s.Timeout, condition, objects)
	if err == nil && !held {
		return fmt.Errorf("waited %s for %s", s.Timeout, what)
	}
	return err
}

// never fails with the complaint if the condition comes to hold in the quiet time.
func (s *suite) never(ctx context.Context, complaint string, condition func() bool, objects ...client.Object) error {
	held, err := s.holdsWithin(ctx, s.Quiet, condition, objects)
	if held {
		return errors.New(complaint)
	}
	return err
}

func (s *suite) holdsWithin(ctx context.Context, limit time.Duration, condition func() bool, objects []client.Object) (held bool, err error) {
	deadline := time.Now().Add(limit)
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		err := s.reload(ctx, objects...)
		held = err == nil && condition()
		return held || time.Now().After(deadline), err
	})
	return held, err
}

func (s *suite) awaitPhase(ctx context.Context, address *v1alpha1.IPAddress, phase v1alpha1.AddressPhase) error {
	return s.await(ctx, fmt.Sprintf("%s to be %s", address.Name, phase), func() bool { return address.Status.Phase == phase }, address)
}
