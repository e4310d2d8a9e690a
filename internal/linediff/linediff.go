// Package linediff compares two texts by their lines, in time that does not explode with their length.
package linediff

import (
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

const (
	// around is how many unchanged lines are shown beside a changed one.
	around = 3
	// maxMatched bounds the lines that go to the matcher, whose cost can grow with their square and more.
	maxMatched = 2000
)

// Lines splits a text, and drops the line ends.
func Lines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// Differing returns the lines that only one side has, or has more often. If only the order differs, that is all of them.
func Differing(before, after []string) (removed, added []string) {
	removed, added = without(before, after), without(after, before)
	if len(removed)+len(added) == 0 && !slices.Equal(before, after) {
		return before, after
	}
	return removed, added
}

func without(lines, others []string) (rest []string) {
	spare := map[string]int{}
	for _, line := range others {
		spare[line]++
	}
	for _, line := range lines {
		if spare[line]--; spare[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

// Marked returns the changed lines after "- " and "+ ". Unless the texts are long, some unchanged ones surround them.
func Marked(before, after []string) (lines []string) {
	add := func(mark string, some ...string) {
		for _, line := range some {
			lines = append(lines, mark+line)
		}
	}
	if len(before)+len(after) > maxMatched {
		removed, added := Differing(before, after)
		add("- ", removed...)
		add("+ ", added...)
		return lines
	}
	for i, hunk := range difflib.NewMatcher(before, after).GetGroupedOpCodes(around) {
		if i > 0 {
			add("  ", "...")
		}
		for _, op := range hunk {
			if op.Tag == 'e' {
				add("  ", before[op.I1:op.I2]...)
			} else {
				add("- ", before[op.I1:op.I2]...)
				add("+ ", after[op.J1:op.J2]...)
			}
		}
	}
	return lines
}
