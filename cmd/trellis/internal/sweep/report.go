package sweep

import (
	"fmt"
	"strings"

	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/internal/storyline"
)

const (
	maxLine   = 240
	maxThings = 5
)

// report is what the stories have shown so far.
type report struct {
	// findings has the stories that break each guarantee.
	findings map[guarantee][]string
	// told has the causes whose story has been printed.
	told map[string]bool
	// missed counts the faults that never struck, since their operation had fewer writes than its rehearsal.
	stories, struck, missed int
	moved                   bool
	// undisturbed are the operations whose rehearsal broke a guarantee, so that no fault was tried in them.
	undisturbed []string
}

func (s *sweep) print(format string, args ...any) { fmt.Fprintf(s.Out, format+"\n", args...) }

// note prints the first story of each cause. The finding may be nil.
func (s *sweep) note(story Story, l *life, f *finding) {
	r := &s.report
	r.stories++
	if l.struck {
		r.struck++
	} else if story.fault != "" {
		r.missed++
	}
	if f == nil {
		return
	}
	if r.findings == nil {
		r.findings, r.told = map[guarantee][]string{}, map[string]bool{}
	}
	r.findings[f.guarantee] = append(r.findings[f.guarantee], story.String())
	if r.told[f.cause] {
		return
	}
	r.told[f.cause] = true
	s.print("The guarantee %q is broken in the story %s.\n%s", f.guarantee, story, printable(f.cause))
	if things := f.things; len(things) > maxThings {
		s.print("%s\n    and %d more", indent(things[:maxThings]), len(things)-maxThings)
	} else if len(things) > 0 {
		s.print("%s", indent(things))
	}
	s.print("%s\n\nWhat happened:\n%s\n\nTo replay it:\n    %s\n", f.cure, indent(storyline.Condense(l.lines)), s.Again(story))
}

// printVerdict claims no more than the stories could show.
func (s *sweep) printVerdict(complete bool) {
	r := s.report
	s.print("Stories: %d. Faults that struck: %d.", r.stories, r.struck)
	if r.missed > 0 {
		s.print("Faults that did not, since their operation had fewer writes that time: %d.", r.missed)
	}
	for g := noLostRequest; g <= noHotLoop; g++ {
		verdict := "held"
		switch {
		case len(r.findings[g]) > 0:
			verdict = "BROKEN in " + strings.Join(r.findings[g], ", ")
		case g == nothingMovedIsDestroyed && !r.moved:
			verdict = "not tried, since nothing was moved"
		case !complete:
			verdict = "held until the sweep stopped"
		case len(r.undisturbed) > 0:
			verdict = "held, but no fault was tried in " + strings.Join(r.undisturbed, ", ")
		case s.Observe == "" && g >= noLeak && g <= trueStatus:
			verdict = "held, as far as the object shows; --observe would look outside"
		}
		s.print("%-27s %s", g, verdict)
	}
}

func printable(text string) string { return redact.Truncate(redact.Printable(text), 2*maxLine) }

func indent(items []string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "    " + redact.Truncate(redact.Printable(item), maxLine)
	}
	return strings.Join(lines, "\n")
}
