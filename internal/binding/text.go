// Package binding holds the rules of docs/contract.md as pure functions. It
// has no client and reads no clock, and it never changes the objects in facts.
package binding

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maxNamed caps lists in messages.
	maxNamed = 5
	// maxQuoted caps free text that a message repeats.
	maxQuoted = 100
)

// Event is what to record once the transition that it describes is saved. The
// zero value is no event.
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

// quote makes a user's text safe to repeat in a message.
func quote(text string) string {
	return strconv.Quote(Shorten(text, maxQuoted))
}

func nameSome(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
}
