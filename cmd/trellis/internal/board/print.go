package board

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/phrase"
)

const (
	outputVersion = 1
	maxMessage    = 160
)

// Formats are the values of -o, besides none.
var Formats = []string{"json", "yaml", "wide", "name"}

// Printer prints rows, in one batch or several.
type Printer struct {
	Out        io.Writer
	Format     string
	Contexts   bool
	Namespaces bool
	NoHeaders  bool

	// widths only grow, so that the rows of a watch stay in their columns.
	widths []int
	// grouping says that the cause stands above the rows.
	grouping bool
}

// Print prints a batch: as JSON or YAML that is one document.
func (p *Printer) Print(rows []Row) error {
	if p.Format != "json" && p.Format != "yaml" {
		_, err := io.WriteString(p.Out, p.lines(rows))
		return err
	}
	document := struct {
		Version int   `json:"version"`
		Items   []Row `json:"items"`
	}{outputVersion, append([]Row{}, rows...)}
	text, err := json.MarshalIndent(document, "", "    ")
	if text = append(text, '\n'); err == nil && p.Format == "yaml" {
		text, err = yaml.JSONToYAML(text)
		text = append([]byte("---\n"), text...)
	}
	if err == nil {
		_, err = p.Out.Write(text)
	}
	return err
}

func (p *Printer) lines(rows []Row) string {
	var table [][]string
	if len(rows) > 0 && p.widths == nil && !p.NoHeaders && p.Format != "name" {
		table = append(table, p.visible("CONTEXT", "NAMESPACE", "NAME", "TYPE", "OPERATION", "STATE", "PROGRESS", "AGE", "HEALTH", "FOR", "ABOUT", "MESSAGE"))
	}
	for _, row := range rows {
		table = append(table, p.cells(row))
	}
	for _, cells := range table {
		if p.widths == nil {
			p.widths = make([]int, len(cells))
		}
		for i, cell := range cells {
			p.widths[i] = max(p.widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, cells := range table {
		for i, cell := range cells[:len(cells)-1] {
			cells[i] = fmt.Sprintf("%-*s", p.widths[i], cell)
		}
		text.WriteString(strings.TrimRight(strings.Join(cells, "   "), " ") + "\n")
	}
	return text.String()
}

func (p *Printer) cells(row Row) []string {
	const none = "<none>"
	if p.Format == "name" {
		return []string{row.Ref()}
	}
	return p.visible(row.Context, cmp.Or(row.Namespace, none), row.Ref(), cmp.Or(row.Type, none), cmp.Or(row.Operation, none), cmp.Or(row.State, none),
		fmt.Sprintf("%d%%", row.Progress), Age(row.Created), cmp.Or(row.Health, none), Age(cmp.Or(row.Since, row.Created)), cmp.Or(row.About, none), p.message(row))
}

func (p *Printer) visible(context, namespace string, cells ...string) []string {
	if p.Namespaces {
		cells = slices.Insert(cells, 0, namespace)
	}
	if p.Contexts {
		cells = slices.Insert(cells, 0, context)
	}
	return cells
}

func (p *Printer) message(row Row) string {
	if row.Deleted {
		return "deleted"
	}
	var parts []string
	if !row.Deleting.IsZero() {
		parts = append(parts, "being deleted")
	}
	parts = append(parts, waitingText(row))
	if !p.grouping && slices.Contains([]Trouble{ExtensionDown, NotServed, BackendDown, CallRunning}, row.Trouble) {
		parts = append(parts, row.Cause)
	}
	if row.Terminal {
		parts = append(parts, "not tried again")
	}
	parts = append(parts, cmp.Or(row.Error, row.Message))
	for _, c := range row.Conditions {
		if c.Status != "True" {
			parts = append(parts, strings.TrimSuffix(c.Type+" is "+c.Status+": "+c.Message, ": "))
		}
	}
	message := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
	if p.Format == "wide" {
		return message
	}
	return screen.Shorten(message, maxMessage)
}

// PrintGroups prints each cause above its rows. Formats for programs have the cause in each item, or not at all.
func (p *Printer) PrintGroups(groups [][]Row) error {
	if p.Format != "" && p.Format != "wide" {
		return p.Print(slices.Concat(groups...))
	}
	var paragraphs []string
	for _, group := range groups {
		table := *p
		table.grouping = true
		paragraphs = append(paragraphs, fmt.Sprintf("%s, %s: %s\n%s", group[0].Trouble, phrase.Count(len(group), "object"), group[0].Cause, table.lines(group)))
	}
	_, err := io.WriteString(p.Out, strings.Join(paragraphs, "\n"))
	return err
}
