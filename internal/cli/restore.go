package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

func inOrder[P client.Object](objects map[ledger.Key]P) []P {
	return slices.SortedFunc(maps.Values(objects), func(a, b P) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

// missing returns new objects for what the backup has and the cluster lacks.
func (b *backup) missing(s *snapshot) []client.Object {
	var objects []client.Object
	for _, old := range inOrder(b.classes) {
		if s.class(old.Name) != nil {
			continue
		}
		class := &v1alpha1.IPAddressClass{ObjectMeta: fresh(old.ObjectMeta), Spec: old.Spec}
		if old.DeletionTimestamp != nil { // Its addresses need it, but its marks no longer counted.
			delete(class.Annotations, v1alpha1.DefaultClassAnnotation)
			delete(class.Annotations, v1alpha1.AutoClaimClassAnnotation)
		}
		objects = append(objects, class)
	}
	records := map[string]int{}
	for _, old := range b.addresses {
		records[old.IP().String()]++
	}
	for _, old := range inOrder(b.addresses) {
		// With no status to go by, a twin could come out on top.
		twin := old.IP().IsValid() && records[old.IP().String()] > 1 && old.Status.Phase == v1alpha1.AddressPending
		unsafe := old.Spec.ClaimRef == nil && driversState(old) != ""
		if s.Addresses.Get(ledger.KeyOf(old)) == nil && (b.holder(old) != nil || !twin && !unsafe && old.DeletionTimestamp == nil) {
			objects = append(objects, &v1alpha1.IPAddress{ObjectMeta: fresh(old.ObjectMeta), Spec: old.Spec})
		}
	}
	for _, old := range inOrder(b.claims) {
		if s.Claims.Get(ledger.KeyOf(old)) == nil && old.DeletionTimestamp == nil {
			claim := &v1alpha1.IPAddressClaim{ObjectMeta: fresh(old.ObjectMeta), Spec: old.Spec}
			if len(old.Status.Addresses) == 0 { // The default may have moved since it got its class.
				claim.Spec.ClassName = cmp.Or(old.Spec.ClassName, old.Status.ClassName)
			}
			objects = append(objects, claim)
		}
	}
	return objects
}

// driversState describes what in an address's status kept it from being handed out, or returns "".
func driversState(old *v1alpha1.IPAddress) string {
	switch phase := old.Status.Phase; {
	case phase == v1alpha1.AddressLost || phase == v1alpha1.AddressConflict:
		return "was in the phase " + string(phase)
	case old.Status.AssociatedTo != nil && old.Spec.ClaimRef == nil:
		return "was still announced"
	}
	return ""
}

// createMissing adds what it creates to the snapshot. It goes on after a failure, such as a missing namespace.
func (e *editor) createMissing(ctx context.Context, s *snapshot, objects []client.Object) error {
	var failures []error
	for _, object := range objects {
		if err := e.create(ctx, object); err != nil {
			failures = append(failures, err)
			continue
		}
		switch created := object.(type) {
		case *v1alpha1.IPAddressClass:
			s.Classes.Observe(created)
		case *v1alpha1.IPAddress:
			s.Addresses.Observe(created)
		case *v1alpha1.IPAddressClaim:
			s.Claims.Observe(created)
		}
	}
	return errors.Join(failures...)
}

// checkManagerStopped looks for a lease that is being renewed. A manager that takes none cannot be seen.
func (e *editor) checkManagerStopped(ctx context.Context) error {
	var leases coordinationv1.LeaseList
	if err := e.client.List(ctx, &leases, client.MatchingFields{"metadata.name": v1alpha1.LeaseName}); err != nil {
		return fmt.Errorf("checking that the manager is stopped: %w", err)
	}
	for _, lease := range leases.Items {
		lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
		if ptr.Deref(lease.Spec.HolderIdentity, "") != "" && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < lasts {
			return fmt.Errorf("a manager runs in namespace %s, and would reclaim the addresses before they are relinked: scale it to 0 first",
				lease.Namespace)
		}
	}
	return nil
}
