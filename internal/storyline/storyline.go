// Package storyline cuts the story of a failure down to what a reader needs. A line that begins with ! is a fault, and
// one that has " the object: " in it is a routine write.
package storyline

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxStory is how many lines are shown of a long story.
	maxStory = 18
	// maxRound is the most lines that a retry or a poll can have and still be folded.
	maxRound = 8
)

// Condense folds retries and polls. Of a story that is still too long it keeps the fault and the end.
func Condense(lines []string) []string {
	folded := fold(lines)
	if len(folded) > maxStory {
		folded = fold(withoutRoutine(lines))
	}
	return shorten(folded)
}

// fold writes lines that follow one another three times or more only once.
func fold(lines []string) (folded []string) {
	for len(lines) > 0 {
		length, times := 1, 1
		for round := 1; round <= maxRound && times < 3; round++ {
			length, times = round, repeats(lines, round)
		}
		if times < 3 {
			folded, lines = append(folded, lines[0]), lines[1:]
			continue
		}
		folded = append(append(folded, lines[:length]...), fmt.Sprintf("  ... the last %d line(s) %d more times", length, times-1))
		lines = lines[length*times:]
	}
	return folded
}

func repeats(lines []string, length int) (times int) {
	for rest := lines; len(rest) >= length && slices.Equal(lines[:length], rest[:length]); rest = rest[length:] {
		times++
	}
	return times
}

// withoutRoutine drops the framework's writes to the object, but for those that a fault follows.
func withoutRoutine(lines []string) (kept []string) {
	for i, line := range lines {
		if !strings.Contains(line, " the object: ") || isFault(line) || i+1 < len(lines) && isFault(lines[i+1]) {
			kept = append(kept, line)
		}
	}
	return kept
}

func isFault(line string) bool { return strings.HasPrefix(line, "!") }

// shorten keeps the end, and what lies around the first fault or else the beginning.
func shorten(lines []string) []string {
	if len(lines) <= maxStory {
		return lines
	}
	const before, head, tail = 4, 10, maxStory - 12
	from := min(max(slices.IndexFunc(lines, isFault)-before, 0), len(lines)-head-tail)
	return slices.Concat(elided(from), lines[from:from+head], elided(len(lines)-tail-from-head), lines[len(lines)-tail:])
}

func elided(count int) []string {
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("... %d more lines", count)}
}
