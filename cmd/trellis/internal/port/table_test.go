package port

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestPort(t *testing.T) { specs.Run(t, "Porting") }

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// declared returns what each package of the table declares, as "name.Symbol" and "name.Type.Member". It reads their
// source, since compiling them would take minutes.
func declared() map[string]bool {
	imports, names := replacements().imports, map[string]bool{}
	list := exec.Command("go", append([]string{"list", "-find", "-f", "{{.ImportPath}} {{.Dir}}"}, slices.Collect(maps.Values(imports))...)...)
	list.Stderr = GinkgoWriter
	dirs := map[string]string{}
	for line := range strings.Lines(string(must(list.Output()))) {
		pkgPath, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		dirs[pkgPath] = dir
	}
	for name, pkgPath := range imports {
		for _, file := range must(filepath.Glob(filepath.Join(dirs[pkgPath], "*.go"))) {
			if !strings.HasSuffix(file, "_test.go") && !strings.HasSuffix(file, ".pb.go") {
				addDeclared(names, name+".", must(parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)))
			}
		}
	}
	return names
}

func addDeclared(names map[string]bool, prefix string, file *ast.File) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if n.Recv != nil {
				receiver = regexp.MustCompile(`\w+`).FindString(source(n.Recv.List[0].Type)) + "."
			}
			names[prefix+receiver+n.Name.Name] = true
			return false
		case *ast.ValueSpec:
			for _, name := range n.Names {
				names[prefix+name.Name] = true
			}
		case *ast.TypeSpec:
			names[prefix+n.Name.Name] = true
			for member := range ast.Preorder(n.Type) {
				if field, ok := member.(*ast.Field); ok {
					for _, name := range field.Names {
						names[prefix+n.Name.Name+"."+name.Name] = true
					}
				}
			}
		}
		return true
	})
}

var (
	code = regexp.MustCompile("`([^`]+)`")
	// variables are those of the code in entries. monitoringv1 is the Prometheus operator's, which Trellis does not require.
	variables = strings.Fields("addons c components cri d list log monitoringv1 obj q ref s seed service w")
	// inherited are members that their type has from another package or from an embedded type, or as a variable.
	inherited = []string{"manager.Manager.GetAPIReader", "base64.StdEncoding.EncodeToString", "base64.StdEncoding.DecodeString"}
)

// unknownNames returns the names in a piece of code that do not exist.
func unknownNames(known map[string]bool, text string) (unknown []string) {
	for _, match := range qualified.FindAllStringSubmatch(text, -1) {
		if !known[match[0]] && match[1][0] != '$' && !slices.Contains(variables, match[1]) && !slices.Contains(inherited, match[0]) {
			unknown = append(unknown, match[0])
		}
	}
	return unknown
}

var _ = Describe("The table", func() {
	It("has an entry for each symbol that a public extension uses, and a replacement unless it runs Terraform", func() {
		rows := strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/census.tsv")))), "\n")[1:]
		Expect(len(rows)).To(BeNumerically(">", 400))
		for _, row := range rows {
			columns := strings.Fields(row)
			e := replacements().lookUp(symbol{columns[0], columns[1]})
			Expect(e).NotTo(BeIdenticalTo(unlisted), row)
			if columns[0] != "extensions/pkg/terraformer" || must(strconv.Atoi(columns[2])) > 1 {
				Expect(e.verdict).To(BeElementOf(Use, Drop, Write), row)
			}
		}
	})

	It("names only what exists, in code that parses", func() {
		known := declared()
		Expect(unknownNames(known, "cluster.Cluster.Shoot(cluster.Cluster.Soot, clutser.Get)")).To(Equal([]string{"cluster.Cluster.Soot", "clutser.Get"}))
		var unknown []string
		for s, e := range replacements().entries {
			Expect(e.verdict).To(BeElementOf(Use, Drop, Write, None, Test), "%v", s)
			var snippets []string
			for _, match := range code.FindAllStringSubmatch(e.advice, -1) {
				snippets = append(snippets, match[1])
			}
			switch e.verdict {
			case Use, Drop:
				Expect(strings.Join(snippets, " ")).To(MatchRegexp(qualified.String()), "%v names no replacement", s)
			case Write:
				Expect(snippets).NotTo(BeEmpty(), "%v gives no code", s)
			}
			for _, r := range e.rewrites {
				snippets = append(snippets, r.template)
			}
			for _, snippet := range snippets {
				Expect(parser.ParseExpr("func() {"+strings.ReplaceAll(snippet, "$", "")+"}")).Error().NotTo(HaveOccurred(), snippet)
				unknown = append(unknown, unknownNames(known, snippet)...)
			}
		}
		Expect(unknown).To(BeEmpty())
	})

	It("binds each letter that a rewrite uses", func() {
		for s, e := range replacements().entries {
			for _, r := range e.rewrites {
				for _, match := range placeholder.FindAllStringSubmatch(r.template, -1) {
					Expect(mentions(r.pattern, match[2])).To(BeTrue(), "%v: %s", s, match[0])
				}
			}
		}
	})

	It("asks for the versions that Trellis requires", func() {
		own := must(modfile.Parse("go.mod", must(os.ReadFile("../../../../go.mod")), nil))
		Expect(own.Go.Version).To(Equal(goVersion))
		for _, version := range required {
			Expect(own.Require).To(ContainElement(HaveField("Mod", version)))
		}
	})
})
