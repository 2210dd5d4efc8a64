package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"go4.org/netipx"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

const (
	maxAdded     = 65536
	maxListBytes = 16 << 20
	parallelism  = 16
)

type addOptions struct {
	class  string
	files  []string
	column uint8
}

func (p *plugin) addCommand() *cobra.Command {
	var options addOptions
	command := p.editing(&cobra.Command{
		Use:   "add --class CLASS (RANGE... | -f FILE)",
		Short: "Create hand-made addresses from IPs, CIDRs and ranges",
		Long: `Create an address for each IP, with the class's reclaim policy. A CIDR gives its hosts.

All input is checked first: nothing is created if a line is ambiguous, if there are more than 65,536
IPs, or if one belongs to another class or is in use by a Service. It is safe to run again.

A file has one IP, CIDR or range a line, alone or as one column of a table. Comments (#), blank
lines, and a title or header are passed over.`,
		Example: `  kubectl ipaddr add --class public 203.0.113.0/24 198.51.100.10-198.51.100.20 2001:db8::7
  kubectl ipaddr add --class public -f addresses.csv --dry-run`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, e *editor, args []string) error { return e.add(ctx, options, args) })
	p.addClassFlag(command, &options.class)
	command.Flags().StringArrayVarP(&options.files, "filename", "f", nil, "A list of addresses, of up to 16 MiB. - is standard input.")
	command.Flags().Uint8Var(&options.column, "column", 0, "The column to read, from 1, if a file has addresses in several.")
	return command
}

func (e *editor) add(ctx context.Context, options addOptions, args []string) error {
	ranges, err := e.readRanges(options, args)
	if err != nil {
		return err
	}
	ips, err := hostsOf(ranges)
	if err != nil {
		return err
	}
	s, err := e.survey(ctx, classes, services, addresses)
	if err != nil {
		return err
	}
	class, err := s.liveClass(options.class)
	if err != nil {
		return err
	}
	var clashes []error
	for _, ip := range ips {
		if err := s.clash(ip, class.Name); err != nil && len(clashes) < maxComplaints {
			clashes = append(clashes, err)
		}
	}
	if len(clashes) > 0 {
		return fmt.Errorf("nothing was created:\n%w", errors.Join(clashes...))
	}
	return e.createAll(ctx, s, class, ips)
}

func (e *editor) readRanges(options addOptions, args []string) ([]v1alpha1.Range, error) {
	if len(args) == 0 && len(options.files) == 0 {
		return nil, badUsage("give IPs, CIDRs or ranges, or -f FILE")
	}
	var ranges []v1alpha1.Range
	// The shell splits FIRST - LAST in three.
	joined := spacedDash.ReplaceAllString(strings.Join(args, " "), "$1$2$3")
	for text := range strings.FieldsSeq(strings.ReplaceAll(joined, ",", " ")) {
		parsed, err := v1alpha1.ParseRange(text)
		if err != nil {
			return nil, usageError{err}
		}
		ranges = append(ranges, parsed)
	}
	for _, path := range options.files {
		text, err := e.readText(path, maxListBytes)
		if err != nil {
			return nil, err
		}
		list, err := parseAddressList(text, int(options.column))
		if err != nil {
			return nil, fmt.Errorf("nothing was created, because of %s:\n%w", path, err)
		}
		for _, line := range list.titles {
			e.note("line %d of %s was passed over as a title or remark.", line, path)
		}
		ranges = append(ranges, list.ranges...)
	}
	return ranges, nil
}

// hostsOf returns each IP once, in order.
func hostsOf(ranges []v1alpha1.Range) ([]netip.Addr, error) {
	var all netipx.IPSetBuilder
	for _, parsed := range ranges {
		all.AddRange(netipx.IPRangeFrom(parsed.Hosts().First, parsed.Hosts().Last))
	}
	set, err := all.IPSet()
	var ips []netip.Addr
	for _, run := range set.Ranges() {
		for ip := run.From(); run.Contains(ip); ip = ip.Next() {
			if ips = append(ips, ip); len(ips) > maxAdded {
				return nil, errors.New("that is more than 65,536 addresses, so nothing was created: add less, or give the range to a driver")
			}
		}
	}
	return ips, err
}

// clash says why an IP cannot be an address of a class.
func (s *snapshot) clash(ip netip.Addr, class string) error {
	for _, existing := range s.recording[ip] {
		switch {
		case existing.Spec.ClassName != class:
			return fmt.Errorf("%s is in class %q already, as %s", ip, existing.Spec.ClassName, nameOf(existing))
		case existing.DeletionTimestamp != nil:
			return fmt.Errorf("%s is being deleted: wait for that", nameOf(existing))
		}
	}
	switch namesake := s.Addresses.Get(ledger.Key{Name: v1alpha1.ObjectName(ip)}); {
	case len(s.recording[ip]) > 0:
	case namesake != nil:
		return fmt.Errorf("%s has the name for %s, but records %.100q", nameOf(namesake), ip, namesake.Spec.Address)
	case len(s.showing[ip]) > 0:
		return fmt.Errorf("%s is in use, and another tenant could claim it: first run kubectl ipaddr adopt %s --class %s",
			ip, nameOf(s.showing[ip][0]), class)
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

func (e *editor) createAll(ctx context.Context, s *snapshot, class *v1alpha1.IPAddressClass, ips []netip.Addr) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	if e.dryRun.value == "client" {
		group.SetLimit(1) // Keeps the output in order.
	}
	var created atomic.Int32
	existed, progress := 0, rate.Sometimes{Interval: 2 * time.Second}
	progress.Do(func() {}) // A short run shows none.
	for i, ip := range ips {
		if groupCtx.Err() != nil {
			break
		}
		progress.Do(func() { e.warn("%d of %d addresses...", i, len(ips)) })
		if len(s.recording[ip]) > 0 {
			existed++
			e.report(s.recording[ip][0], unchanged)
			continue
		}
		group.Go(func() error {
			err := e.create(ctx, newAddress(ip, class))
			if err == nil {
				created.Add(1)
			}
			return err
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return fmt.Errorf("stopped after creating %d addresses, and can be run again: %w", created.Load(), err)
	}
	e.warn("Class %s: %d new, %d there already.", class.Name, created.Load(), existed)
	return nil
}
