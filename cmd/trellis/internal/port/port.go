// Package port tells what it takes to move an extension from Gardener's library to Trellis, and does the part that is
// mechanical. It reads the source, go.mod and charts, and builds nothing.
package port

import (
	"cmp"
	"go/ast"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Checklist is what it takes to port one extension.
type Checklist struct {
	Module string
	// Symbols are those of Gardener's library that the extension's binaries name.
	Symbols []Symbol
	// TestPackages are the packages of that library that only tests and tools import.
	TestPackages                              []Finding
	Flags, Controllers, Permissions, Versions []Finding
}

// Symbol is a symbol of Gardener's library, and what replaces it.
type Symbol struct {
	Package, Name string
	Verdict       Verdict
	Advice        string
	// Places are where it is used, as FILE:LINE.
	Places []string
}

// Finding is something to change.
type Finding struct{ Subject, Advice string }

// Missing returns the symbols that have no replacement.
func (c Checklist) Missing() []Symbol {
	return slices.DeleteFunc(slices.Clone(c.Symbols), func(s Symbol) bool { return s.Verdict != None })
}

// Check reads the extension whose go.mod is in a folder.
func Check(dir string) (Checklist, error) {
	m, err := load(dir)
	if err != nil {
		return Checklist{}, err
	}
	charts, err := m.charts()
	if err != nil {
		return Checklist{}, err
	}
	w := m.survey()
	return Checklist{
		Module: m.mod.Module.Mod.Path, Symbols: w.symbols(), TestPackages: m.testPackages(w),
		Flags: w.checkFlags(charts), Controllers: w.checkControllers(charts), Permissions: w.checkPermissions(charts), Versions: checkVersions(m.mod),
	}, nil
}

// wiring is what the extension's source tells about how it uses Gardener's library.
type wiring struct {
	places map[symbol][]string
	// literals are all its strings, among which are the names of its own flags.
	literals map[string]bool
	// switches and prefixes are the names that it gives to controllers, and the prefixes that it gives to flags.
	switches, prefixes []string
	// finalizers are the suffixes that differ from the type, by type.
	finalizers map[string]string
	// ported says that its main function is on Trellis already.
	ported bool
}

const controllerPackage = "extensions/pkg/controller"

func (m *module) survey() *wiring {
	w := &wiring{places: map[symbol][]string{}, literals: map[string]bool{}, finalizers: map[string]string{}}
	for _, f := range m.files() {
		if !f.shipped() {
			continue
		}
		for n := range ast.Preorder(f.syntax) {
			if s, ok := f.symbolOf(n); ok {
				w.places[s] = append(w.places[s], m.place(n))
			}
			switch n := n.(type) {
			case *ast.ImportSpec:
				w.ported = w.ported || importPath(n) == replacements().imports["app"]
				// What a dot or blank import brings cannot be told apart, so the import stands for it.
				if pkg, ok := libraryPackage(importPath(n)); ok && !isNamed(n) {
					s := symbol{pkg, "import " + importName(n)}
					w.places[s] = append(w.places[s], m.place(n))
				}
			case *ast.BasicLit:
				text, _ := strconv.Unquote(n.Value)
				w.literals[text] = true
			case *ast.CallExpr:
				w.noteCall(f, n)
			case *ast.CompositeLit:
				w.noteFinalizer(f, n)
			}
		}
	}
	return w
}

func (w *wiring) noteCall(f *sourceFile, call *ast.CallExpr) {
	s, _ := f.symbolOf(call.Fun)
	if s.pkg != controllerPackage+"/cmd" || len(call.Args) == 0 || f.constant(call.Args[0]) == "" {
		return
	}
	switch s.name {
	case "Switch":
		w.switches = append(w.switches, f.constant(call.Args[0]))
	case "PrefixOption":
		w.prefixes = append(w.prefixes, f.constant(call.Args[0]))
	}
}

func (w *wiring) noteFinalizer(f *sourceFile, literal *ast.CompositeLit) {
	if s, _ := f.symbolOf(literal.Type); s != (symbol{controllerPackage + "/extension", "AddArgs"}) {
		return
	}
	fields := map[string]string{}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			fields[source(pair.Key)] = cmp.Or(f.constant(pair.Value), "<"+source(pair.Value)+">")
		}
	}
	if suffix := fields["FinalizerSuffix"]; suffix != "" && suffix != fields["Type"] {
		w.finalizers[fields["Type"]] = suffix
	}
}

func (w *wiring) uses(pkg string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.places)), func(s symbol) bool { return s.pkg == pkg })
}

// kinds returns, in lower case, the kinds for which the extension adds a controller.
func (w *wiring) kinds() (kinds []string) {
	for s := range w.places {
		if kind, ok := strings.CutPrefix(s.pkg, controllerPackage+"/"); ok && s.name == "Add" && kind != "heartbeat" {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

func (w *wiring) symbols() (all []Symbol) {
	for s, places := range w.places {
		e := replacements().lookUp(s)
		if e.verdict == Test {
			e = unlisted
		}
		all = append(all, Symbol{Package: s.pkg, Name: s.name, Verdict: e.verdict, Advice: e.advice, Places: places})
	}
	slices.SortFunc(all, func(a, b Symbol) int { return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Name, b.Name)) })
	return all
}

// isFolderOfTools is true of what is imported only to have Gardener's scripts in the module cache.
func isFolderOfTools(pkg string) bool { return pkg[0] == '.' || strings.HasPrefix(pkg, "hack/") }

func (m *module) testPackages(w *wiring) (found []Finding) {
	packages := map[string]bool{}
	for _, f := range m.files() {
		for _, spec := range f.syntax.Imports {
			if pkg, ok := libraryPackage(importPath(spec)); ok && !f.shipped() && !isFolderOfTools(pkg) {
				packages[pkg] = true
			}
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(packages)) {
		if e := replacements().lookUp(symbol{pkg, "*"}); e.verdict == Test {
			found = append(found, Finding{pkg, e.advice})
		} else if !w.uses(pkg) {
			found = append(found, Finding{pkg, "do without it, or move its users into a module of their own"})
		}
	}
	return found
}
