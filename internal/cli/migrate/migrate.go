// Package migrate takes over a MetalLB pool that is in use.
//
// The pool's selector takes the IP off every Service that lacks the driver's label, so it comes last. Each
// step looks at the cluster to see what is left to do, which is why a run can be interrupted and repeated.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli/editor"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/drivers/metallb"
	"sdn.cozystack.io/address-controller/internal/drivers/ranges"
)

const (
	// patience is how long to wait for a controller that makes no progress.
	patience = 30 * time.Second
	polling  = 200 * time.Millisecond
)

// Options name the pool and its class. With no Namespace, the pool is looked for in all.
type Options struct{ Pool, Namespace, Class string }

// migration is one run.
type migration struct {
	*editor.Editor
	progress func(format string, args ...any)
	pool     *metallb.AdminPool
	class    *v1alpha1.IPAddressClass
}

// Run migrates a pool, and calls progress with a line for each step.
func Run(ctx context.Context, e *editor.Editor, options Options, progress func(format string, args ...any)) error {
	pool, err := metallb.FindAdminPool(ctx, e.Client, options.Namespace, options.Pool, options.Class)
	if err != nil {
		return err
	}
	m := &migration{Editor: e, progress: progress, pool: pool}
	s, err := m.snapshot(ctx)
	if err != nil {
		return err
	}
	if err := m.chooseClass(s, options.Class); err != nil {
		return err
	}
	if err := m.takeSteps(ctx); err != nil {
		return errors.Join(err, m.describeStop())
	}
	if s, err = m.snapshot(ctx); err != nil {
		return err
	}
	m.noteWhatFollows(s)
	return nil
}

func (m *migration) takeSteps(ctx context.Context) error {
	steps := []struct {
		name string
		take func(context.Context) error
	}{
		{"stop the pool from assigning IPs by itself", func(ctx context.Context) error {
			return m.editPool(ctx, "set to autoAssign: false", m.pool.StopAutoAssign)
		}},
		{"set up the class", m.setUpClass},
		{"put the pool's Services under claims", m.claimServices},
		// From here on the admission policy gives the pool's IPs to no further Service, so the list that follows stays whole.
		{"label the pool, and look for Services that came meanwhile", m.labelPool},
		{"close the pool", m.closePool},
	}
	for i, step := range steps {
		m.progress("Step %d of %d: %s.", i+1, len(steps), step.name)
		if err := step.take(ctx); err != nil {
			if ctx.Err() != nil {
				return errors.New("interrupted")
			}
			return err
		}
	}
	return nil
}

func (m *migration) isDryRun() bool { return m.DryRun != editor.DryRunNone }

// snapshot lists the Services last, so that they are as fresh as can be. In a dry run it has the class that would be created.
func (m *migration) snapshot(ctx context.Context) (*snapshot.Snapshot, error) {
	s, err := snapshot.Take(ctx, m.Client, kinds.Node, kinds.Namespace, kinds.Class, kinds.Address, kinds.Claim, kinds.Service)
	if err == nil && m.isDryRun() && m.class != nil && s.Class(m.class.Name) == nil {
		s.Classes.Observe(m.class)
	}
	return s, err
}

// chooseClass takes the class that exists, or plans one.
func (m *migration) chooseClass(s *snapshot.Snapshot, name string) (err error) {
	if err := m.pool.CheckRivals(s.AllClasses); err != nil {
		return err
	}
	if s.Class(name) == nil {
		var note string
		m.class, note = m.pool.NewClass(s.AllServices)
		if note != "" {
			m.Note("%s", note)
		}
		return nil
	}
	if m.class, err = s.LiveClass(name); err != nil {
		return err
	}
	return m.pool.CheckClass(m.class)
}

func (m *migration) editPool(ctx context.Context, action string, change func(*unstructured.Unstructured)) error {
	// MetalLB writes the pool's status at every assignment.
	return editor.RetryOnConflict(func() error {
		if err := m.pool.Reload(ctx, m.Client); err != nil {
			return err
		}
		return editor.Patch(ctx, m.Editor, m.pool.Object, action, change)
	})
}

func (m *migration) setUpClass(ctx context.Context) error {
	if m.class.UID != "" {
		m.Unchanged(m.class)
	} else if err := m.Create(ctx, m.class); err != nil {
		return err
	}
	return m.awaitClass(ctx, func(verdict *metav1.Condition) bool {
		return verdict.Status == metav1.ConditionTrue || verdict.Reason == ranges.ReasonPoolNotClosed
	})
}

func (m *migration) labelPool(ctx context.Context) error {
	if err := m.editPool(ctx, "labelled", m.pool.Label); err != nil || m.isDryRun() {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, polling, patience, true, func(ctx context.Context) (bool, error) { return m.pool.IsGuarded(ctx, m.Client) })
	if wait.Interrupted(err) {
		return fmt.Errorf("the range driver has not told its admission policy of the pool within %s: read the driver's log", patience)
	}
	if err != nil {
		return err
	}
	return m.claimServices(ctx)
}

func (m *migration) closePool(ctx context.Context) error {
	if err := m.editPool(ctx, "closed to Services without a claim", m.pool.Gate); err != nil {
		return err
	}
	return m.awaitClass(ctx, func(verdict *metav1.Condition) bool { return verdict.Status == metav1.ConditionTrue })
}

// awaitClass waits for a good verdict of the driver. A bad one may be about to change, so it counts only once the time is up.
func (m *migration) awaitClass(ctx context.Context, isGood func(*metav1.Condition) bool) error {
	if m.isDryRun() {
		return nil
	}
	var verdict *metav1.Condition
	err := wait.PollUntilContextTimeout(ctx, polling, patience, true, func(ctx context.Context) (bool, error) {
		err := m.Client.Get(ctx, client.ObjectKeyFromObject(m.class), m.class)
		verdict = meta.FindStatusCondition(m.class.Status.Conditions, v1alpha1.ConditionAccepted)
		return verdict != nil && verdict.ObservedGeneration == m.class.Generation && isGood(verdict), err
	})
	switch {
	case !wait.Interrupted(err):
		return err
	case verdict == nil || verdict.ObservedGeneration != m.class.Generation:
		return fmt.Errorf("the range driver has not looked at class %s within %s: check that it is installed and runs", m.class.Name, patience)
	}
	return fmt.Errorf("the range driver does not accept class %s: %s", m.class.Name, verdict.Message)
}
