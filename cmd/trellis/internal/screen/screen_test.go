package screen_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/migration"
)

func TestScreen(t *testing.T) { specs.Run(t, "Screen") }

var _ = DescribeTable("Plain",
	func(text, want string) { Expect(screen.Plain(text)).To(Equal(want)) },
	Entry("keeps letters of any script", `Größe "大" \ 😀`, `Größe "大" \ 😀`),
	Entry("joins lines", "one\r\n\ttwo\u2028three", "one two three"),
	Entry("spells out escape sequences", "\x1b]0;title\a\b\x7f", `\x1b]0;title\a\b\x7f`),
	Entry("spells out 8-bit controls", "\u009b2J", `\u009b2J`),
	Entry("spells out a change of direction", "a\u202eb", `a\u202eb`),
	Entry("replaces bytes that are not UTF-8", "\x9b", "\ufffd"),
)

var _ = Describe("Progress", func() {
	show := func(width int) string {
		var out strings.Builder
		p := &screen.Progress{Out: &out, Width: width}
		p.Show(migration.Progress{Step: "Migrate", Total: 2})
		p.Show(migration.Progress{Step: "Migrate", Total: 2, Done: 1, Trouble: "widget/gear: \x1b[2J has failed"})
		p.Show(migration.Progress{Step: "Migrate", Total: 2, Done: 2})
		p.Show(migration.Progress{Step: "Migrate", Total: 2, Done: 2})
		p.Show(migration.Progress{Step: "Restore", Total: 2})
		p.End()
		return out.String()
	}

	It("writes plain lines to what is no terminal", func() {
		Expect(screen.NewProgress(&strings.Builder{}).Width).To(BeZero())
		Expect(show(0)).To(Equal("Migrate: 0/2\nMigrate: 1/2 (widget/gear: \\x1b[2J has failed)\nMigrate: 2/2\nRestore: 0/2\n"))
	})

	It("redraws one line for each step on a terminal, within its width", func() {
		Expect(strings.Split(show(30), "\r\x1b[K")).To(Equal([]string{
			"", "Migrate: 0/2", "Migrate: 1/2 (widget/gear:...", "Migrate: 2/2\n", "Restore: 0/2\n",
		}))
	})
})

var _ = Describe("A tally", func() {
	show := func(width int) string {
		var out strings.Builder
		t := &screen.Tally{Out: &out, Width: width}
		t.Begin("Finished", 3)
		for _, namespace := range []string{"a", "b", "c"} {
			t.Show(namespace, migration.Progress{Step: "Migrate", Total: 2})
		}
		for range 2 {
			t.Show("b", migration.Progress{Step: "Restore", Total: 2, Trouble: "widget/gear: \x1b[2J"})
		}
		t.Finish("a", "done", false)
		t.Finish("b", "failed", true)
		t.Finish("c", "done", false)
		t.End()
		return out.String()
	}
	const lines = "b: Restore: widget/gear: \\x1b[2J\n[1/3] a: done\n[2/3] b: failed\n[3/3] c: done\nFinished 3/3 namespaces, 1 failed\n"

	It("logs each namespace's end and first trouble, and not its steps", func() { Expect(show(0)).To(Equal(lines)) })

	It("leaves the same lines on a terminal, above one that it redraws within the width", func() {
		var kept, redrawn []string
		for part := range strings.SplitSeq(show(50), "\r\x1b[K") {
			if strings.HasSuffix(part, "\n") {
				kept = append(kept, part)
			} else {
				redrawn = append(redrawn, part)
			}
		}
		Expect(strings.Join(kept, "")).To(Equal(lines))
		Expect(redrawn).To(And(ContainElement("Finished 1/3 namespaces; 2 under way: b (Resto..."), HaveEach(MatchRegexp(`^.{0,49}$`))))
	})
})
