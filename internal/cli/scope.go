package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// addScopeFlag is for commands that look at the whole cluster unless -n is given.
func (p *plugin) addScopeFlag(command *cobra.Command) {
	command.Flags().BoolVarP(&p.allNamespaces, "all-namespaces", "A", false, "Cover all namespaces, which is the default without -n.")
}

func (p *plugin) inScope(namespace string) bool {
	return p.allNamespaces || *p.flags.Namespace == "" || *p.flags.Namespace == namespace
}

// checkScope catches a mistyped -n, for a command that has found nothing there.
func (p *plugin) checkScope(s *snapshot.Snapshot) error {
	if p.inScope("") || s.Namespaces.Get(ledger.Key{Name: p.namespace}) != nil {
		return nil
	}
	return fmt.Errorf("there is no namespace %q", p.namespace)
}
