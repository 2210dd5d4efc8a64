// Package manage is the work of the plugin's everyday commands: add, adopt, assign, keep, hold, unhold and recycle.
package manage

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

const (
	maxRefusals = 10
	parallelism = 16
)

// Added counts the addresses that Add created, and those that were there already.
type Added struct{ Created, Existing int }

// AddOptions are what Add may be told.
type AddOptions struct {
	Class string
	// AllowInUse takes IPs that Nodes have, or Services in spec.externalIPs.
	AllowInUse bool
}

// Add creates an address for each IP that has none, or nothing if any IP cannot join the class.
// It calls progress before each IP, with how many came before.
func Add(ctx context.Context, e *editor.Editor, options AddOptions, ips []netip.Addr, progress func(done int)) (Added, error) {
	s, err := snapshot.Take(ctx, e.Client, kinds.Class, kinds.Service, kinds.Address, kinds.Node)
	if err != nil {
		return Added{}, err
	}
	class, err := s.LiveClass(options.Class)
	if err != nil {
		return Added{}, err
	}
	var refusals []error
	for _, ip := range ips {
		err := checkAddable(s, ip, class.Name)
		if users := s.OtherUsersByIP[ip]; err == nil && len(users) > 0 && len(s.AddressesByIP[ip]) == 0 && !options.AllowInUse {
			err = fmt.Errorf("%s: leave it out, or pass --allow-in-use to hand it out all the same", snapshot.DescribeOtherUse(users[0], ip))
		}
		if err != nil && len(refusals) < maxRefusals {
			refusals = append(refusals, err)
		}
	}
	if len(refusals) > 0 {
		return Added{}, fmt.Errorf("nothing was created:\n%w", errors.Join(refusals...))
	}
	if !s.ListedAll(kinds.Node) {
		e.Note("you may not list Nodes, so nothing has checked that these IPs are not theirs.")
	}
	warnIfTenantsCanEmpty(e, class)
	// An address that an admin adds stays in its class, even if the driver had made it first.
	mark := func(address *v1alpha1.IPAddress) {
		delete(address.Annotations, v1alpha1.CarvedAnnotation)
		if options.AllowInUse && len(s.OtherUsersByIP[address.IP()]) > 0 {
			metav1.SetMetaDataAnnotation(&address.ObjectMeta, v1alpha1.AllowInUseAnnotation, "true")
		}
	}
	return createAll(ctx, e, s, class, ips, mark, progress)
}

// warnIfTenantsCanEmpty is for addresses that are made by hand, which no driver may make again.
func warnIfTenantsCanEmpty(e *editor.Editor, class *v1alpha1.IPAddressClass) {
	switch {
	case class.Spec.ReclaimPolicy == v1alpha1.ReclaimDelete:
		e.Note("class %s gives new addresses the reclaim policy Delete, so each is deleted with its first claim.", class.Name)
	case snapshot.AutoClaimsCanEmpty(class):
		e.Note("a tenant can delete the addresses of class %s, by creating and deleting Services that get auto-claims. To prevent that, run %s",
			class.Name, snapshot.RetainOwnedCommand(class))
	}
}

// checkAddable says why an IP cannot be an address of a class.
func checkAddable(s *snapshot.Snapshot, ip netip.Addr, class string) error {
	for _, existing := range s.AddressesByIP[ip] {
		switch {
		case existing.Spec.ClassName != class:
			return fmt.Errorf("%s is in class %q already, as %s", ip, existing.Spec.ClassName, kinds.NameOf(existing))
		case existing.DeletionTimestamp != nil:
			return fmt.Errorf("%s is being deleted: wait for that", kinds.NameOf(existing))
		}
	}
	switch namesake := s.Addresses.Get(ledger.Key{Name: v1alpha1.ObjectName(ip)}); {
	case len(s.AddressesByIP[ip]) > 0:
	case namesake != nil:
		return fmt.Errorf("%s has the name for %s, but records %.100q", kinds.NameOf(namesake), ip, namesake.Spec.Address)
	case len(s.ServicesByIP[ip]) > 0:
		return fmt.Errorf("%s is in use, and another tenant could claim it: first run kubectl ipaddr adopt %s --class %s",
			ip, kinds.NameOf(s.ServicesByIP[ip][0]), class)
	}
	return nil
}

func newAddress(ip netip.Addr, class *v1alpha1.IPAddressClass) *v1alpha1.IPAddress {
	return &v1alpha1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ObjectName(ip)},
		Spec: v1alpha1.IPAddressSpec{
			ClassName: class.Name, Address: ip.String(), ReclaimPolicy: class.Spec.ReclaimPolicy,
			Source: v1alpha1.AddressSource{FromClass: &v1alpha1.FromClassSource{}},
		},
	}
}

func createAll(ctx context.Context, e *editor.Editor, s *snapshot.Snapshot, class *v1alpha1.IPAddressClass, ips []netip.Addr,
	mark func(*v1alpha1.IPAddress), progress func(int),
) (Added, error) {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	if e.DryRun == editor.DryRunClient {
		group.SetLimit(1) // Keeps the output in order.
	}
	var created atomic.Int32
	existing := 0
	for i, ip := range ips {
		if groupCtx.Err() != nil {
			break
		}
		progress(i)
		if len(s.AddressesByIP[ip]) > 0 {
			existing++
			group.Go(func() error { return editor.Patch(ctx, e, s.AddressesByIP[ip][0], "configured", mark) })
			continue
		}
		group.Go(func() error {
			address := newAddress(ip, class)
			mark(address)
			err := e.Create(ctx, address)
			if err == nil {
				created.Add(1)
			}
			return err
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return Added{}, fmt.Errorf("stopped after creating %d addresses, and can be run again: %w", created.Load(), err)
	}
	return Added{Created: int(created.Load()), Existing: existing}, nil
}
