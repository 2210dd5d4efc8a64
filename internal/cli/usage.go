package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

const barWidth = 20

type usageKey struct {
	Namespace string          `json:"namespace,omitempty"`
	Class     string          `json:"class"`
	Family    v1alpha1.Family `json:"family"`
}

// usageRow has each address in one of Available, Bound, Released and Trouble. Attached and Idle divide Bound.
type usageRow struct {
	usageKey
	Available int `json:"available"`
	Bound     int `json:"bound"`
	Attached  int `json:"attached"`
	Idle      int `json:"idle"`
	Released  int `json:"released"`
	Trouble   int `json:"trouble"`
	Waiting   int `json:"waiting"`
}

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
		ValidArgsFunction: p.complete(classes),
		RunE: p.action(func(ctx context.Context, args []string) error {
			return p.usage(ctx, strings.Join(args, ""), byNamespace || *p.flags.Namespace != "" && !p.allNamespaces)
		}),
	}
	command.Flags().BoolVar(&byNamespace, "by-namespace", false, "Count what each namespace holds or has left Released, for billing. -n implies it.")
	p.addScopeFlag(command)
	return command
}

func (p *plugin) usage(ctx context.Context, class string, byNamespace bool) error {
	s, err := p.survey(ctx, addresses, claims, classes, namespaces)
	if err != nil {
		return err
	}
	all := s.tally(byNamespace)
	ofClass := func(row *usageRow) bool { return class == "" || row.Class == class }
	if class != "" && s.class(class) == nil && !slices.ContainsFunc(all, ofClass) {
		return fmt.Errorf("there is no class %q: see kubectl get ipclass", class)
	}
	rows := append([]*usageRow{}, slices.DeleteFunc(all, func(row *usageRow) bool { return !ofClass(row) || !p.inScope(row.Namespace) })...)
	if err := p.checkScope(s); err != nil && len(rows) == 0 {
		return err
	}
	return p.print(map[string][]*usageRow{"items": rows}, func() {
		var cells [][]any
		for _, r := range rows {
			class, family := cmp.Or(r.Class, "<none>"), cmp.Or(r.Family, "<none>")
			if byNamespace {
				cells = append(cells, []any{r.Namespace, class, family, r.Bound, r.Attached, r.Idle, r.Released, r.Trouble, r.Waiting})
			} else {
				cells = append(cells, []any{class, family, r.Available, r.Bound, r.Attached, r.Idle, r.Released, r.Trouble, r.Waiting, r.bar()})
			}
		}
		if byNamespace {
			p.table("NAMESPACE CLASS FAMILY BOUND ATTACHED IDLE RELEASED TROUBLE WAITING", cells)
		} else {
			p.table("CLASS FAMILY AVAILABLE BOUND ATTACHED IDLE RELEASED TROUBLE WAITING USE", cells)
		}
	})
}

func (s *snapshot) tally(byNamespace bool) []*usageRow {
	rows, counted := map[usageKey]*usageRow{}, map[string]bool{}
	row := func(key usageKey) *usageRow {
		if !byNamespace {
			key.Namespace = ""
		}
		if rows[key] == nil {
			rows[key], counted[key.Class] = &usageRow{usageKey: key}, true
		}
		return rows[key]
	}
	s.Visit(ledger.Visitor{Claim: func(*v1alpha1.IPAddressClaim) {}, Address: func(address *v1alpha1.IPAddress, free bool, _ binding.RejectReason) {
		if payer := binding.BilledTo(address); payer != "" || !byNamespace {
			row(usageKey{payer, address.Spec.ClassName, address.Family()}).count(address, free)
		}
	}})
	for i := range s.claims {
		if claim := &s.claims[i]; claim.DeletionTimestamp == nil && claim.Status.Phase != v1alpha1.ClaimBound {
			holdings := binding.Judge(s.ClaimFacts(ledger.KeyOf(claim)))
			for _, family := range binding.Unbound(claim, holdings.Held) {
				row(usageKey{claim.Namespace, cmp.Or(holdings.Class.Name, claim.Spec.ClassName), family}).Waiting++
			}
		}
	}
	for _, class := range s.classes {
		if !byNamespace && !counted[class.Name] {
			row(usageKey{Class: class.Name})
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b *usageRow) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Family, b.Family))
	})
}

func (r *usageRow) count(address *v1alpha1.IPAddress, free bool) {
	switch phase := address.Status.Phase; {
	case free:
		r.Available++
	case phase == v1alpha1.AddressReleased:
		r.Released++
	case phase != v1alpha1.AddressBound:
		r.Trouble++
	case address.Status.AssociatedTo != nil:
		r.Bound, r.Attached = r.Bound+1, r.Attached+1
	default:
		r.Bound, r.Idle = r.Bound+1, r.Idle+1
	}
}

func (r *usageRow) bar() string {
	taken := r.Bound + r.Released + r.Trouble
	total := taken + r.Available
	if total == 0 {
		return "-"
	}
	bound, unavailable := r.Bound*barWidth/total, taken*barWidth/total
	return fmt.Sprintf("[%s%s%s] %d%%",
		strings.Repeat("#", bound), strings.Repeat("-", unavailable-bound), strings.Repeat(".", barWidth-unavailable), 100*taken/total)
}
