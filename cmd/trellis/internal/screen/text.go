// Package screen prepares text for a terminal: it defuses what comes from a cluster or a file, and shows progress.
package screen

import (
	"strings"

	"github.com/trellis-kit/trellis/internal/redact"
)

// Plain returns the text as one line that a terminal only shows: white space becomes single spaces, and
// control and direction codes are spelled out.
func Plain(text string) string {
	return redact.Printable(strings.Join(strings.Fields(text), " "))
}

// Shorten cuts a text to at most so many characters.
func Shorten(text string, width int) string {
	const ellipsis = "..."
	if runes := []rune(text); len(runes) > width && width > len(ellipsis) {
		return string(runes[:width-len(ellipsis)]) + ellipsis
	}
	return text
}

// OneLine flattens joined errors and cobra's suggestions.
func OneLine(err error) string {
	var lines []string
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "; "), "?; ", "? ")
}
