package linediff_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/linediff"
)

func numbered(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprint(i))
	}
	return lines
}

func TestShortTextsShowTheirSurroundings(t *testing.T) {
	after := numbered(20)
	after[0], after[19] = "first", "last"
	NewWithT(t).Expect(linediff.Marked(numbered(20), after)).To(HaveExactElements(
		"- 0", "+ first", "  1", "  2", "  3", "  ...", "  16", "  17", "  18", "- 19", "+ last"))
}

func TestLongTextsShowOnlyWhatDiffers(t *testing.T) {
	after := numbered(30000)
	after[7] = "8"
	NewWithT(t).Expect(linediff.Marked(numbered(30000), after)).To(HaveExactElements("- 7", "+ 8"))
}

func TestAnotherOrderIsADifference(t *testing.T) {
	removed, added := linediff.Differing([]string{"a", "b"}, []string{"b", "a"})
	NewWithT(t).Expect(append(removed, added...)).To(HaveExactElements("a", "b", "b", "a"))
}
