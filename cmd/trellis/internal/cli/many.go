package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/batch"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/phrase"
)

// many is one run of migrate or restore for several namespaces. Its exported fields are the summary of -o json.
type many struct {
	From       string       `json:"from,omitempty"`
	To         string       `json:"to"`
	DryRun     bool         `json:"dryRun"`
	Namespaces []*batch.Job `json:"namespaces"`
	// Elsewhere are the namespaces that were passed over.
	Elsewhere   []string     `json:"elsewhere,omitempty"`
	Credentials []credential `json:"credentials,omitempty"`
	Error       string       `json:"error,omitempty"`

	*transfer
	cmd *cobra.Command
	// verb is "Moved" or "Restored", and route says between what.
	verb, route string
	advice      string
}

func (t *transfer) asJSON() bool { return t.format == "json" }

// tell prints a line of the result, unless that is to be JSON.
func (t *transfer) tell(cmd *cobra.Command, format string, args ...any) {
	if t.asJSON() {
		warn(cmd, format, args...)
	} else {
		say(cmd, format, args...)
	}
}

// conclude prints the JSON summary, however far the run has come.
func (m *many) conclude(err error) error {
	if !m.asJSON() {
		return err
	}
	if m.DryRun = m.dryRun; err != nil {
		m.Error = screen.OneLine(err)
	}
	if m.Namespaces == nil {
		m.Namespaces = []*batch.Job{}
	}
	encoder := json.NewEncoder(m.cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return errors.Join(err, encoder.Encode(m))
}

// carryOut checks all namespaces, and then runs them. It reports whether it has come that far.
func (m *many) carryOut(ctx context.Context) (ran bool, err error) {
	b := &batch.Batch{Jobs: m.Namespaces, Concurrency: m.concurrency, Options: m.opts, Tally: screen.NewTally(m.cmd.ErrOrStderr())}
	b.Check(ctx)
	m.printNotes()
	refused := b.With(batch.Refused)
	for _, job := range refused {
		warn(m.cmd, "%s: refused: %s", job.Namespace, job.Error)
	}
	switch {
	case ctx.Err() != nil:
		return false, fmt.Errorf("nothing was changed: %w", context.Cause(ctx))
	case len(refused) > 0 && !m.skipRefused:
		return false, fmt.Errorf("nothing was changed: the checks refuse %s; mend what is said above, or leave those out with --skip-refused", m.share(refused))
	case m.dryRun:
		m.printPlans(b)
		return false, m.shortfall(b, nil)
	}
	b.Run(ctx)
	m.printSummary(b)
	return true, m.shortfall(b, context.Cause(ctx))
}

// printNotes says once what holds for several namespaces.
func (m *many) printNotes() {
	var notes []string
	holders := map[string][]string{}
	for _, job := range m.Namespaces {
		for _, note := range job.Notes {
			if holders[note] == nil {
				notes = append(notes, note)
			}
			holders[note] = append(holders[note], job.Namespace)
		}
	}
	for _, note := range notes {
		m.tell(m.cmd, "Note for %s: %s", firstFew(holders[note]), note)
	}
}

func (m *many) printPlans(b *batch.Batch) {
	due := b.With(batch.Pending)
	m.tell(m.cmd, "Plan for %s, %s, %d at once:", phrase.Count(len(due), "namespace"), m.route, m.concurrency)
	for _, job := range due {
		m.tell(m.cmd, "%s: %s", job.Namespace, phrase.Count(job.Objects, "object"))
	}
	m.printList("Already in "+m.To, b.With(batch.Unchanged))
	m.tell(m.cmd, "Their checks have passed. Nothing was changed (dry run).")
}

func (m *many) printSummary(b *batch.Batch) {
	done, objects := b.With(batch.Done), 0
	for _, job := range done {
		objects += job.Objects
	}
	m.tell(m.cmd, "%s %s with %s %s.", m.verb, phrase.Count(len(done), "namespace"), phrase.Count(objects, "object"), m.route)
	m.printList("Already in "+m.To, b.With(batch.Unchanged))
	m.printList("Not begun", b.With(batch.Pending))
	for _, job := range b.With(batch.Refused) {
		m.tell(m.cmd, "Refused, and not changed: %s: %s", job.Namespace, job.Error)
	}
	for _, job := range b.With(batch.Failed) {
		m.tell(m.cmd, "Failed: %s: %s", job.Namespace, job.Error)
	}
}

func (m *many) printList(title string, jobs []*batch.Job) {
	if len(jobs) > 0 {
		m.tell(m.cmd, "%s: %s.", title, firstFew(namesOf(jobs)))
	}
}

// shortfall is nil only if every namespace is where it should be, or would get there.
func (m *many) shortfall(b *batch.Batch, stopped error) error {
	var parts []string
	if refused := b.With(batch.Refused); len(refused) > 0 {
		parts = append(parts, "the checks refuse "+m.share(refused))
	}
	if failed := b.With(batch.Failed); len(failed) > 0 {
		parts = append(parts, "it failed for "+m.share(failed))
	}
	if pending := b.With(batch.Pending); len(pending) > 0 && stopped != nil {
		parts = append(parts, fmt.Sprintf("%v before the turn of %s", stopped, m.share(pending)))
	}
	switch {
	case len(parts) == 0:
		return nil
	case m.dryRun:
		return errors.New(parts[0])
	}
	return fmt.Errorf("%s; nothing is lost: %s", strings.Join(parts, "; "), m.advice)
}

func (m *many) share(jobs []*batch.Job) string {
	return fmt.Sprintf("%d of %s (%s)", len(jobs), phrase.Count(len(m.Namespaces), "namespace"), firstFew(namesOf(jobs)))
}

func namesOf(jobs []*batch.Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.Namespace)
	}
	return names
}
