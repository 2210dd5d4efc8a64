// The manager binds IPAddressClaims to IPAddresses.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	// Lets a kubeconfig use OIDC, as kubectl does.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"sdn.cozystack.io/address-controller/internal/controller"
	"sdn.cozystack.io/address-controller/internal/daemon"
)

// version is set by the linker.
var version = "unreleased"

func main() {
	flags := daemon.NewFlags(controller.LeaseName)
	var settings controller.Settings
	flag.IntVar(&settings.Workers, "workers", controller.DefaultWorkers,
		fmt.Sprintf("How many claims, addresses and Services to reconcile at once, each. From 1 to %d.", maxWorkers))
	flag.Func("auto-claim-skip-annotations",
		"Further annotation `keys`, comma-separated, by which a Service chooses its own IP or pool. Auto-claim leaves such Services alone.",
		func(list string) error {
			keys, err := parseKeys(list)
			settings.ExtraSourceKeys = append(settings.ExtraSourceKeys, keys...)
			return err
		})
	flag.Parse()

	if flags.ShowVersion {
		fmt.Println(controller.Name, version)
		return
	}
	if err := run(signals.SetupSignalHandler(), flags, settings); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", controller.Name, err)
		os.Exit(1)
	}
}

const maxWorkers = 1024

func run(ctx context.Context, flags *daemon.Flags, settings controller.Settings) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: write a boolean flag as --flag=false", flag.Arg(0))
	}
	if settings.Workers < 1 || settings.Workers > maxWorkers {
		return fmt.Errorf("--workers is %d, and must be from 1 to %d", settings.Workers, maxWorkers)
	}
	// Nearly all of the heap is the cache, and the API server, not our CPU, sets the pace.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	options, err := flags.Options()
	if err != nil {
		return err
	}
	cluster, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("no cluster to work on: pass --kubeconfig or set KUBECONFIG (%w)", err)
	}
	if err := flags.Preflight(ctx, cluster, controller.Rights()); err != nil {
		return err
	}
	daemon.Fence(cluster, &options)
	mgr, err := controller.Setup(ctx, cluster, options, settings)
	if err != nil {
		return err
	}
	mgr.GetLogger().Info("Starting", "version", version)
	return mgr.Start(ctx)
}

func parseKeys(list string) ([]string, error) {
	keys := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for _, key := range keys {
		// Annotation keys are validated in lower case, but compared as written.
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			return nil, fmt.Errorf("%q is not an annotation key such as example.com/pool", key)
		}
	}
	return keys, nil
}
