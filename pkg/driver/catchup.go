package driver

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// catchUp is what a new leader does before any work.
func (s *shared) catchUp(ctx context.Context) error {
	if s.Lister != nil {
		var system corev1.Namespace
		if err := s.live.Get(ctx, clusterScoped(metav1.NamespaceSystem), &system); err != nil {
			return fmt.Errorf("reading the cluster's identity: %w", err)
		}
		s.cluster = string(system.UID)
	}
	if s.CatchUp != nil {
		if err := s.CatchUp(ctx); err != nil {
			return err
		}
	}
	return s.rememberUncached(ctx)
}

// rememberUncached finds the addresses that an earlier leader created and this one's cache still lacks.
func (s *shared) rememberUncached(ctx context.Context) error {
	var all v1alpha1.IPAddressList
	if err := s.live.List(ctx, &all); err != nil {
		return err
	}
	for _, address := range all.Items {
		ref := address.Spec.ClaimRef
		if ref == nil || ref.UID == "" || !address.IP().IsValid() || address.DeletionTimestamp != nil {
			continue
		}
		cached, err := kube.Get[v1alpha1.IPAddress](ctx, s.client, clusterScoped(address.Name))
		if err != nil {
			return err
		}
		if cached != nil && cached.UID == address.UID {
			continue
		}
		claim, err := kube.Get[v1alpha1.IPAddressClaim](ctx, s.live, claimOf(&address))
		if err != nil {
			return err
		}
		if !s.asksFor(claim, address.Family()) || claim.UID != ref.UID {
			continue
		}
		s.allocations.add(&allocation{
			claimFamily: claimFamily{claimOf(&address), address.Family()}, claimUID: ref.UID, class: address.Spec.ClassName,
			reservation: Reservation{IP: address.IP(), ID: providerID(&address)},
			sent: &v1alpha1.IPAddress{
				ObjectMeta: metav1.ObjectMeta{Name: address.Name, Annotations: address.Annotations, Finalizers: address.Finalizers}, Spec: address.Spec,
			},
		})
		if s.Waitlist != nil {
			s.Waitlist.Skip(address.IP())
		}
	}
	return nil
}
