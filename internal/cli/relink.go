package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

func (p *plugin) relinkCommand() *cobra.Command {
	var files []string
	var create bool
	command := p.editing(&cobra.Command{
		Use:   "relink -f BACKUP",
		Short: "After a restore, give each claim its old IP",
		Long: `After a restore into a new cluster, point addresses at their claims' new UIDs, and auto-claims at
their Services' new UIDs. The old UIDs in the backup say who held what. Released addresses stay so.

Run it before the manager and the drivers start, and start them only once it succeeds. It does what
is clear, refuses the rest, and is safe to run again.`,
		Example: `  kubectl get ipclaim,ipaddr,ipclass -A -o yaml >backup.yaml  # in the old cluster
  kubectl ipaddr relink -f backup.yaml --create               # in the new one`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, e *editor, _ []string) error { return e.relink(ctx, files, create) })
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "The backup: a file or folder of YAML or JSON, with its UIDs. - is standard input.")
	command.Flags().BoolVar(&create, "create", false, "First create the classes, addresses and claims that the cluster lacks.")
	utilruntime.Must(command.MarkFlagRequired("filename"))
	return command
}

func (e *editor) relink(ctx context.Context, files []string, create bool) error {
	b, err := e.readBackup(files)
	if err != nil {
		return err
	}
	s, err := e.survey(ctx, addresses, claims, classes, services, namespaces)
	if err != nil {
		return err
	}
	var failures []error
	if missing := b.missing(s); create && len(missing) > 0 {
		if err := e.checkManagerStopped(ctx); err != nil {
			return err
		}
		failures = append(failures, e.createMissing(ctx, s, missing))
	}
	// An address that the backup lacks still has the old UID itself.
	for i := range s.addresses {
		if key := ledger.KeyOf(&s.addresses[i]); b.addresses[key] == nil && b.holder(&s.addresses[i]) != nil {
			b.addresses[key] = &s.addresses[i]
		}
	}
	held := map[ledger.Key][]*v1alpha1.IPAddress{}
	for _, old := range inOrder(b.addresses) {
		if trouble := driversState(old); trouble != "" {
			e.note("%s %s, which a restore does not carry over. One that no claim had is not created: check it, and add it again.", nameOf(old), trouble)
		}
		if holder := b.holder(old); holder != nil {
			held[ledger.KeyOf(holder)] = append(held[ledger.KeyOf(holder)], old)
		} else {
			failures = append(failures, e.keepReleased(ctx, s, old))
		}
	}
	for _, old := range inOrder(b.claims) {
		if old.DeletionTimestamp == nil {
			failures = append(failures, e.relinkClaim(ctx, s, old, held[ledger.KeyOf(old)]))
		}
	}
	if err := errors.Join(failures...); err != nil {
		if slices.ContainsFunc(failures, apierrors.IsConflict) {
			e.note("something else wrote meanwhile. A manager that runs without --leader-elect cannot be seen: stop it, and run this again.")
		}
		return fmt.Errorf("not all is relinked, so do not start the manager yet:\n%w", err)
	}
	return nil
}

// keepReleased puts back an old UID that the restore dropped, or the claim's namesake would get the address.
func (e *editor) keepReleased(ctx context.Context, s *snapshot, old *v1alpha1.IPAddress) error {
	address, ref := s.Addresses.Get(ledger.KeyOf(old)), old.Spec.ClaimRef
	if address == nil || ref == nil || ref.UID == "" || address.Spec.ClaimRef == nil ||
		*address.Spec.ClaimRef != (v1alpha1.ClaimReference{Namespace: ref.Namespace, Name: ref.Name}) {
		return nil
	}
	s.suppose(address, *ref)
	return edit(ctx, e, address, "kept from the namesake of its old claim", func(a *v1alpha1.IPAddress) { a.Spec.ClaimRef = ref })
}

func (e *editor) relinkClaim(ctx context.Context, s *snapshot, old *v1alpha1.IPAddressClaim, held []*v1alpha1.IPAddress) error {
	claim := s.Claims.Get(ledger.KeyOf(old))
	switch {
	case claim == nil:
		return fmt.Errorf("%s is missing: restore it without its owners, or add --create", nameOf(old))
	case claim.DeletionTimestamp != nil:
		return fmt.Errorf("%s is being deleted, perhaps for its dead owner: remove its finalizers, and run again with --create", nameOf(old))
	}
	// The owner comes first, as the garbage collector is about to see the dead one.
	if err := e.relinkOwner(ctx, s, old, claim); err != nil {
		return err
	}
	current, err := s.counterparts(old, claim, held)
	if err != nil {
		return err
	}
	for _, address := range current {
		s.suppose(address, binding.RefTo(claim))
	}
	for _, address := range current {
		if why := s.whyRefused(address.Name); why != "" {
			return fmt.Errorf("%s would not accept its old address %s: %s", nameOf(claim), address.Name, why)
		}
	}
	for _, address := range current {
		if err := edit(ctx, e, address, "relinked to "+nameOf(claim), func(a *v1alpha1.IPAddress) {
			a.Spec.ClaimRef = new(binding.RefTo(claim))
		}); err != nil {
			return err
		}
	}
	return nil
}

// counterparts returns the cluster's addresses for those that a claim held.
func (s *snapshot) counterparts(old, claim *v1alpha1.IPAddressClaim, held []*v1alpha1.IPAddress) ([]*v1alpha1.IPAddress, error) {
	for _, entry := range old.Status.Addresses {
		address := s.Addresses.Get(ledger.Key{Name: entry.Name})
		done := address != nil && binding.PointsAt(address, claim) && address.IP().String() == entry.Address
		if !done && !slices.ContainsFunc(held, func(a *v1alpha1.IPAddress) bool { return a.Name == entry.Name }) {
			return nil, fmt.Errorf("%s listed %s, but no address says so too: create that one with a claimRef to it, or take the claim out of the backup",
				nameOf(old), entry.Address)
		}
	}
	var current []*v1alpha1.IPAddress
	for i, was := range held {
		address := s.Addresses.Get(ledger.KeyOf(was))
		switch {
		case slices.ContainsFunc(held[:i], func(a *v1alpha1.IPAddress) bool { return a.Family() == was.Family() }):
			return nil, fmt.Errorf("%s is ambiguous: several %s addresses have its old UID, and no status says which it held", nameOf(old), was.Family())
		case address == nil:
			return nil, fmt.Errorf("%s, which %s held, is missing: restore it, or add --create", nameOf(was), nameOf(old))
		case address.IP() != was.IP():
			return nil, fmt.Errorf("%s now records another IP than %s", nameOf(address), was.IP())
		case address.Spec.ClaimRef != nil && *address.Spec.ClaimRef != *was.Spec.ClaimRef && !binding.PointsAt(address, claim):
			holder, _ := binding.ClaimKey(address)
			return nil, fmt.Errorf("%s, which %s held, has since gone to claim %q", nameOf(address), nameOf(old), holder)
		}
		if !binding.PointsAt(address, claim) {
			if err := s.checkNotShownElsewhere(address, claim.Namespace); err != nil {
				return nil, err
			}
		}
		current = append(current, address)
	}
	return current, nil
}

// relinkOwner drops the owners that the backup had, and gives an auto-claim its Service's new UID.
func (e *editor) relinkOwner(ctx context.Context, s *snapshot, old, claim *v1alpha1.IPAddressClaim) error {
	if len(old.OwnerReferences) == 0 || claim.UID == old.UID || claim.Annotations[v1alpha1.OwnerSettledAnnotation] == string(claim.UID) {
		return nil
	}
	owners := slices.DeleteFunc(slices.Clone(claim.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return slices.ContainsFunc(old.OwnerReferences, func(dead metav1.OwnerReference) bool { return dead.UID == owner.UID })
	})
	action := "freed of its dead owners"
	for _, owner := range old.OwnerReferences {
		if slices.ContainsFunc(owners, func(live metav1.OwnerReference) bool { return live.Kind == owner.Kind && live.Name == owner.Name }) {
			continue
		}
		switch service := s.service(ledger.Key{Namespace: claim.Namespace, Name: owner.Name}); {
		case owner.APIVersion != "v1" || owner.Kind != services.gvk.Kind:
			e.note("%s had the owner %s %s, and now outlives it.", nameOf(claim), owner.Kind, owner.Name)
		case service == nil || service.DeletionTimestamp != nil:
			e.note("%s has no owner until Service %s is restored and this is run again.", nameOf(claim), owner.Name)
		default:
			owner.UID = service.UID
			owners, action = append(owners, owner), "owned by "+nameOf(service)
		}
	}
	return edit(ctx, e, claim, action, func(c *v1alpha1.IPAddressClaim) {
		// A tenant may remove the owner next, to keep the IP. A later run must not put it back.
		if c.OwnerReferences = owners; metav1.GetControllerOf(c) != nil {
			settleOwner(c)
		}
	})
}
