package cli

import (
	"github.com/spf13/cobra"

	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/manage"
)

func (p *plugin) holdCommand() *cobra.Command {
	return p.editingAddresses(&cobra.Command{
		Use:   "hold ADDRESS...",
		Short: "Keep a Released address from returning to the pool",
		Long: `Quarantine a Released address: its class's release delay no longer returns it to the pool.
A Bound address can be held ahead of its release. ADDRESS is an IP or an object's name.`,
		Example: `  kubectl ipaddr hold 203.0.113.7`,
	}, manage.Hold)
}

func (p *plugin) unholdCommand() *cobra.Command {
	return p.editingAddresses(&cobra.Command{
		Use:     "unhold ADDRESS...",
		Short:   "End a hold",
		Long:    "End a hold. If the class's release delay has passed, the address returns to the pool at once.",
		Example: `  kubectl ipaddr unhold 203.0.113.7`,
	}, manage.Unhold)
}

func (p *plugin) recycleCommand() *cobra.Command {
	return p.editingAddresses(&cobra.Command{
		Use:     "recycle ADDRESS...",
		Short:   "Return a Released address to the pool",
		Long:    "Return to the pool an address that is Released, or that its claim refuses. Any claim can then have it.",
		Example: `  kubectl ipaddr recycle 203.0.113.7 2001:db8::7`,
	}, manage.Recycle)
}

// editingAddresses is editing for a command whose arguments are addresses.
func (p *plugin) editingAddresses(command *cobra.Command, work editFunc) *cobra.Command {
	command.Args = cobra.MinimumNArgs(1)
	command.ValidArgsFunction = p.complete(kinds.Address)
	return p.editing(command, work)
}
