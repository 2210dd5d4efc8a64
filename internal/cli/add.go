package cli

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"sdn.cozystack.io/address-controller/internal/cli/addresslist"
	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/manage"
	"sdn.cozystack.io/address-controller/internal/cli/textfile"
)

type addOptions struct {
	manage.AddOptions
	files []string
	list  addresslist.Options
}

func (p *plugin) addCommand() *cobra.Command {
	var options addOptions
	command := p.editing(&cobra.Command{
		Use:   "add --class CLASS (RANGE... | -f FILE)",
		Short: "Create hand-made addresses from IPs, CIDRs and ranges",
		Long: `Create an address for each IP, with the class's reclaim policy. A CIDR gives its hosts.

All input is checked first: nothing is created if a line is ambiguous, if there are more than 65,536
IPs, or if one belongs to another class or is in use by a Service or a Node. It is safe to run again.

A file has one IP, CIDR or range a line, alone or as one column of a table. It may also be an export
of NetBox, phpIPAM (as CSV), OpenStack or AWS. Comments (#), blank lines, and a title or header are
passed over.`,
		Example: `  kubectl ipaddr add --class public 203.0.113.0/24 198.51.100.10-198.51.100.20 2001:db8::7
  kubectl ipaddr add --class public -f addresses.csv --dry-run
  kubectl ipaddr add --class public -f netbox.csv --column "IP Address" --hosts`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, e *editor.Editor, args []string) error { return p.add(ctx, e, options, args) })
	p.addClassFlag(command, &options.Class)
	command.Flags().StringArrayVarP(&options.files, "filename", "f", nil, "A list of addresses, of up to 16 MiB. - is standard input.")
	command.Flags().Var(&options.list.Column, "column", "The column to read, if a file has addresses in several: its header, or its number from 1.")
	command.Flags().BoolVar(&options.list.Hosts, "hosts", false, "Read an IP with a mask, such as 203.0.113.7/24, as that one IP.")
	command.Flags().BoolVar(&options.AllowInUse, "allow-in-use", false, "Also add IPs that Nodes have, or Services in spec.externalIPs.")
	return command
}

func (p *plugin) add(ctx context.Context, e *editor.Editor, options addOptions, args []string) error {
	ips, err := p.readIPs(e, options, args)
	if err != nil {
		return err
	}
	progress := rate.Sometimes{Interval: 2 * time.Second}
	added, err := manage.Add(ctx, e, options.AddOptions, ips, func(done int) {
		progress.Do(func() {
			if done > 0 { // A short run shows none.
				p.warn("%d of %d addresses...", done, len(ips))
			}
		})
	})
	if err != nil {
		return err
	}
	p.warn("Class %s: %d new, %d there already.", options.Class, added.Created, added.Existing)
	return nil
}

func (p *plugin) readIPs(e *editor.Editor, options addOptions, args []string) ([]netip.Addr, error) {
	if len(args) == 0 && len(options.files) == 0 {
		return nil, badUsage("give IPs, CIDRs or ranges, or -f FILE")
	}
	ranges, err := addresslist.ParseArguments(args, options.list)
	if err != nil {
		return nil, usageError{err}
	}
	hosts := addresslist.Hosts{}
	for _, parsed := range ranges {
		if err := hosts.Add(parsed); err != nil {
			return nil, fmt.Errorf("nothing was created: %w", err)
		}
	}
	for _, path := range options.files {
		text, err := textfile.Read(path, p.In, addresslist.MaxBytes)
		if err != nil {
			return nil, err
		}
		notes, err := hosts.AddList(text, options.list)
		if err != nil {
			return nil, fmt.Errorf("nothing was created, because of %s:\n%w", path, err)
		}
		for _, note := range notes {
			e.Note("line %d of %s %s.", note.Line, path, note.Text)
		}
	}
	return hosts.Sorted(), nil
}
