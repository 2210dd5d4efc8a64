package controller

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
	"sdn.cozystack.io/address-controller/internal/binding"
	"sdn.cozystack.io/address-controller/internal/ledger"
)

// maxNote is the most that the API server takes.
const maxNote = 1024

// recorder records the events of one reconciler.
type recorder struct {
	sink   events.EventRecorder
	action string

	mu sync.Mutex
	// standing are the warnings in force that no status field remembers.
	standing map[ledger.Key]string
}

func newRecorder(sink events.EventRecorder, action string) *recorder {
	return &recorder{sink: sink, action: action, standing: map[ledger.Key]string{}}
}

// record does nothing for the zero event. The sink merges events that differ
// only in their note, so an event about one of several addresses must name it.
func (r *recorder) record(on client.Object, event binding.Event, about *v1alpha1.IPAddress) {
	if event.Reason == "" {
		return
	}
	var related runtime.Object
	if about != nil {
		related = about
	}
	r.sink.Eventf(on, related, event.Type, event.Reason, r.action, "%s", binding.Shorten(event.Note, maxNote))
}

// warnOnce records a warning unless it is in force already.
func (r *recorder) warnOnce(on client.Object, event binding.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key, next := ledger.KeyOf(on), fingerprint(on, event); r.standing[key] != next {
		r.standing[key] = next
		r.record(on, event, nil)
	}
}

// warned reports whether a warning is in force.
func (r *recorder) warned(on client.Object, event binding.Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.standing[ledger.KeyOf(on)] == fingerprint(on, event)
}

// clear ends an object's warning, so that the next one is recorded.
func (r *recorder) clear(key ledger.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.standing, key)
}

func fingerprint(on client.Object, event binding.Event) string {
	// These quote the API server, whose words can change between tries.
	if event.Reason == v1alpha1.ReasonBindFailed || event.Reason == v1alpha1.ReasonAutoClaimRefused {
		event.Note = ""
	}
	return string(on.GetUID()) + event.Reason + event.Note
}
