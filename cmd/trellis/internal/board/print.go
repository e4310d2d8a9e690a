package board

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/pkg/operation"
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
	Namespaces bool
	NoHeaders  bool

	// widths only grow, so that the rows of a watch stay in their columns.
	widths []int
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
		table = append(table, p.visible("NAMESPACE", "NAME", "TYPE", "OPERATION", "STATE", "PROGRESS", "AGE", "MESSAGE"))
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
	name := strings.ToLower(row.Kind) + "/" + row.Name
	if p.Format == "name" {
		return []string{name}
	}
	return p.visible(cmp.Or(row.Namespace, none), name, cmp.Or(row.Type, none), cmp.Or(row.Operation, none), cmp.Or(row.State, none),
		fmt.Sprintf("%d%%", row.Progress), duration.HumanDuration(time.Since(row.Created)), p.message(row))
}

func (p *Printer) visible(cells ...string) []string {
	if p.Namespaces {
		return cells
	}
	return cells[1:]
}

func (p *Printer) message(row Row) string {
	if row.Deleted {
		return "deleted"
	}
	message := operation.Reason(row.Waiting).Explain()
	if row.Waiting == waitingReleasing {
		message = "being released; if trellis release has stopped, run it again"
	}
	if message != "" && row.Error != "" {
		message += "; "
	}
	if message += row.Error; p.Format == "wide" {
		return message
	}
	return screen.Shorten(message, maxMessage)
}
