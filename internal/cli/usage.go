package cli

import (
	"cmp"
	"context"
	"fmt"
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
has no claim and still cannot be claimed. In the bar, # is bound, - released or in trouble, and
. available. IPs that a driver has yet to hand out are no addresses, and show in its metrics.`,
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
	taken := r.Bound + r.Released + r.Trouble
	total := taken + r.Available
	if total == 0 {
		return "-"
	}
	bound, unavailable := r.Bound*barWidth/total, taken*barWidth/total
	return fmt.Sprintf("[%s%s%s] %d%%",
		strings.Repeat("#", bound), strings.Repeat("-", unavailable-bound), strings.Repeat(".", barWidth-unavailable), 100*taken/total)
}
