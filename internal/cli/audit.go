package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sdn.cozystack.io/address-controller/internal/binding"
)

func (p *plugin) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "Look for what needs an admin",
		Long: `Look for duplicate, invalid, surplus, refused and orphaned addresses, those in Conflict or Lost or
shown by another namespace's Service, stuck deletions, several default or auto-claim classes, and
Services that name a missing claim.

Exits with 3 if it finds any. A Released address is no finding, nor is a claim that waits.`,
		Example: `  kubectl ipaddr audit
  kubectl ipaddr audit -n shop -o json`,
		Args: cobra.NoArgs,
		RunE: p.action(func(ctx context.Context, _ []string) error { return p.audit(ctx) }),
	}
	p.addScopeFlag(command)
	return command
}

func (p *plugin) audit(ctx context.Context) error {
	s, err := p.survey(ctx, services, addresses, claims, classes, namespaces)
	if err != nil {
		return err
	}
	found := findings{}
	for i := range s.classes {
		if p.inScope("") {
			found.class(s, &s.classes[i])
		}
	}
	for i := range s.addresses {
		if key, _ := binding.ClaimKey(&s.addresses[i]); p.inScope(key.Namespace) {
			found.address(s, &s.addresses[i])
		}
	}
	for i := range s.claims {
		if p.inScope(s.claims[i].Namespace) {
			found.slowDeletion(&s.claims[i])
		}
	}
	for i := range s.services {
		if p.inScope(s.services[i].Namespace) {
			found.service(s, &s.services[i])
		}
	}
	if err := p.checkScope(s); err != nil && len(found) == 0 {
		return err
	}
	err = p.print(map[string]findings{"findings": found}, func() {
		p.printFindings(found)
		p.warn("Findings: %d. Looked at classes: %d, addresses: %d, claims: %d, Services: %d.",
			len(found), len(s.classes), len(s.addresses), len(s.claims), len(s.services))
	})
	if err == nil && len(found) > 0 {
		return errFindings
	}
	return err
}
