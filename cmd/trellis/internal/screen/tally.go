package screen

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// Tally shows the progress of many namespaces: a line for each that ends or meets trouble, and one for all that
// are under way. A terminal has that one redrawn at the bottom, and a log gets it every few seconds.
type Tally struct {
	Out io.Writer
	// Width is the terminal's, or zero if Out is not one.
	Width int

	mu                   sync.Mutex
	title                string
	ended, failed, total int
	// steps are those of the namespaces under way.
	steps    map[string]migration.Progress
	troubled map[string]bool
	shownAt  time.Time
}

// NewTally finds out whether out is a terminal.
func NewTally(out io.Writer) *Tally { return &Tally{Out: out, Width: widthOf(out)} }

// Begin starts a count of so many namespaces.
func (t *Tally) Begin(title string, total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.title, t.ended, t.failed, t.total, t.shownAt = title, 0, 0, total, time.Now()
	t.steps, t.troubled = map[string]migration.Progress{}, map[string]bool{}
}

// Show notes where a namespace stands, and prints its first trouble.
func (t *Tally) Show(namespace string, now migration.Progress) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steps[namespace] = now
	if now.Trouble != "" && !t.troubled[namespace] {
		t.troubled[namespace] = true
		t.print(fmt.Sprintf("%s: %s: %s", namespace, now.Step, now.Trouble))
	}
	t.refresh()
}

// Finish counts a namespace, and prints its outcome if there is one.
func (t *Tally) Finish(namespace, outcome string, failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.steps, namespace)
	if t.ended++; failed {
		t.failed++
	}
	if outcome != "" {
		t.print(fmt.Sprintf("[%d/%d] %s: %s", t.ended, t.total, namespace, outcome))
	}
	t.refresh()
}

// End prints the count, if there was anything to count.
func (t *Tally) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.total > 0 {
		t.print(t.status())
	}
}

func (t *Tally) print(line string) {
	if t.Width > 0 {
		fmt.Fprint(t.Out, clearLine)
		t.shownAt = time.Time{}
	}
	fmt.Fprintln(t.Out, Plain(line))
}

func (t *Tally) refresh() {
	switch since := time.Since(t.shownAt); {
	case t.Width > 0 && since >= liveEvery:
		fmt.Fprint(t.Out, clearLine, Shorten(Plain(t.status()), t.Width-1))
	case t.Width == 0 && since >= loggedEvery:
		t.print(t.status())
	default:
		return
	}
	t.shownAt = time.Now()
}

// status names the first namespaces by name, which have been under way the longest if they were begun in order.
func (t *Tally) status() string {
	const named = 2
	line := fmt.Sprintf("%s %d/%d namespaces", t.title, t.ended, t.total)
	if t.failed > 0 {
		line += fmt.Sprintf(", %d failed", t.failed)
	}
	if len(t.steps) == 0 {
		return line
	}
	var first []string
	for _, namespace := range slices.Sorted(maps.Keys(t.steps))[:min(named, len(t.steps))] {
		step := t.steps[namespace]
		first = append(first, fmt.Sprintf("%s (%s: %d/%d)", namespace, step.Step, step.Done, step.Total))
	}
	if len(t.steps) > named {
		first = append(first, "...")
	}
	return fmt.Sprintf("%s; %d under way: %s", line, len(t.steps), strings.Join(first, ", "))
}
