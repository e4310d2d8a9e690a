package screen

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/trellis-kit/trellis/pkg/migration"
)

const (
	clearLine   = "\r\x1b[K"
	liveEvery   = 100 * time.Millisecond
	loggedEvery = 5 * time.Second
)

// Progress shows the steps of a move: on a terminal in a line that it redraws, elsewhere in plain lines.
type Progress struct {
	Out io.Writer
	// Width is the terminal's, or zero if Out is not one.
	Width int

	shown   migration.Progress
	shownAt time.Time
	// open is set while the cursor stands at the end of a line that will be redrawn.
	open bool
}

// NewProgress finds out whether out is a terminal.
func NewProgress(out io.Writer) *Progress { return &Progress{Out: out, Width: widthOf(out)} }

func widthOf(out io.Writer) (width int) {
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		width, _, _ = term.GetSize(int(file.Fd())) // Zero for anything but a terminal.
	}
	return width
}

// Show always shows the start and the end of a step, and its first trouble. The rest it thins out.
func (p *Progress) Show(now migration.Progress) {
	interval, finished := loggedEvery, now.Done == now.Total
	if p.Width > 0 {
		interval = liveEvery
	}
	urgent := now.Step != p.shown.Step || finished || now.Trouble != "" && p.shown.Trouble == ""
	if now == p.shown || !urgent && time.Since(p.shownAt) < interval {
		return
	}
	if now.Step != p.shown.Step {
		p.End()
	}
	p.shown, p.shownAt = now, time.Now()
	line := fmt.Sprintf("%s: %d/%d", now.Step, now.Done, now.Total)
	if now.Trouble != "" {
		line += " (" + now.Trouble + ")"
	}
	if p.Width == 0 {
		fmt.Fprintln(p.Out, Plain(line))
		return
	}
	fmt.Fprint(p.Out, clearLine, Shorten(Plain(line), p.Width-1))
	p.open = true
}

// End leaves the cursor at the start of a line.
func (p *Progress) End() {
	if p.open {
		fmt.Fprintln(p.Out)
	}
	p.open = false
}
