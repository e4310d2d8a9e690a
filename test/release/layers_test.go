package release_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// layers gives every package its place. A package imports only from its own place and from rows further down, so the
// places of one row do not know one another. "/..." takes in the packages below, unless they have a closer entry.
var layers = [][]string{
	{"internal/testenv/..."}, // It may import anything, and only tests import it.
	{"cmd/trellis/...", "hack/..."},
	{"extensions/dns/...", "extensions/cni/...", "extensions/plant/...", "extensions/seedsync/...", "extensions/secretsync/..."},
	{"extensions/internal/fleet"},
	{"example/..."},

	// Add-ons, which a provider links only if it uses them.
	{"pkg/toolkit/controlplane/...", "pkg/toolkit/worker/...", "pkg/toolkit/backupentry/..."},
	{"pkg/toolkit/webhook/..."},
	{"pkg/toolkit/..."},
	{"pkg/tracing"},
	{"pkg/actuator/actuatortest/..."},
	{"pkg/sandbox", "pkg/migration"},

	// The core.
	{"pkg/app/..."},
	{"pkg/controller"},
	{"pkg/controller/internal/call"},
	{"pkg/controller/internal/schedule", "pkg/controller/internal/changes"},
	{"pkg/controller/internal/inputs", "pkg/controller/internal/eventsink", "pkg/controller/internal/lazylog"},
	{"pkg/operation"},
	{"pkg/ownership", "pkg/clientmap"},
	{"pkg/statusupdater"},
	{"pkg/actuator/mock"},
	{"pkg/actuator"},
	{"pkg/cluster"},

	// The root internal/, and the data below it.
	{"internal/backends", "internal/calls", "internal/spans"},
	{"internal/contract", "internal/presence"},
	{"internal/informer", "internal/objectfile", "internal/dependents", "internal/writes", "internal/resourcemanager", "internal/machinecontroller"},
	{"internal/patch", "internal/inventory", "internal/redact", "internal/netguard", "internal/version", "internal/linediff", "internal/dns/record", "internal/manifests"},
	{"internal/fastjson"},
	{"internal/atomicfile", "internal/storyline", "internal/objects", "internal/standin", "internal/yamlfile", "internal/phrase"},
	{"internal/lab/..."},
	{"pkg/apis/...", "charts"},
}

// place is an entry of layers, or zero for none.
type place struct {
	entry string
	row   int
}

func placeOf(pkg string) (closest place) {
	for row, entries := range layers {
		for _, entry := range entries {
			tree, isTree := strings.CutSuffix(entry, "...")
			if entry == pkg {
				return place{entry, row}
			}
			if isTree && strings.HasPrefix(pkg+"/", tree) && len(entry) > len(closest.entry) {
				closest = place{entry, row}
			}
		}
	}
	return closest
}

// faultsOf says how a package with these imports breaks the order.
func faultsOf(pkg string, imports ...string) (faults []string) {
	from := placeOf(pkg)
	if from.entry == "" {
		return []string{pkg + " has no place in the layers; give it one in test/release/layers_test.go"}
	}
	for _, imported := range imports {
		if to := placeOf(imported); to != from && to.row <= from.row {
			faults = append(faults, fmt.Sprintf("%s imports %s, which is not in a lower layer; move what they share down", pkg, imported))
		}
	}
	return faults
}

// ownImports returns what each package of the module imports from it, tests aside. It reads the files itself, so that
// those of every platform count, and so that Go's test cache sees them change.
func ownImports() map[string][]string {
	GinkgoHelper()
	root := os.DirFS(testenv.Root("."))
	module := modfile.ModulePath(must(fs.ReadFile(root, "go.mod")))
	imports := map[string][]string{}
	Expect(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isOutsideModule(root, name):
			return fs.SkipDir
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			imports[path.Dir(name)] = append(imports[path.Dir(name)], importsBelow(module, root, name)...)
		}
		return nil
	})).To(Succeed())
	return imports
}

func isOutsideModule(root fs.FS, dir string) bool {
	if dir == "." {
		return false
	}
	if name := path.Base(dir); dir == "bin" || dir == "dist" || name == "testdata" || name[0] == '.' {
		return true
	}
	_, err := fs.Stat(root, path.Join(dir, "go.mod"))
	return err == nil
}

func importsBelow(module string, root fs.FS, file string) (imports []string) {
	GinkgoHelper()
	parsed := must(parser.ParseFile(token.NewFileSet(), file, must(fs.ReadFile(root, file)), parser.ImportsOnly))
	for _, spec := range parsed.Imports {
		if pkg, ours := strings.CutPrefix(must(strconv.Unquote(spec.Path.Value)), module+"/"); ours {
			imports = append(imports, pkg)
		}
	}
	return imports
}

var _ = Describe("The layers", func() {
	It("have a place for every package, whose imports all run down", func() {
		packages := ownImports()
		Expect(packages).To(HaveKeyWithValue("pkg/app", ContainElement("pkg/controller")))
		var faults []string
		for pkg, imports := range packages {
			faults = append(faults, faultsOf(pkg, imports...)...)
		}
		Expect(faults).To(BeEmpty())
	})

	DescribeTable("are in an order that refuses",
		func(pkg, imported string) {
			Expect(faultsOf(pkg, imported)).To(ConsistOf(ContainSubstring("not in a lower layer")))
		},
		Entry("one extension in another", "extensions/plant", "extensions/dns/rfc2136"),
		Entry("an extension in the code that they share", "extensions/internal/fleet", "extensions/cni"),
		Entry("an add-on in the core", "pkg/app", "pkg/migration"),
		Entry("the test kit in the package above its folder", "pkg/actuator", "pkg/actuator/actuatortest"),
		Entry("the core in the root internal/", "internal/contract", "pkg/cluster"),
		Entry("testenv outside a test", "cmd/trellis", "internal/testenv"),
	)
})
