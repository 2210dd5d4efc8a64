package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/cli/usage"
)

const barWidth = 20

func (p *plugin) usageCommand() *cobra.Command {
	var byNamespace bool
	command := &cobra.Command{
		Use:   "usage [CLASS]",
		Short: "Count the addresses of each class and family",
		Long: `Count the addresses of each class and family, and the claims that wait for one.

A bound address is attached to a workload, or idle. One in trouble is Conflict, Lost or Pending, or
has no claim and still cannot be claimed.

USE is the part of the class's capacity that is not free. The capacity includes the IPs that the driver
has yet to make addresses of. If the driver reports none, USE goes by the addresses alone.
In the bar, # is bound, - otherwise not free, and . free.`,
		Example: `  kubectl ipaddr usage
  kubectl ipaddr usage public --by-namespace -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: p.complete(kinds.Class),
		RunE: p.action(func(ctx context.Context, args []string) error {
			return p.usage(ctx, strings.Join(args, ""), byNamespace || *p.flags.Namespace != "" && !p.allNamespaces)
		}),
	}
	command.Flags().BoolVar(&byNamespace, "by-namespace", false, "Count what each namespace holds or has left Released, for billing. -n implies it.")
	p.addScopeFlag(command)
	return command
}

func (p *plugin) usage(ctx context.Context, class string, byNamespace bool) error {
	s, err := snapshot.Take(ctx, p.client, kinds.Address, kinds.Claim, kinds.Class, kinds.Namespace)
	if err != nil {
		return err
	}
	all := usage.Count(s, byNamespace)
	ofClass := func(row *usage.Row) bool { return class == "" || row.Class == class }
	if class != "" && s.Class(class) == nil && !slices.ContainsFunc(all, ofClass) {
		return fmt.Errorf("there is no class %q: see kubectl get ipclass", class)
	}
	rows := append([]*usage.Row{}, slices.DeleteFunc(all, func(row *usage.Row) bool { return !ofClass(row) || !p.inScope(row.Namespace) })...)
	if err := p.checkScope(s); err != nil && len(rows) == 0 {
		return err
	}
	return p.print(map[string][]*usage.Row{"items": rows}, func() {
		var cells [][]any
		for _, r := range rows {
			class, family := cmp.Or(r.Class, "<none>"), cmp.Or(r.Family, "<none>")
			if byNamespace {
				cells = append(cells, []any{r.Namespace, class, family, r.Bound, r.Attached, r.Idle, r.Released, r.Trouble, r.Waiting})
			} else {
				cells = append(cells, []any{class, family, r.Available, r.Bound, r.Attached, r.Idle, r.Released, r.Trouble, r.Waiting, bar(r)})
			}
		}
		if byNamespace {
			p.table("NAMESPACE CLASS FAMILY BOUND ATTACHED IDLE RELEASED TROUBLE WAITING", cells)
		} else {
			p.table("CLASS FAMILY AVAILABLE BOUND ATTACHED IDLE RELEASED TROUBLE WAITING USE", cells)
		}
	})
}

func bar(r *usage.Row) string {
	boundShare, takenShare, known := r.Shares()
	if !known {
		return "-"
	}
	bound, taken, percent := int(boundShare*barWidth), int(takenShare*barWidth), int(math.Round(100*takenShare))
	if takenShare < 1 {
		percent = min(percent, 99) // 100% means that nothing is free.
	}
	text := fmt.Sprintf("[%s%s%s] %d%%", strings.Repeat("#", bound), strings.Repeat("-", taken-bound), strings.Repeat(".", barWidth-taken), percent)
	if total, _, counted := r.Capacity.Counts(); counted {
		text += fmt.Sprint(" of ", total)
	}
	return text
}
