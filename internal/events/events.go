// Package events describes a Kubernetes event as a plain value, so that a pure function can return one.
package events

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// MaxNote is the longest note, in bytes, that the API server takes.
const MaxNote = 1024

// Event is something to record on an object. The zero value is no event.
type Event struct {
	Type, Reason, Note string
}

// Warning builds an event of type Warning.
func Warning(reason, note string) Event {
	return Event{Type: corev1.EventTypeWarning, Reason: reason, Note: note}
}

// Normal builds an event of type Normal.
func Normal(reason, note string) Event {
	return Event{Type: corev1.EventTypeNormal, Reason: reason, Note: note}
}

// Shorten cuts text to at most limit bytes, and marks the cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
}
