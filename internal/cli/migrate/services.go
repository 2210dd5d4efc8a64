package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/cli/kinds"
	"sdn.cozystack.io/address-controller/internal/cli/manage"
	"sdn.cozystack.io/address-controller/internal/cli/snapshot"
	"sdn.cozystack.io/address-controller/internal/kube"
)

// rounds is what claimServices remembers from one list to the next. It goes by the UIDs of Services.
type rounds struct {
	*migration
	// refused has the API server's refusal for the first Service of a group, which is not tried again.
	refused map[types.UID]error
	// A Service counts as progress once when it is linked, and once when it is done, however often something undoes that.
	linked, done sets.Set[types.UID]
	lastProgress time.Time
	lastReport   string
}

// claimServices returns nil only straight after a live list in which every Service of the pool has its claim and the driver's label.
func (m *migration) claimServices(ctx context.Context) error {
	r := &rounds{migration: m, refused: map[types.UID]error{}, linked: sets.New[types.UID](), done: sets.New[types.UID](), lastProgress: time.Now()}
	return wait.PollUntilContextCancel(ctx, polling, true, r.next)
}

func (r *rounds) next(ctx context.Context) (finished bool, err error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return false, err
	}
	found := r.survey(s)
	if report := fmt.Sprintf("%d of %d Services are under a claim.", len(found.done), found.total); report != r.lastReport && !r.isDryRun() {
		r.lastReport = report
		r.progress("%s", report)
	}
	for _, service := range found.done {
		r.count(r.done, service.UID)
	}
	switch {
	case len(found.toLink) == 0 && (len(found.unlabelled) == 0 || r.isDryRun()):
		return true, refuse(found.refusals)
	case time.Since(r.lastProgress) > patience:
		return false, refuse(append(found.refusals, found.stuck()...))
	}
	if err := r.link(ctx, found.toLink); err != nil || !r.isDryRun() {
		return false, err
	}
	return true, refuse(slices.AppendSeq(found.refusals, maps.Values(r.refused)))
}

func (r *rounds) count(seen sets.Set[types.UID], uid types.UID) {
	if !seen.Has(uid) {
		seen.Insert(uid)
		r.lastProgress = time.Now()
	}
}

// link starts all adoptions before it waits for any. One that meets another's write is left to the next round.
func (r *rounds) link(ctx context.Context, adoptions []*manage.Adoption) error {
	var started []*manage.Adoption
	for _, adoption := range adoptions {
		for _, address := range adoption.Addresses {
			// The IP came from the class's ranges, and should leave the class with them.
			if address.UID == "" {
				address.Annotations = map[string]string{v1alpha1.CarvedAnnotation: r.class.Name}
			}
		}
		first := adoption.Services[0]
		r.progress("Claim %s is to keep %v for %s.", adoption.Claim.Name, snapshot.IngressIPs(adoption.Services...), group(adoption.Services))
		switch err := adoption.Link(ctx, r.Editor); {
		case err == nil:
			started = append(started, adoption)
		case kube.IsRefused(err):
			r.refused[first.UID] = fmt.Errorf("%s: %w", kinds.NameOf(first), err)
		case !kube.IsStale(err):
			return err
		}
	}
	for _, adoption := range started {
		if err := adoption.Finish(ctx, r.Editor); err != nil && !kube.IsStale(err) {
			return err
		}
		r.count(r.linked, adoption.Services[0].UID)
	}
	return nil
}

func refuse(refusals []error) error {
	if len(refusals) == 0 {
		return nil
	}
	return fmt.Errorf("some Services cannot be put under a claim:\n%w", errors.Join(refusals...))
}
