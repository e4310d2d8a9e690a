package port

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
)

const maxFileSize = 16 << 20

// module is an extension's repository, read but not built.
type module struct {
	root     fs.FS
	mod      *modfile.File
	fset     *token.FileSet
	packages map[string]*sourcePackage
	// templates are the files of its Helm charts.
	templates []string
}

// sourcePackage is the Go files of one folder.
type sourcePackage struct {
	files []*sourceFile
	// shipped says that a binary of the extension links it.
	shipped bool
	info    types.Info
	types   *types.Package
}

type sourceFile struct {
	name   string
	text   []byte
	syntax *ast.File
	pkg    *sourcePackage
	// aside is set for a test, and for a file that no ordinary build includes.
	aside bool
	// imports are paths, by the name that the file uses.
	imports map[string]string
}

func load(dir string) (*module, error) {
	m := &module{root: os.DirFS(dir), fset: token.NewFileSet(), packages: map[string]*sourcePackage{}}
	text, err := m.read("go.mod")
	if err != nil {
		return nil, fmt.Errorf("%s is no Go module: %w; name the folder that has the extension's go.mod", dir, err)
	}
	if m.mod, err = modfile.Parse("go.mod", text, nil); err == nil && m.mod.Module == nil {
		err = errors.New("go.mod has no module line")
	}
	if err == nil {
		err = fs.WalkDir(m.root, ".", m.visit)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w; correct that first", dir, err)
	}
	m.markShipped()
	return m, nil
}

func (m *module) read(name string) ([]byte, error) {
	if info, err := fs.Stat(m.root, name); err == nil && info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileSize>>20)
	}
	return fs.ReadFile(m.root, name)
}

func (m *module) has(name string) bool {
	_, err := fs.Stat(m.root, name)
	return err == nil
}

func (m *module) visit(name string, entry fs.DirEntry, err error) error {
	if err != nil || name == "." {
		return err
	}
	base := entry.Name()
	hidden := base[0] == '.' || base[0] == '_'
	switch {
	case entry.IsDir() && (hidden || base == "vendor" || base == "testdata" || m.has(name+"/go.mod")):
		return fs.SkipDir
	case !entry.Type().IsRegular():
	case path.Ext(name) == ".go" && !hidden:
		return m.parse(name)
	case strings.Contains("/"+name, "/templates/") && slices.Contains([]string{".yaml", ".yml", ".tpl"}, path.Ext(name)):
		m.templates = append(m.templates, name)
	}
	return nil
}

func (m *module) parse(name string) (err error) {
	f := &sourceFile{name: name, imports: map[string]string{}}
	if f.text, err = m.read(name); err != nil {
		return err
	}
	if f.syntax, err = parser.ParseFile(m.fset, name, f.text, parser.ParseComments|parser.SkipObjectResolution); err != nil {
		return err
	}
	f.aside = strings.HasSuffix(name, "_test.go") || !isBuilt(f.syntax)
	for _, spec := range f.syntax.Imports {
		f.imports[importName(spec)] = importPath(spec)
	}
	pkgPath := path.Join(m.mod.Module.Mod.Path, path.Dir(name))
	if m.packages[pkgPath] == nil {
		m.packages[pkgPath] = &sourcePackage{}
	}
	f.pkg = m.packages[pkgPath]
	f.pkg.files = append(f.pkg.files, f)
	return nil
}

// isBuilt reports whether a build for Linux includes the file, which one for tools or tests does not.
func isBuilt(file *ast.File) bool {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if expr, err := constraint.Parse(comment.Text); err == nil && comment.Pos() < file.Package {
				return expr.Eval(func(tag string) bool {
					return slices.Contains([]string{"linux", "unix", "amd64"}, tag) || strings.HasPrefix(tag, "go1.")
				})
			}
		}
	}
	return true
}

func importPath(spec *ast.ImportSpec) string {
	unquoted, _ := strconv.Unquote(spec.Path.Value) // It has been parsed.
	return unquoted
}

// importName is a guess for an import without a name, but a right one for Gardener's packages.
func importName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(importPath(spec))
}

// isNamed is false for a dot or blank import.
func isNamed(spec *ast.ImportSpec) bool { return importName(spec) != "." && importName(spec) != "_" }

// markShipped marks what the extension's commands link, or without any command all that is no test or tool.
func (m *module) markShipped() {
	var commands, libraries []*sourcePackage
	for _, pkg := range m.packages {
		top, _, _ := strings.Cut(pkg.files[0].name, "/")
		switch {
		case slices.Contains([]string{"test", "tests", "hack", "tools", "example", "examples"}, top):
		case slices.ContainsFunc(pkg.files, func(f *sourceFile) bool { return !f.aside && f.syntax.Name.Name == "main" }):
			commands = append(commands, pkg)
		default:
			libraries = append(libraries, pkg)
		}
	}
	if len(commands) == 0 {
		commands = libraries
	}
	for _, pkg := range commands {
		m.resolve(pkg)
	}
}

// resolve marks a package and what it imports as shipped. It learns what their names stand for and their constants'
// values, as far as that goes without other modules.
func (m *module) resolve(pkg *sourcePackage) {
	if pkg.shipped {
		return
	}
	pkg.shipped = true
	pkg.info = types.Info{Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{}, Types: map[ast.Expr]types.TypeAndValue{}}
	pkg.types = m.typeCheck(pkg, m, func(f *sourceFile) bool { return !f.aside })
}

func (m *module) typeCheck(pkg *sourcePackage, importer types.Importer, include func(*sourceFile) bool) *types.Package {
	var files []*ast.File
	for _, f := range pkg.files {
		if include(f) {
			files = append(files, f.syntax)
		}
	}
	config := types.Config{Importer: importer, Error: func(error) {}}
	checked, _ := config.Check("", m.fset, files, &pkg.info) // Whatever comes from another module is an error.
	return checked
}

// Import implements types.Importer.
func (m *module) Import(pkgPath string) (*types.Package, error) {
	if pkg := m.packages[pkgPath]; pkg != nil {
		if m.resolve(pkg); pkg.types != nil {
			return pkg.types, nil
		}
	}
	return nil, fs.ErrNotExist
}

// files returns all Go files, in the order of their packages.
func (m *module) files() (all []*sourceFile) {
	for _, pkgPath := range slices.Sorted(maps.Keys(m.packages)) {
		all = append(all, m.packages[pkgPath].files...)
	}
	return all
}

func (m *module) place(n ast.Node) string {
	position := m.fset.PositionFor(n.Pos(), false)
	return fmt.Sprintf("%s:%d", position.Filename, position.Line)
}

func (f *sourceFile) shipped() bool { return f.pkg.shipped && !f.aside }

// imported returns the package and the name of an expression such as pkg.Name, unless a variable hides the package.
func (f *sourceFile) imported(n ast.Node) (pkgPath, name string) {
	if selector, ok := n.(*ast.SelectorExpr); ok {
		if x, ok := selector.X.(*ast.Ident); ok {
			object := f.pkg.info.Uses[x]
			if _, isPackage := object.(*types.PkgName); isPackage || object == nil {
				return f.imports[x.Name], selector.Sel.Name
			}
		}
	}
	return "", ""
}

// symbolOf returns the symbol of Gardener's library that an expression names.
func (f *sourceFile) symbolOf(n ast.Node) (symbol, bool) {
	pkgPath, name := f.imported(n)
	pkg, ok := libraryPackage(pkgPath)
	return symbol{pkg, name}, ok
}

// constant returns the value of a constant string, or else "".
func (f *sourceFile) constant(e ast.Expr) string {
	if value := f.pkg.info.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}
