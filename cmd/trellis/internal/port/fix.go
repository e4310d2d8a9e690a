package port

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/trellis-kit/trellis/internal/atomicfile"
)

// Fixes is what [Fix] has done.
type Fixes struct {
	Files []string
	// ContextClients are the places, before the change, of the calls that now take their client from their context.
	ContextClients []string
}

// Print writes the result for a person.
func (f Fixes) Print(w io.Writer) error {
	p := &printer{packages: map[string]bool{}}
	var changed, review []Finding
	for _, name := range f.Files {
		changed = append(changed, Finding{name, "rewritten"})
	}
	for _, place := range f.ContextClients {
		review = append(review, Finding{place, "that is the seed's; for another cluster, or outside an actuator, give it one with actuator.WithScope"})
	}
	p.section("Files", changed)
	p.section("Calls that now take their client from their context, by their former lines", review)
	fmt.Fprintf(p, "Files rewritten: %d. The rest is by hand: --check lists it, and then the compiler and go vet.\n", len(f.Files))
	_, err := io.WriteString(w, p.String())
	return err
}

// Fix rewrites imports, actuators' signatures and the calls that map one to one, in the packages that the extension's
// binaries link and in their tests. It writes no file unless it has worked out all.
func Fix(dir string) (done Fixes, _ error) {
	m, err := load(dir)
	if err != nil {
		return done, err
	}
	fixed := map[string][]byte{}
	for _, pkg := range m.packages {
		if pkg.shipped {
			m.resolveTests(pkg)
		}
	}
	for _, f := range m.files() {
		if !f.pkg.shipped {
			continue
		}
		x := &fixer{module: m, file: f, edits: map[ast.Node]func() string{}, added: map[string]string{}}
		text, err := x.fix()
		if err != nil {
			return Fixes{}, fmt.Errorf("%s cannot be rewritten, so no file was changed: %w; port that file by hand first", f.name, err)
		} else if text != nil {
			fixed[f.name], done.ContextClients = text, append(done.ContextClients, x.contextClients...)
		}
	}
	names := slices.Sorted(maps.Keys(fixed))
	if err := checkSaved(dir, names); err != nil {
		return Fixes{}, err
	}
	for _, name := range names {
		if err := replaceFile(filepath.Join(dir, name), fixed[name]); err != nil {
			return done, fmt.Errorf("after %d files: %w; correct that, and run it again for the others", len(done.Files), err)
		}
		done.Files = append(done.Files, name)
	}
	return done, nil
}

// checkSaved refuses to overwrite work that Git does not have. Outside a repository it has nothing to ask.
func checkSaved(dir string, names []string) error {
	out, _ := exec.Command("git", "-C", dir, "ls-files", "-z", "--modified", "--others", "--exclude-standard").Output()
	for name := range strings.SplitSeq(string(out), "\x00") {
		if slices.Contains(names, name) {
			return fmt.Errorf("%q has changes that Git could not bring back, so no file was changed; commit them, or run git add", name)
		}
	}
	return nil
}

func replaceFile(name string, text []byte) error {
	info, err := os.Stat(name)
	if err == nil {
		err = atomicfile.Write(name, bytes.NewReader(text))
	}
	if err == nil {
		err = os.Chmod(name, info.Mode().Perm())
	}
	return err
}

// resolveTests learns what the names in a package's tests stand for, without marking what they import.
func (m *module) resolveTests(pkg *sourcePackage) {
	for _, external := range []bool{false, true} {
		m.typeCheck(pkg, nil, func(f *sourceFile) bool { return f.aside && strings.HasSuffix(f.syntax.Name.Name, "_test") == external })
	}
}

// fixer rewrites one file. It edits the text, and not the tree, so that comments stay where they are.
type fixer struct {
	*module
	file *sourceFile
	// edits give the new text of nodes, besides what the table rewrites.
	edits map[ast.Node]func() string
	// appended is new declarations.
	appended string
	// added are the names of new imports, by path.
	added          map[string]string
	contextClients []string
}

// fix returns nil if there is nothing to change.
func (x *fixer) fix() ([]byte, error) {
	x.fixActuators()
	x.keepFields()
	text := x.between(x.file.syntax, x.file.syntax.FileStart, x.file.syntax.FileEnd) + x.appended
	if text == string(x.file.text) {
		return nil, nil
	}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, x.file.name, text, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for _, spec := range x.file.syntax.Imports {
		if x.file.selectsFrom(importPath(spec)) && !astutil.UsesImport(file, importPath(spec)) {
			astutil.DeleteNamedImport(fset, file, explicitName(spec), importPath(spec))
		}
	}
	for _, pkgPath := range slices.Sorted(maps.Keys(x.added)) {
		if name := x.added[pkgPath]; name == path.Base(pkgPath) {
			astutil.AddImport(fset, file, pkgPath)
		} else {
			astutil.AddNamedImport(fset, file, name, pkgPath)
		}
	}
	var out bytes.Buffer
	err = format.Node(&out, fset, file)
	return out.Bytes(), err
}

func explicitName(spec *ast.ImportSpec) string {
	if spec.Name == nil {
		return ""
	}
	return spec.Name.Name
}

// selectsFrom reports whether the file is seen to use an import, which one whose name was guessed wrong is not.
func (f *sourceFile) selectsFrom(pkgPath string) bool {
	for n := range ast.Preorder(f.syntax) {
		if from, _ := f.imported(n); from == pkgPath {
			return true
		}
	}
	return false
}

// text returns a node's text with all rewrites made.
func (x *fixer) text(n ast.Node) string { return x.between(n, n.Pos(), n.End()) }

func (x *fixer) between(root ast.Node, from, to token.Pos) string {
	var out strings.Builder
	ast.Inspect(root, func(n ast.Node) bool {
		if n == nil {
			return false
		}
		replacement, ok := x.replace(n)
		if ok {
			out.WriteString(x.original(from, n.Pos()) + replacement)
			from = n.End()
		}
		return !ok
	})
	return out.String() + x.original(from, to)
}

func (x *fixer) original(from, to token.Pos) string {
	start := x.file.syntax.FileStart
	return string(x.file.text[from-start : to-start])
}

func (x *fixer) replace(n ast.Node) (string, bool) {
	if edit := x.edits[n]; edit != nil {
		delete(x.edits, n) // It may ask for the node's own text.
		return edit(), true
	}
	s, ok := x.file.symbolOf(head(n))
	if !ok || x.hasComment(n) {
		return "", false
	}
	for _, r := range replacements().lookUp(s).rewrites {
		if b := (bindings{}); b.match(r.pattern, n) {
			if r.dropsClient {
				x.contextClients = append(x.contextClients, x.place(n))
			}
			return b.fill(x.qualify(r.template), x.text), true
		}
	}
	return "", false
}

// hasComment reports whether a rewrite of the node could lose a comment.
func (x *fixer) hasComment(n ast.Node) bool {
	return slices.ContainsFunc(x.file.syntax.Comments, func(c *ast.CommentGroup) bool { return n.Pos() < c.Pos() && c.Pos() < n.End() })
}

// qualify gives the packages in a piece of code the names that they have in this file, and imports them.
func (x *fixer) qualify(code string) string {
	return qualified.ReplaceAllStringFunc(code, func(found string) string {
		name, selected, _ := strings.Cut(found, ".")
		if pkgPath := replacements().imports[name]; pkgPath != "" {
			name = x.importAs(name, pkgPath)
		}
		return name + "." + selected
	})
}

func (x *fixer) importAs(name, pkgPath string) string {
	for _, spec := range x.file.syntax.Imports {
		if existing := importName(spec); importPath(spec) == pkgPath && isNamed(spec) && !x.declares(existing) {
			return existing
		}
	}
	if x.added[pkgPath] == "" {
		taken := func(name string) bool { return x.declares(name) || x.file.imports[name] != "" }
		if taken(name) && strings.HasPrefix(pkgPath, "github.com/trellis-kit/") {
			name = "trellis" + name
		}
		x.added[pkgPath] = fresh(name, taken)
	}
	return x.added[pkgPath]
}

// declares reports whether something of that name would hide an import in this file, or clash with it.
func (x *fixer) declares(name string) bool {
	for ident, object := range x.file.pkg.info.Defs {
		if _, isImport := object.(*types.PkgName); ident.Name != name || isImport || object == nil || object.Parent() == nil {
			continue
		}
		if object.Parent() == object.Pkg().Scope() || x.fset.File(ident.Pos()).Name() == x.file.name {
			return true
		}
	}
	return false
}

func fresh(name string, taken func(string) bool) string {
	candidate := name
	for i := 2; taken(candidate); i++ {
		candidate = fmt.Sprint(name, i)
	}
	return candidate
}
