package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sdn.cozystack.io/address-controller/internal/cli/diagnosis"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
)

func (p *plugin) auditCommand() *cobra.Command {
	var strict bool
	command := &cobra.Command{
		Use:   "audit",
		Short: "Look for what needs an admin",
		Long: `Look for duplicate, invalid, surplus, refused and orphaned addresses, those in Conflict or Lost, those
whose IP a Node or another namespace's Service uses, stuck deletions, several default or auto-claim
classes, and Services that name a missing claim.

Exits with 3 if it finds any. A Released address is no finding, nor is a claim that waits.

It also lists advisories, which change the exit code only with --strict: classes that are not accepted
or that auto-claims can empty, Services that have no IP from their claim, claims that wait for a restore,
and auto-claims that have lost their owner, or whose Service names another class or is no longer a LoadBalancer.`,
		Example: `  kubectl ipaddr audit
  kubectl ipaddr audit -n shop --strict -o json`,
		Args: cobra.NoArgs,
		RunE: p.action(func(ctx context.Context, _ []string) error { return p.audit(ctx, strict) }),
	}
	command.Flags().BoolVar(&strict, "strict", false, "Exit with 3 for advisories too.")
	p.addScopeFlag(command)
	return command
}

func (p *plugin) audit(ctx context.Context, strict bool) error {
	s, err := snapshot.Take(ctx, p.client, kinds.Service, kinds.Address, kinds.Claim, kinds.Class, kinds.Namespace, kinds.Node)
	if err != nil {
		return err
	}
	found, advisories := diagnosis.Audit(s, p.inScope), diagnosis.Advise(s, p.inScope)
	if err := p.checkScope(s); err != nil && len(found) == 0 {
		return err
	}
	err = p.print(map[string]diagnosis.Findings{"findings": found, "advisories": advisories}, func() {
		p.printFindings(found)
		p.warn("Findings: %d. Looked at classes: %d, addresses: %d, claims: %d, Services: %d.",
			len(found), len(s.AllClasses), len(s.AllAddresses), len(s.AllClaims), len(s.AllServices))
		if len(advisories) > 0 {
			p.say("")
			p.say("Advisories:")
			p.printFindings(advisories)
			p.warn("Advisories: %d. They change the exit code only with --strict.", len(advisories))
		}
	})
	if err == nil && (len(found) > 0 || strict && len(advisories) > 0) {
		return errFindings
	}
	return err
}
