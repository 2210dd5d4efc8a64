package cli

import (
	"context"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/migrate"
)

func (p *plugin) migrateCommand() *cobra.Command {
	var options migrate.Options
	command := p.editing(&cobra.Command{
		Use:   "migrate --pool POOL --class CLASS",
		Short: "Put every Service of a MetalLB pool under a claim, and close the pool",
		Long: `Put every Service of a MetalLB pool under a claim, and close the pool to Services without one.
No Service loses or changes its IP. The core and the range driver must be running.

It turns off the pool's autoAssign, creates the class if there is none, and gives each Service a claim
that outlives it. Once the driver has labelled them all, it makes that label the pool's only selector.

If it cannot take a Service, it says what to do, leaves the selector as it was, and exits with 1.
You can interrupt it at any time, and run it again.`,
		Example: `  kubectl ipaddr migrate --pool default --class public --dry-run
  kubectl ipaddr migrate --pool default --class public`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, e *editor.Editor, _ []string) error {
		if len(validation.IsDNS1123Subdomain(options.Class)) > 0 {
			return badUsage("--class %q is no name for a class: use lower-case letters, digits, dashes and dots", options.Class)
		}
		options.Namespace = *p.flags.Namespace
		return migrate.Run(ctx, e, options, p.warn)
	})
	p.addClassFlag(command, &options.Class)
	command.Flags().StringVar(&options.Pool, "pool", "", "MetalLB's IPAddressPool. Required. If several namespaces have it, choose with -n.")
	utilruntime.Must(command.MarkFlagRequired("pool"))
	return command
}
