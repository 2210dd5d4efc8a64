// Package invariants checks every step of a cluster's history against the
// promises in docs/contributors/testing.md. It shares no rule and no cache with the manager:
// it watches etcd, and learns from the audit log which writes were the core's.
package invariants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sdn.cozystack.io/address-controller/test/controlplane"
	"sdn.cozystack.io/address-controller/test/harness"
)

const (
	prefix = "/registry/local.sdn.cozystack.io/"
	// marker is a key that the API server does not read.
	marker = prefix + "marker"
)

// History follows one control plane, which must have been started with Audit.
type History struct {
	// Changes counts the steps so far, and CoreWrites those that the core made. Neither counts the sentinels'.
	Changes, CoreWrites int
	// SecondBinds counts the times that the core bound a second address of a family.
	SecondBinds int
	// LateWrites excuses second binds, for tests that depose a leader.
	LateWrites bool

	etcd    *clientv3.Client
	changes clientv3.WatchChan
	audit   *auditLog
	state   *state
	trail   trail
}

// Follow starts to record. The cluster must not have any of our objects yet.
func Follow(cluster *controlplane.ControlPlane) (*History, error) {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{cluster.EtcdURL()}, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	// One watch gives one order across kinds, and outlives a restart of the API server.
	changes := etcd.Watch(context.Background(), prefix, clientv3.WithPrefix(), clientv3.WithRev(1))
	return &History{etcd: etcd, changes: changes, audit: newAuditLog(cluster.AuditLog()), state: newState()}, nil
}

// Close stops recording.
func (h *History) Close() error { return h.etcd.Close() }

// Violations checks the steps since the last call, and describes those that broke an invariant.
func (h *History) Violations(ctx context.Context) ([]string, error) {
	now, err := h.etcd.Put(ctx, marker, "")
	if err != nil {
		return nil, err
	}
	found, err := h.audit.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	for reached := int64(0); reached < now.Header.Revision; {
		batch, open := <-h.changes
		if !open || batch.Err() != nil {
			return nil, errors.Join(errors.New("the watch on etcd has ended"), batch.Err())
		}
		for _, event := range batch.Events {
			reached = event.Kv.ModRevision
			broken, err := h.apply(strings.TrimPrefix(string(event.Kv.Key), prefix), reached, event.Kv.Value)
			if err != nil {
				return nil, err
			}
			found = append(found, broken...)
		}
	}
	return found, nil
}

// Unsettled says what keeps the cluster, as of the last call to Violations, from having converged.
func (h *History) Unsettled(services []corev1.Service) []string {
	todo := h.state.unsettled(time.Now())
	for i := range services {
		if h.state.awaitsAutoClaim(&services[i]) {
			todo = append(todo, "Service "+services[i].Name+" waits for its auto-claim")
		}
	}
	return todo
}

// Trail describes the latest steps that Violations has checked.
func (h *History) Trail() string { return strings.Join(h.trail, "\n") }

// apply takes one change. The stored value is empty for a removal.
func (h *History) apply(path string, revision int64, stored []byte) ([]string, error) {
	resource, key, _ := strings.Cut(path, "/")
	s := &step{state: h.state, revision: revision, path: path}
	var err error
	switch resource {
	case "ipaddresses":
		err = take(h, s, h.state.addresses, key, stored, s.address)
	case "ipaddressclaims":
		err = take(h, s, h.state.claims, key, stored, s.claim)
	case "ipaddressclasses":
		err = take(h, s, h.state.classes, key, stored, s.class)
	}
	if s.secondBind != "" {
		h.SecondBinds++
		if !h.LateWrites {
			s.breaks(2, "%s", s.secondBind)
		}
	}
	if len(s.broken) > 0 {
		s.broken = append(s.broken, "after these steps:\n"+h.Trail())
	}
	return s.broken, err
}

func take[T any, P interface {
	*T
	metav1.Object
}](h *History, s *step, objects map[string]P, key string, stored []byte, check func(before, after P)) error {
	before, after := objects[key], P(nil)
	summary := "gone"
	delete(objects, key)
	if len(stored) > 0 {
		after = new(T)
		if err := json.Unmarshal(stored, after); err != nil {
			return fmt.Errorf("decoding %s: %w", s.path, err)
		}
		after.SetResourceVersion(strconv.FormatInt(s.revision, 10))
		objects[key], summary = after, summarize(after)
	}
	if before != nil {
		s.at, s.byCore = h.audit.take(s.path, before.GetResourceVersion(), after == nil)
	}
	if !strings.HasSuffix(s.path, "/"+harness.Sentinel) {
		h.trail.add(s, summary)
		h.Changes++
		if s.byCore {
			h.CoreWrites++
		}
	}
	if s.byCore && after == nil {
		s.checkOthersKept(before, &metav1.ObjectMeta{}, nil, nil)
	}
	check(before, after)
	return nil
}
