package driver

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// publishCapacities keeps each class's status.capacity up to date. It goes by the clock, so that a burst of claims costs one write.
func (s *shared) publishCapacities(ctx context.Context, logger logr.Logger) {
	ticks := time.Tick(s.CapacityInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		var classes v1alpha1.IPAddressClassList
		_ = s.client.List(ctx, &classes) // A synced cache fails only when it stops.
		for i := range classes.Items {
			if err := s.publishCapacity(ctx, &classes.Items[i]); err != nil && !kube.IsStale(err) && ctx.Err() == nil {
				logger.Error(err, "Could not publish the capacity", "class", classes.Items[i].Name)
			}
		}
	}
}

func (s *shared) publishCapacity(ctx context.Context, class *v1alpha1.IPAddressClass) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	capacity, err := s.countCapacity(ctx, class)
	if err != nil {
		return err
	}
	return kube.PatchStatus(ctx, s.client, class, func() { class.Status.Capacity = capacity })
}

// countCapacity returns what the status has if there is no new count.
func (s *shared) countCapacity(ctx context.Context, class *v1alpha1.IPAddressClass) (*v1alpha1.ClassCapacity, error) {
	if s.CapacityCounter == nil || !s.isOurs(class) {
		return class.Status.Capacity, nil
	}
	capacity, err := s.CapacityCounter.CountCapacity(ctx, class)
	return cmp.Or(capacity, class.Status.Capacity), err
}
