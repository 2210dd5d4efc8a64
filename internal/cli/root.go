// Package cli is the commands of the kubectl plugin: each reads its flags, calls one of the packages
// below this one, and prints. Those take the contract's rules from binding and ledger, as the manager does.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/manage"
)

// The exit codes, besides 0.
const (
	exitFailed   = 1
	exitBadUsage = 2
	exitFindings = 3
)

var errFindings = errors.New("the audit has findings")

// usageError is a command line that cannot work on any cluster.
type usageError struct{ error }

func badUsage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// plugin is one run of a command.
type plugin struct {
	genericiooptions.IOStreams
	advise        manage.AdoptionAdvisor
	flags         *genericclioptions.ConfigFlags
	output        choice
	allNamespaces bool

	// started is set once cobra has accepted the command line.
	started   bool
	client    client.Client
	namespace string
}

// Run runs one command line, and returns the exit code. Through advise, adopt tells what a load balancer still needs.
func Run(ctx context.Context, version string, args []string, streams genericiooptions.IOStreams, advise manage.AdoptionAdvisor) int {
	log.SetLogger(logr.Discard())
	p := &plugin{IOStreams: streams, advise: advise, flags: genericclioptions.NewConfigFlags(true), output: choice{options: []string{"json", "yaml"}}}
	root := p.rootCommand()
	root.Version = version
	root.SetArgs(append([]string{}, args...))
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return exitFindings
	case !p.started || errors.As(err, &usageError{}):
		p.warn("error: %v\nSee '%s --help'.", err, command.CommandPath())
		return exitBadUsage
	case meta.IsNoMatchError(err):
		p.warn("error: this cluster lacks the address controller's CRDs: %v", err)
	default:
		p.warn("error: %v", err)
	}
	return exitFailed
}

func (p *plugin) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-ipaddr",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ipaddr"},
		Short:       "Manage IP address claims, addresses and classes",
		Long: `Manage IP address claims, addresses and classes.

Exit codes: 0 done, 1 failed or refused, 2 bad command line, 3 audit has findings.`,
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetIn(p.In)
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	p.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().VarP(&p.output, "output", "o", "Print the result as json or yaml.")
	completeFlag(root, "output", cobra.FixedCompletions(p.output.options, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(root, "namespace", p.complete(kinds.Namespace))
	completeFlag(root, "context", p.completeContexts)
	root.AddCommand(p.usageCommand(), p.explainCommand(), p.auditCommand(), p.addCommand(), p.adoptCommand(), p.migrateCommand(),
		p.keepCommand(), p.holdCommand(), p.unholdCommand(), p.recycleCommand(), p.assignCommand(), p.relinkCommand())
	return root
}

// action adapts a command's work to cobra.
func (p *plugin) action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		p.started = true
		if err := p.connect(); err != nil {
			return err
		}
		return work(command.Context(), args)
	}
}

// connect reads the kubeconfig, and sends no request yet.
func (p *plugin) connect() error {
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return err
	}
	if p.namespace, _, err = p.flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	config.QPS, config.WarningHandler = -1, rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return err
	}
	p.client, err = client.New(config, client.Options{Scheme: types, FieldOwner: "kubectl-ipaddr"})
	return err
}
