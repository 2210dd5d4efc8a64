// The runner is the conformance suite as a program, for drivers in any language.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/test/conformance"
)

func main() {
	var config conformance.Config
	kubeconfig := flag.String("kubeconfig", "", "The cluster, with a cluster admin's rights. Required: KUBECONFIG is not read.")
	junit := flag.String("junit", "", "Write a JUnit report to this `file` too.")
	flag.StringVar(&config.Class, "class", "", "A class of the driver, with no Available address. Required.")
	flag.Func("features", fmt.Sprintf("What the driver claims to do, comma-separated, of %v.", conformance.Features), func(list string) error {
		for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
			config.Features = append(config.Features, conformance.Feature(name))
		}
		return nil
	})
	flag.StringVar((*string)(&config.Family), "family", "IPv4", "What most checks ask for: IPv4, or IPv6 for a class that has nothing else.")
	flag.DurationVar(&config.Timeout, "timeout", time.Minute, "How long the driver may take for one step.")
	flag.DurationVar(&config.Quiet, "quiet", 2*time.Second, "How long to watch for something that must not happen.")
	flag.Parse()
	log.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal skips the clean-up.
	report, err := run(ctx, config, *kubeconfig, *junit)
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
	}
	switch {
	case report.Failed():
		os.Exit(1)
	case err != nil:
		os.Exit(2)
	}
}

func run(ctx context.Context, config conformance.Config, kubeconfig, junit string) (report conformance.Report, err error) {
	if kubeconfig == "" || config.Class == "" || flag.NArg() > 0 {
		return nil, errors.New("pass --kubeconfig and --class, and nothing but flags; see --help")
	}
	if config.Cluster, err = clientcmd.BuildConfigFromFlags("", kubeconfig); err != nil {
		return nil, err
	}
	config.Progress = func(result conformance.Result) { fmt.Fprintln(os.Stderr, result) }
	if report, err = conformance.Run(ctx, config); len(report) == 0 {
		return nil, err
	}
	fmt.Printf("\n%s", report)
	if junit != "" {
		text, failure := report.JUnit()
		err = errors.Join(err, failure, os.WriteFile(junit, text, 0o644))
	}
	return report, err
}
