// The demo runs the manager on a throwaway control plane, and either tells a
// story in kubectl commands or stays up as a playground.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/test/controlplane"
)

func main() {
	// The global set has flags of the libraries that this imports.
	flags := flag.NewFlagSet(os.Args[0], flag.ExitOnError)
	playground := flags.Bool("playground", false, "Stay up until interrupted, instead of telling the story.")
	withMetalLB := flags.Bool("metallb", false, "Run the range driver and MetalLB's controller too, and tell their story.")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	log.SetLogger(logr.Discard())
	// etcd and the API server are in process groups of their own, so only Stop ends them.
	// SIGPIPE is for output that is piped to a reader which quits.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, *playground, *withMetalLB)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, playground, withMetalLB bool) (err error) {
	fmt.Println("Starting etcd, kube-apiserver, kube-controller-manager and the manager, on loopback.")
	cluster, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, cluster.Stop())
		fmt.Println("\nStopped and removed the control plane.")
	}()
	manager, err := startManager(ctx, cluster)
	if err != nil {
		return err
	}
	story, samples := coreStory, "kubectl apply -f config/samples/class.yaml\n  kubectl apply -k config/samples"
	if withMetalLB {
		story, samples = metalLBStory, "kubectl apply -f config/samples/metallb/class.yaml"
		if err := startDriver(ctx, cluster); err != nil {
			return err
		}
	}
	if !playground {
		if err := tell(ctx, cluster, story); err != nil {
			return fmt.Errorf("%w\nThe manager's log:\n%s", err, manager.Log())
		}
		return nil
	}

	fmt.Printf(`
Ready. In another terminal, from this folder:

  export KUBECONFIG=%q
  export PATH=%q:"$PWD/bin:$PATH"
  %s
  kubectl get ipam
  kubectl ipaddr usage

The manager logs to %s. Ctrl-C removes everything.
`, cluster.Kubeconfig, filepath.Dir(cluster.Binary("kubectl")), samples, manager.LogFile)
	select {
	case <-ctx.Done():
		return nil
	case <-manager.Exited:
		if ctx.Err() != nil {
			return nil // Ctrl-C reached both.
		}
		return fmt.Errorf("the manager stopped:\n%s", manager.Log())
	}
}

func startManager(ctx context.Context, cluster *controlplane.ControlPlane) (*controlplane.Process, error) {
	account, err := cluster.InstallManager(ctx)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := cluster.WriteKubeconfig(account, controlplane.ManagerNamespace)
	if err != nil {
		return nil, err
	}
	return cluster.Run(controlplane.Path("bin/manager"), "--kubeconfig="+kubeconfig, "--health-probe-bind-address=0")
}

func startDriver(ctx context.Context, cluster *controlplane.ControlPlane) error {
	fmt.Println("Starting the range driver and MetalLB's controller.")
	if err := cluster.InstallMetalLB(ctx); err != nil {
		return err
	}
	if _, err := cluster.Kubectl(ctx, "", "apply", "-f", "dist/range-driver.yaml", "-f", "dist/policies.yaml"); err != nil {
		return err
	}
	_, driverErr := cluster.RunDeployment(ctx, client.ObjectKey{Namespace: controlplane.ManagerNamespace, Name: controlplane.DriverName},
		controlplane.Path("bin"))
	_, metalLBErr := cluster.RunMetalLB(ctx)
	return errors.Join(driverErr, metalLBErr)
}
