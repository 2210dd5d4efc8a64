package fault

import (
	"context"
	"net/http"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "sdn.cozystack.io/address-controller/test/harness"
	"sdn.cozystack.io/address-controller/test/wiretap"
)

// replica is a manager in this process, and the faults that it is under.
type replica struct {
	*Manager
	held    sets.Set[string]
	expired sets.Set[string]
	rules   []*wiretap.Rule
	// late are writes that were answered with an error, and are still on their way.
	late chan wiretap.Exchange
	// serving is set once it has been seen to work.
	serving bool
}

// replicas is a leader and a standby.
type replicas struct{ leader, standby *replica }

func startReplica() *replica {
	r := &replica{Manager: k.NewManager(), held: sets.New[string](), expired: sets.New[string](), late: make(chan wiretap.Exchange, 1000)}
	r.Elect = true
	r.Start()
	// It asks for the lease once its caches are synced.
	k.Eventually(r.Requests).WithArguments(wiretap.Is("get leases")).ShouldNot(BeEmpty())
	return r
}

func (r *replicas) start() {
	r.leader = startReplica()
	k.Eventually(k.Leader).ShouldNot(BeEmpty())
	r.standby = startReplica()
}

func (r *replicas) stop() {
	for _, one := range []*replica{r.standby, r.leader} {
		if one != nil {
			one.Stop()
		}
	}
	k.Must(client.IgnoreNotFound(k.Client.Delete(context.Background(), Lease())))
}

// failOver crashes the leader. Its late writes are applied first: one that is applied under
// the successor is the window that docs/contributors/testing.md describes.
func (r *replicas) failOver() {
	deposed, holder := r.leader, k.Leader()
	paused := r.standby.Tap.Always(wiretap.Is("get leases"), wiretap.Fail).MayNotFire()
	deposed.Crash()
	deposed.deliverLate()
	paused.End()
	k.Eventually(k.Leader).ShouldNot(BeElementOf("", holder))
	r.leader, r.standby = r.standby, nil
	r.standby = startReplica()
}

func (r *replica) deliverLate() {
	for len(r.late) > 0 {
		k.Must((<-r.late).Deliver())
	}
}

func (r *replica) delay(e wiretap.Exchange) (*http.Response, error) {
	r.late <- e
	return wiretap.Fail(e)
}

// heal ends every fault.
func (r *replica) heal() {
	for _, rule := range r.rules {
		rule.End()
	}
	for resource := range r.held {
		r.Tap.Release(resource)
	}
	r.held.Clear()
	r.deliverLate()
}

func (w *world) replica() *replica {
	return []*replica{w.replicas.leader, w.replicas.standby}[pick(w, "standby", 0, 0, 1)]
}

// faults come at random, so any of them may find nothing to act on.
var faults = party{
	"break requests": func(w *world) {
		leader := w.replicas.leader
		request := pick(w, "request", "patch ipaddresses", "update ipaddresses/status", "delete ipaddresses", "get ipaddresses",
			"patch ipaddressclaims", "update ipaddressclaims/status", "create ipaddressclaims", "get ipaddressclaims", "patch services")
		action := map[string]wiretap.Action{"fail": wiretap.Fail, "lose": wiretap.LoseReply, "forbid": wiretap.Forbid, "delay": leader.delay}[pick(
			w, "how", "fail", "lose", "forbid", "delay")]
		for range pick(w, "times", 1, 2, 4) {
			rule := leader.Tap.Once(func(r wiretap.Request) bool { return r.String() == request && r.Name != Sentinel }, action)
			leader.rules = append(leader.rules, rule.MayNotFire())
		}
		w.effective++
	},
	"deliver late writes": func(w *world) {
		if len(w.replicas.leader.late) > 0 {
			w.effective++
		}
		w.replicas.leader.deliverLate()
	},
	"hold or release a watch": func(w *world) {
		r, resource := w.replica(), pick(w, "resource", watched...)
		if r.held.Has(resource) {
			r.Tap.Release(resource)
			r.held.Delete(resource)
		} else {
			r.Tap.Hold(resource).MayNotFire()
			r.held.Insert(resource)
		}
		w.effective++
	},
	"expire a watch": func(w *world) {
		// Once each, since the informer's backoff doubles up to half a minute.
		if r, resource := w.replica(), pick(w, "resource", watched...); r.held.Has(resource) && !r.expired.Has(resource) {
			r.Tap.Expire(resource).MayNotFire()
			r.held.Delete(resource)
			r.expired.Insert(resource)
			w.effective++
		}
	},
	"maybe fail over": func(w *world) {
		if pick(w, "really", false, false, true) {
			w.replicas.failOver()
			w.effective++
		}
	},
}

// pause lets the manager get on, so that histories reach states that take it several steps.
func pause(w *world) {
	// A new leader does nothing while any of its watches is held.
	if leader := w.replicas.leader; leader.serving || leader.held.Len() == 0 {
		k.Ping(sets.List(leader.held)...)
		leader.serving = true
	}
}
