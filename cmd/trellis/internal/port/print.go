package port

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/trellis-kit/trellis/internal/redact"
)

// printer writes sections of findings, and remembers the packages that their advice names.
type printer struct {
	strings.Builder
	packages map[string]bool
}

// Print writes the checklist for a person.
func (c Checklist) Print(w io.Writer) error {
	p := &printer{packages: map[string]bool{}}
	for symbols := c.Symbols; len(symbols) > 0; {
		pkg, found := symbols[0].Package, []Finding(nil)
		for ; len(symbols) > 0 && symbols[0].Package == pkg; symbols = symbols[1:] {
			found = append(found, Finding{symbols[0].Name, string(symbols[0].Verdict) + ": " + symbols[0].Advice})
		}
		p.section(pkg, found)
	}
	p.section("Packages that only tests and tools import", c.TestPackages)
	p.section("Flags that would not work", c.Flags)
	p.section("Names that controllers must be given", c.Controllers)
	p.section("Permissions that are lacking", c.Permissions)
	p.section("Versions", c.Versions)

	var legend, missing []Finding
	for _, name := range slices.Sorted(maps.Keys(p.packages)) {
		legend = append(legend, Finding{name, replacements().imports[name]})
	}
	p.section("The packages named above", legend)
	for _, s := range c.Missing() {
		missing = append(missing, Finding{s.Package + "." + s.Name, where(s.Places)})
	}
	p.section("Without a replacement", missing)
	fmt.Fprintf(p, "%s names %d symbols of Gardener's library: %d to replace, %d to drop, %d to write out, %d without a replacement.\n",
		redact.Printable(c.Module), len(c.Symbols), c.count(Use), c.count(Drop), c.count(Write), c.count(None))
	_, err := io.WriteString(w, p.String())
	return err
}

func (c Checklist) count(verdict Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(c.Symbols), func(s Symbol) bool { return s.Verdict != verdict }))
}

func where(places []string) string {
	if len(places) > 1 {
		return fmt.Sprintf("%s and %d more", places[0], len(places)-1)
	}
	return places[0]
}

func (p *printer) section(title string, found []Finding) {
	if len(found) == 0 {
		return
	}
	width := 0
	for _, f := range found {
		width = max(width, len(redact.Printable(f.Subject)))
	}
	fmt.Fprintln(p, redact.Printable(title))
	for _, f := range found {
		fmt.Fprintf(p, "  %-*s  %s\n", width, redact.Printable(f.Subject), redact.Printable(strings.ReplaceAll(f.Advice, "`", "")))
		for _, match := range qualified.FindAllStringSubmatch(f.Advice, -1) {
			if strings.Contains(replacements().imports[match[1]], ".") { // The standard library needs no introduction.
				p.packages[match[1]] = true
			}
		}
	}
	fmt.Fprintln(p)
}
