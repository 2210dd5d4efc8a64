// Package app is the command line of the conformance suite.
package app

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/pkg/conformance"
)

const (
	exitPassed = 0
	exitFailed = 1
	exitError  = 2
)

type options struct {
	config         conformance.Config
	kubeconfig     string
	junit          string
	restartCommand string
}

func (o *options) addFlags(flags *flag.FlagSet) {
	config := &o.config
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "The cluster, with a cluster admin's rights. Required: KUBECONFIG is not read.")
	flags.StringVar(&o.junit, "junit", "", "Write a JUnit report to this `file` too.")
	flags.StringVar(&o.restartCommand, "restart-command", "",
		"A `command` for sh -c that kills the driver without warning and starts it again. Without one, crashes are not checked.")
	flags.StringVar(&config.Class, "class", "", "A class of the driver, with no Available address. Required.")
	flags.Func("features", fmt.Sprintf("What the driver claims to do, comma-separated, of %v.", conformance.Features), func(list string) error {
		for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
			config.Features = append(config.Features, conformance.Feature(name))
		}
		return nil
	})
	flags.StringVar((*string)(&config.Family), "family", "IPv4", "What most checks ask for: IPv4, or IPv6 for a class that has nothing else.")
	flags.StringVar(&config.Run, "run", "", "Make only the checks whose names match this `regexp`.")
	flags.BoolVar(&config.Strict, "strict", false, "Fail on a further duty too, and not only on an obligation of the contract.")
	flags.BoolVar(&config.HostnameIngress, "hostname-ingress", false, "The load balancer shows a hostname in a Service's status, and no IP.")
	flags.DurationVar(&config.Timeout, "timeout", time.Minute, "How long the driver may take for one step.")
	flags.DurationVar(&config.Quiet, "quiet", 2*time.Second, "How long to watch for something that must not happen.")
	flags.DurationVar(&config.DrainTime, "drain-time", time.Second, "How long a detached IP must stay away from other namespaces.")
}

// Main runs the program, and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	var o options
	flags := flag.NewFlagSet("conformance", flag.ContinueOnError)
	flags.SetOutput(stderr)
	o.addFlags(flags)
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return exitPassed
	} else if err != nil {
		return exitError
	}
	if o.kubeconfig == "" || o.config.Class == "" || flags.NArg() > 0 {
		printError(stderr, errors.New("pass --kubeconfig and --class, and nothing but flags; see --help"))
		return exitError
	}
	log.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal skips the clean-up.
	report, err := o.run(ctx, stdout, stderr)
	if err != nil {
		printError(stderr, err)
	}
	switch {
	case report.Failed():
		return exitFailed
	case err != nil:
		return exitError
	}
	return exitPassed
}

func (o *options) run(ctx context.Context, stdout, stderr io.Writer) (conformance.Report, error) {
	cluster, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return nil, err
	}
	config := o.config
	config.Cluster = cluster
	config.Progress = func(result conformance.Result) { _, _ = fmt.Fprintln(stderr, result) }
	if o.restartCommand != "" {
		config.Restart = func(ctx context.Context) error { return runShell(ctx, o.restartCommand) }
	}
	report, err := conformance.Run(ctx, config)
	if len(report) == 0 {
		return nil, err
	}
	_, _ = fmt.Fprintf(stdout, "\n%s", report)
	if o.junit != "" {
		err = errors.Join(err, writeJUnit(o.junit, report))
	}
	return report, err
}

func writeJUnit(path string, report conformance.Report) error {
	text, err := report.JUnit()
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

// printError prefixes every line, so that none can be taken for an obligation's.
func printError(stderr io.Writer, err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		_, _ = fmt.Fprintln(stderr, "conformance:", line)
	}
}
