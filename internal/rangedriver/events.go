package rangedriver

import (
	"fmt"
	"hash/crc32"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxNote is the most that the API server takes.
const maxNote = 1024

// notice is a reason with its message. The zero value is none.
type notice struct{ reason, message string }

func noticeOf(reason, format string, args ...any) notice {
	message := fmt.Sprintf(format, args...)
	if len(message) > maxNote {
		message = strings.ToValidUTF8(message[:maxNote-len("...")], "") + "..."
	}
	return notice{reason, message}
}

// herald records the events of one reconciler.
type herald struct {
	sink   events.EventRecorder
	action string
	// standing has the last Warning of each object, as a standingWarning by its key.
	standing sync.Map
}

type standingWarning struct {
	uid types.UID
	notice
}

// say records an event. The sink merges those that differ only in their note, so the action gets a hash of that.
func (h *herald) say(on client.Object, related runtime.Object, kind string, n notice) {
	h.sink.Eventf(on, related, kind, n.reason, fmt.Sprintf("%s-%08x", h.action, crc32.ChecksumIEEE([]byte(n.message))), "%s", n.message)
}

// warn records a Warning unless it is in force already. The zero notice ends the one in force, and needs no object.
func (h *herald) warn(key types.NamespacedName, on client.Object, n notice) {
	if n.reason == "" {
		h.standing.Delete(key)
		return
	}
	if before, _ := h.standing.Swap(key, standingWarning{on.GetUID(), n}); before != (standingWarning{on.GetUID(), n}) {
		h.say(on, nil, corev1.EventTypeWarning, n)
	}
}
