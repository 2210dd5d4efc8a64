package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/cli/diagnosis"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
)

func (p *plugin) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain (claim/NAME | service/NAME | IP)",
		Short: "Say who holds what, what is stuck, and what would fix it",
		Long: `Follow the links between Service, claim, class and address. Say who holds what, what is awaited
or stuck, and which command would fix it. With a tenant's rights, say what could not be seen.`,
		Example: `  kubectl ipaddr explain claim/web -n shop
  kubectl ipaddr explain service/web -n shop
  kubectl ipaddr explain 203.0.113.7`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(kinds.Claim, kinds.Service),
		RunE:              p.action(func(ctx context.Context, args []string) error { return p.explain(ctx, args[0]) }),
	}
	command.Flags().BoolVarP(&p.allNamespaces, "all-namespaces", "A", false, "Look for a claim or Service of that name in every namespace.")
	return command
}

func (p *plugin) explain(ctx context.Context, argument string) error {
	s, err := snapshot.TakeVisible(ctx, p.client, p.namespace, kinds.Service, kinds.Address, kinds.Claim, kinds.Class, kinds.Namespace, kinds.Node)
	if err != nil {
		return err
	}
	query := diagnosis.Query{Argument: argument, Namespace: p.namespace, AllNamespaces: p.allNamespaces}
	x, err := diagnosis.Explain(s, query, func(object client.Object) string { return p.lastWarning(ctx, object) })
	if errors.Is(err, diagnosis.ErrBadArgument) {
		return usageError{err}
	}
	if err != nil {
		return err
	}
	return p.print(x, func() {
		for _, object := range x.Objects {
			p.say("%s", object.Object)
			p.say("  %s", object.State)
		}
		p.say("")
		if len(x.Findings) == 0 {
			p.say("Nothing waits or is stuck.")
		}
		p.printFindings(x.Findings)
		if len(x.Unseen) > 0 {
			p.say("Not visible with your rights: %s.", strings.Join(x.Unseen, ", "))
		}
	})
}

func (p *plugin) lastWarning(ctx context.Context, object client.Object) string {
	var events corev1.EventList
	err := p.client.List(ctx, &events, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "type": corev1.EventTypeWarning})
	if err != nil || len(events.Items) == 0 {
		return "" // Events only add to the story.
	}
	// An event's name ends in the time at which it was first recorded.
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return cmp.Compare(a.Name, b.Name) }).Message
}
