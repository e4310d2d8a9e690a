package port

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

//go:embed replacements.txt
var tableText string

// Verdict says what becomes of a symbol.
type Verdict string

// The verdicts; replacements.txt explains them.
const (
	Use   Verdict = "use"
	Drop  Verdict = "drop"
	Write Verdict = "write"
	None  Verdict = "none"
	Test  Verdict = "test"
)

// symbol is a name in a package of Gardener's module, whose path lacks that of the module.
type symbol struct{ pkg, name string }

type entry struct {
	verdict  Verdict
	advice   string
	rewrites []rewrite
}

type table struct {
	// imports are paths, by the name that entries use.
	imports map[string]string
	entries map[symbol]*entry
}

var replacements = sync.OnceValue(func() table {
	t, err := parseTable(tableText)
	if err != nil {
		panic(err) // The tests read the same text.
	}
	return t
})

func parseTable(text string) (table, error) {
	t := table{imports: map[string]string{}, entries: map[symbol]*entry{}}
	var packages []string
	for i, line := range strings.Split(text, "\n") {
		switch words := strings.Fields(line); {
		case len(words) == 0 || line[0] == '#':
		case words[0] == "import" && len(words) == 3:
			t.imports[words[1]] = words[2]
		case words[0] == "package":
			packages = words[1:]
		default:
			if err := t.add(packages, strings.Split(strings.TrimSpace(line), " | ")); err != nil {
				return t, fmt.Errorf("replacements.txt:%d: %w", i+1, err)
			}
		}
	}
	return t, nil
}

func (t table) add(packages, columns []string) error {
	if len(columns) < 3 {
		return fmt.Errorf("%q is not symbols, a verdict and advice", columns)
	}
	e := &entry{verdict: Verdict(columns[1]), advice: columns[2]}
	for _, column := range columns[3:] {
		r, err := parseRewrite(column)
		if err != nil {
			return err
		}
		e.rewrites = append(e.rewrites, r)
	}
	for _, pkg := range packages {
		for name := range strings.FieldsSeq(columns[0]) {
			if t.entries[symbol{pkg, name}] != nil {
				return fmt.Errorf("%s.%s has two entries", pkg, name)
			}
			t.entries[symbol{pkg, name}] = e
		}
	}
	return nil
}

var unlisted = &entry{verdict: None, advice: "no replacement is known"}

// lookUp prefers the symbol's own entry, and then that for its longest prefix.
func (t table) lookUp(s symbol) *entry {
	e := t.entries[s]
	for end := len(s.name); e == nil && end >= 0; end-- {
		e = t.entries[symbol{s.pkg, s.name[:end] + "*"}]
	}
	if e == nil {
		return unlisted
	}
	return e
}

// qualified matches a package's or variable's name with what is selected from it, as in cluster.Cluster.Shoot.
var qualified = regexp.MustCompile(`(\$?\b[a-z]\w*)((?:\.[A-Z]\w*)+)`)

const gardenerModule = "github.com/gardener/gardener"

// libraryPackage returns the path of a package of Gardener's library within its module. The API types are a module of
// their own, but older versions had helpers among them, which go by their present path.
func libraryPackage(importPath string) (string, bool) {
	pkg, ok := strings.CutPrefix(importPath, gardenerModule+"/")
	if rest, isAPI := strings.CutPrefix(pkg, "pkg/apis/"); ok && isAPI {
		return "pkg/api/" + rest, strings.HasSuffix(rest, "/helper") || strings.HasSuffix(rest, "/validation")
	}
	return pkg, ok
}
