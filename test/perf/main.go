// The benchmark puts the same loads on our manager, on Kubernetes' volume binder
// and on a client that knows every answer. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

func main() {
	// The global set has flags of the libraries that this imports.
	flags := flag.NewFlagSet(os.Args[0], flag.ExitOnError)
	only := flags.String("only", "", "Run only the loads whose name matches this `regexp`: "+strings.Join(loadNames(), ", ")+".")
	publish := flags.Bool("publish", false, "Put the table and the chart in docs/.")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, *only, *publish)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

var loads = []struct {
	name string
	run  func(*bench)
}{
	{"burst", burstLoad}, {"large", largeLoad}, {"distant", distantLoad}, {"single", singleLoad}, {"late", lateSupplyLoad},
	{"waiting", waitingLoad}, {"scaling", scalingLoad}, {"idle", idleLoad}, {"fairness", fairnessLoad},
}

func loadNames() []string {
	var names []string
	for _, load := range loads {
		names = append(names, load.name)
	}
	return names
}

// bench is one run.
type bench struct {
	ctx     context.Context
	started time.Time
	report
}

func run(ctx context.Context, only string, publish bool) (err error) {
	selected, err := regexp.Compile(only)
	switch {
	case err != nil:
		return fmt.Errorf("-only: %w", err)
	case !slices.ContainsFunc(loadNames(), selected.MatchString):
		return fmt.Errorf("-only matches none of %s", strings.Join(loadNames(), ", "))
	case publish && only != "":
		return errors.New("-publish needs every load, so drop -only")
	}
	b := &bench{ctx: ctx, started: time.Now()}
	defer func() {
		fmt.Print("\n", b.table())
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	for _, load := range loads {
		if selected.MatchString(load.name) {
			load.run(b)
		}
	}
	if publish {
		return b.publish()
	}
	return nil
}

func (b *bench) say(format string, args ...any) {
	fmt.Printf("[%6s] %s\n", time.Since(b.started).Round(time.Second), fmt.Sprintf(format, args...))
}

// failure ends the run, through the deferred calls that stop the control plane.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}
