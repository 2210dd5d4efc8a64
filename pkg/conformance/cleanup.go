package conformance

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

func (s *suite) tearDown(ctx context.Context) error {
	defer s.history.stop()
	failures := []error{s.deleteObjects(ctx)}
	for _, object := range s.sharedObjects() {
		failures = append(failures, client.IgnoreNotFound(s.client.Delete(ctx, object)))
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("cleaning up: %w", err)
	}
	return nil
}

// deleteObjects deletes the suite's Services and claims, and then the addresses that were made for them. It forces no finalizer off.
func (s *suite) deleteObjects(ctx context.Context) error {
	var left []string
	err := wait.PollUntilContextTimeout(ctx, pollInterval, s.Timeout, true, func(ctx context.Context) (bool, error) {
		objects, err := s.leftovers(ctx)
		if err != nil {
			return false, err
		}
		left = nil
		for _, object := range objects {
			left = append(left, object.GetName())
			if object.GetDeletionTimestamp() == nil {
				// A policy refuses this for an address that is still Bound, and the next round tries again.
				_ = s.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
			}
		}
		return len(left) == 0, nil
	})
	if wait.Interrupted(err) && len(left) > 0 {
		return fmt.Errorf("waited %s for %v to be deleted", s.Timeout, left)
	}
	if err != nil {
		return fmt.Errorf("deleting %v: %w", left, err)
	}
	return nil
}

func (s *suite) leftovers(ctx context.Context) ([]client.Object, error) {
	var objects []client.Object
	for _, name := range []string{s.namespace, s.otherNamespace} {
		for _, list := range []client.ObjectList{&corev1.ServiceList{}, &v1alpha1.IPAddressClaimList{}} {
			if err := s.client.List(ctx, list, client.InNamespace(name)); err != nil {
				return nil, err
			}
			items, _ := meta.ExtractList(list) // These are lists.
			for _, item := range items {
				objects = append(objects, item.(client.Object))
			}
		}
	}
	if len(objects) > 0 {
		return objects, nil
	}
	var addresses v1alpha1.IPAddressList
	err := s.client.List(ctx, &addresses)
	for i := range addresses.Items {
		if s.history.createdForSuite(&addresses.Items[i]) {
			objects = append(objects, &addresses.Items[i])
		}
	}
	return objects, err
}
