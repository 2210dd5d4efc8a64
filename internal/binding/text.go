package binding

import (
	"fmt"
	"strconv"
	"strings"

	"sdn.cozystack.io/address-controller/internal/events"
)

const (
	// maxNamed caps lists in messages (SAFE-10).
	maxNamed = 5
	// maxQuoted caps free text that a message repeats (SAFE-10).
	maxQuoted = 100
)

// quote makes a user's text safe to repeat in a message.
func quote(text string) string {
	return strconv.Quote(events.Shorten(text, maxQuoted))
}

func nameSome(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
}
