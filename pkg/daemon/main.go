package daemon

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	rbacv1 "k8s.io/api/rbac/v1"
	// Lets a kubeconfig use OIDC, as kubectl does.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

const maxWorkers = 1024

// Program is what sets one controller process apart from another.
type Program struct {
	Name, Version, LeaseName string
	// Rights are those that it cannot start without.
	Rights         []rbacv1.PolicyRule
	DefaultWorkers int
	Setup          func(ctx context.Context, cluster *rest.Config, options manager.Options, workers int) (manager.Manager, error)
}

// Main parses the command line, to which the program may have added flags, and runs until a signal or an error.
func (p Program) Main() {
	flags := newFlags(p.LeaseName)
	workers := flag.Int("workers", p.DefaultWorkers, fmt.Sprintf("How many objects of a kind to reconcile at once. From 1 to %d.", maxWorkers))
	showVersion := flag.Bool("version", false, "Print the version and exit.")
	flag.Parse()
	if *showVersion {
		fmt.Println(p.Name, p.Version)
		return
	}
	if err := p.run(signals.SetupSignalHandler(), flags, *workers); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		os.Exit(1)
	}
}

func (p Program) run(ctx context.Context, flags *flags, workers int) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: write a boolean flag as --flag=false", flag.Arg(0))
	}
	if workers < 1 || workers > maxWorkers {
		return fmt.Errorf("--workers is %d, and must be from 1 to %d", workers, maxWorkers)
	}
	// Nearly all of the heap is the cache, and the API server, not our CPU, sets the pace.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	options, err := flags.options()
	if err != nil {
		return err
	}
	cluster, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("no cluster to work on: pass --kubeconfig or set KUBECONFIG (%w)", err)
	}
	if err := flags.preflight(ctx, cluster, p.Rights); err != nil {
		return err
	}
	fenceWrites(cluster, &options)
	mgr, err := p.Setup(ctx, cluster, options, workers)
	if err != nil {
		return err
	}
	mgr.GetLogger().Info("Starting", "version", p.Version)
	return mgr.Start(ctx)
}
