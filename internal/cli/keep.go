package cli

import (
	"context"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/manage"
)

func (p *plugin) keepCommand() *cobra.Command {
	return p.editing(&cobra.Command{
		Use:               "keep service/NAME",
		Short:             "Make an auto-claimed IP outlive its Service",
		Long:              "Take the Service's ownership off its claim, so that the IP stays until the claim itself is deleted. A tenant can do this.",
		Example:           `  kubectl ipaddr keep service/shop`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(kinds.Service),
	}, p.onNamed(kinds.Service, func(ctx context.Context, e *editor.Editor, key client.ObjectKey, _ []string) error {
		return manage.Keep(ctx, e, key)
	}))
}
