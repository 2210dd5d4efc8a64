// kubectl-ipaddr is the kubectl plugin for the daily work with claims and addresses.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	// Lets a kubeconfig use OIDC, as kubectl does.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"sdn.cozystack.io/address-controller/internal/cli"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
)

// version is set by the linker.
var version = "unreleased"

func main() {
	args := os.Args[1:]
	// kubectl asks a program of this name to complete a plugin's arguments.
	if filepath.Base(os.Args[0]) == "kubectl_complete-ipaddr" {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends even a read of standard input.
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	os.Exit(cli.Run(ctx, version, args, streams, metallb.AdoptionAdvice))
}
