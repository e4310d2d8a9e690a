package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-kit/trellis/internal/linediff"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	// shortText is the size up to which a summary shows unchanged lines too.
	shortText = 300
	// leastRoom is what a change gets in a summary, even if later ones must then be left out.
	leastRoom = 200
	// The most that the log keeps of a value. An old one may be the last copy.
	maxOldLogged, maxNewLogged = 128 << 10, 4 << 10
)

// OnlyCreates reports whether nothing that was there before is touched.
func OnlyCreates(changes []actuator.Change) bool {
	return !slices.ContainsFunc(changes, func(c actuator.Change) bool { return c.Action != actuator.ChangeCreate })
}

// ForLog returns the changes with values of bounded size.
func ForLog(changes []actuator.Change) []actuator.Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].Before, changes[i].After = redact.Truncate(c.Before, maxOldLogged), redact.Truncate(c.After, maxNewLogged)
	}
	return changes
}

// Summary returns one line of at most so many bytes. What was lost comes first: old values before new ones, and
// creations last.
func Summary(changes []actuator.Change, limit int) string {
	const more = " (the log has all)"
	var first, last []string
	room, cut := max(leastRoom, (limit-len(more))/len(changes)-len(". ")), false
	for _, c := range changes {
		line := redact.Printable(sentence(c))
		if cut = cut || len(line) > room; c.Action == actuator.ChangeCreate {
			last = append(last, redact.Truncate(line, room))
		} else {
			first = append(first, redact.Truncate(line, room))
		}
	}
	summary := strings.Join(append(first, last...), ". ")
	if cut || len(summary) > limit {
		return redact.Truncate(summary, limit-len(more)) + more
	}
	return summary
}

func sentence(c actuator.Change) string {
	before, after := lines(c.Before), lines(c.After)
	if len(c.Before)+len(c.After) > shortText {
		before, after = linediff.Differing(before, after)
	}
	text := fmt.Sprintf("%s %s", c.Action, c.Target)
	if len(before) > 0 {
		text += ", was [" + strings.Join(before, "; ") + "]"
	}
	if len(after) > 0 && c.Before != c.After {
		text += ", now [" + strings.Join(after, "; ") + "]"
	}
	return text
}

func lines(text string) (trimmed []string) {
	for line := range strings.Lines(text) {
		trimmed = append(trimmed, strings.TrimSpace(line))
	}
	return trimmed
}
