package kube

import (
	"fmt"
	"hash/crc32"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	toolsevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sdn.cozystack.io/address-controller/internal/events"
)

// Recorder records the events of one controller.
type Recorder struct {
	Sink   toolsevents.EventRecorder
	Action string
	// SeparateNotes keeps apart events that differ only in their note, by adding a hash of the note to
	// the action. Without it, the sink counts a second such event as a repeat of the first.
	SeparateNotes bool

	// warnings has the warning in force for each object, by the object's key.
	warnings sync.Map
}

// warning is what makes two warnings the same.
type warning struct {
	object       types.UID
	reason, note string
}

// Record records an event, unless it is the zero value.
func (r *Recorder) Record(on client.Object, event events.Event) { r.RecordAbout(on, nil, event) }

// RecordAbout is Record for an event that concerns a second object, such as one of a claim's addresses.
func (r *Recorder) RecordAbout(on client.Object, related runtime.Object, event events.Event) {
	if event.Reason == "" {
		return
	}
	action, note := r.Action, events.Shorten(event.Note, events.MaxNote)
	if r.SeparateNotes {
		action = fmt.Sprintf("%s-%08x", action, crc32.ChecksumIEEE([]byte(note)))
	}
	r.Sink.Eventf(on, related, event.Type, event.Reason, action, "%s", note)
}

// WarnOnce records a warning unless it is in force already. An object has one warning in force, until ClearWarning.
func (r *Recorder) WarnOnce(on client.Object, event events.Event) {
	r.warnOnce(on, event, warning{on.GetUID(), event.Reason, event.Note})
}

// WarnOnceByReason is WarnOnce for a note that quotes an error, whose words can change between tries.
func (r *Recorder) WarnOnceByReason(on client.Object, event events.Event) {
	r.warnOnce(on, event, warning{object: on.GetUID(), reason: event.Reason})
}

func (r *Recorder) warnOnce(on client.Object, event events.Event, next warning) {
	previous, _ := r.warnings.Swap(client.ObjectKeyFromObject(on), next)
	if previous != next {
		r.Record(on, event)
	}
}

// HasWarned reports whether WarnOnce would record nothing.
func (r *Recorder) HasWarned(on client.Object, event events.Event) bool {
	current, _ := r.warnings.Load(client.ObjectKeyFromObject(on))
	return current == warning{on.GetUID(), event.Reason, event.Note}
}

// ClearWarning ends an object's warning, so that the next one is recorded.
func (r *Recorder) ClearWarning(key types.NamespacedName) { r.warnings.Delete(key) }
