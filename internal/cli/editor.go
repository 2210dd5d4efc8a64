package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// change is one thing that a command did, or found done.
type change struct {
	Object string `json:"object"`
	Action string `json:"action"`
}

const unchanged = "unchanged"

// editor is a run of a command that changes things. It is safe for concurrent use.
type editor struct {
	*plugin
	dryRun choice

	mu     sync.Mutex
	result struct {
		DryRun  bool     `json:"dryRun"`
		Changes []change `json:"changes"`
		Notes   []string `json:"notes,omitempty"`
		Error   string   `json:"error,omitempty"`
	}
}

// editing gives a command --dry-run, and a report of its changes, even if it fails halfway.
func (p *plugin) editing(command *cobra.Command, work func(ctx context.Context, e *editor, args []string) error) *cobra.Command {
	e := &editor{plugin: p, dryRun: choice{value: "none", options: []string{"none", "client", "server"}}}
	command.Flags().VarPF(&e.dryRun, "dry-run", "", "Change nothing. With server, the API server checks each write.").NoOptDefVal = "client"
	command.RunE = p.action(func(ctx context.Context, args []string) error {
		e.result.DryRun, e.result.Changes = e.dryRun.value != "none", []change{}
		if e.result.DryRun {
			p.client = client.NewDryRunClient(p.client)
		}
		err := work(ctx, e, args)
		if err != nil {
			e.result.Error = err.Error()
		}
		return errors.Join(err, p.print(&e.result, func() {}))
	})
	return command
}

// persistently decides again from the start when somebody else writes first.
func persistently(decide func() error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 1}, decide)
}

// onNamed is the work of a command whose last argument names an object of that kind. It is done persistently.
func onNamed(k *kind, work func(context.Context, *editor, client.ObjectKey, []string) error) func(context.Context, *editor, []string) error {
	return func(ctx context.Context, e *editor, args []string) error {
		key, err := e.key(k, args[len(args)-1])
		if err != nil {
			return err
		}
		return persistently(func() error { return work(ctx, e, key, args[:len(args)-1]) })
	}
}

func (e *editor) report(object client.Object, action string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.result.Changes = append(e.result.Changes, change{nameOf(object), action})
	switch {
	case e.output.value != "":
	case e.result.DryRun && action != unchanged:
		e.say("%s %s (dry run)", nameOf(object), action)
	default:
		e.say("%s %s", nameOf(object), action)
	}
}

// note tells the user something that is no change.
func (e *editor) note(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.result.Notes = append(e.result.Notes, fmt.Sprintf(format, args...))
	e.warn("Note: "+format, args...)
}

func (e *editor) create(ctx context.Context, object client.Object) error {
	if e.dryRun.value == "client" {
		object.SetUID(uuid.NewUUID()) // Later steps refer to it.
	} else if err := e.client.Create(ctx, object); err != nil {
		return fmt.Errorf("creating %s: %w", nameOf(object), err)
	}
	e.report(object, "created")
	return nil
}

// edit saves a change to a copy of the object, under the resourceVersion that the decision rests on.
func edit[P client.Object](ctx context.Context, e *editor, object P, action string, change func(P)) error {
	changed := object.DeepCopyObject().(P)
	change(changed)
	switch {
	case equality.Semantic.DeepEqual(object, changed):
		action = unchanged
	case e.dryRun.value == "client" || e.result.DryRun && object.GetResourceVersion() == "": // It was created in this dry run.
	default:
		if err := e.client.Patch(ctx, changed, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("changing %s: %w", nameOf(object), err)
		}
	}
	e.report(object, action)
	return nil
}
