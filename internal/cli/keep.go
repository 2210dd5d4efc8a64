package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

func (p *plugin) keepCommand() *cobra.Command {
	return p.editing(&cobra.Command{
		Use:               "keep service/NAME",
		Short:             "Make an auto-claimed IP outlive its Service",
		Long:              "Take the Service's ownership off its claim, so that the IP stays until the claim itself is deleted. A tenant can do this.",
		Example:           `  kubectl ipaddr keep service/shop`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(services),
	}, onNamed(services, func(ctx context.Context, e *editor, key ledger.Key, _ []string) error {
		return e.keep(ctx, key)
	}))
}

func (e *editor) keep(ctx context.Context, key ledger.Key) error {
	service, claim := &corev1.Service{}, &v1alpha1.IPAddressClaim{}
	if err := e.client.Get(ctx, key, service); err != nil {
		return err
	}
	if err := e.client.Get(ctx, ledger.Key{Namespace: key.Namespace, Name: binding.ClaimNameOf(service)}, claim); err != nil {
		return fmt.Errorf("finding the claim of %s: %w", nameOf(service), err)
	}
	_, named := claimNamedBy(service)
	switch owner := metav1.GetControllerOf(claim); {
	case claim.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted already, which cannot be taken back", nameOf(claim))
	case owner != nil && owner.UID != service.UID:
		return fmt.Errorf("%s belongs to %s %s, not to this Service", nameOf(claim), owner.Kind, owner.Name)
	case owner == nil && !named:
		return fmt.Errorf("%s names no claim", nameOf(service))
	}
	// Once it is an ordinary claim, the core would not name it on the Service.
	if !named {
		if err := e.nameClaimOn(ctx, service, claim); err != nil {
			return err
		}
	}
	return edit(ctx, e, claim, "detached, and outlives the Service", func(claim *v1alpha1.IPAddressClaim) {
		claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == service.UID })
		settleOwner(claim)
	})
}

func settleOwner(claim *v1alpha1.IPAddressClaim) {
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.OwnerSettledAnnotation, string(claim.UID))
}

// howToKeep takes a claim that has a controller owner.
func howToKeep(claim *v1alpha1.IPAddressClaim) string {
	if owner := metav1.GetControllerOf(claim); owner.Kind == services.gvk.Kind {
		return fmt.Sprintf("run kubectl ipaddr keep service/%s -n %s", owner.Name, claim.Namespace)
	}
	return "remove its owner reference"
}
