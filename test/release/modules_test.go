package release_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"golang.org/x/mod/modfile"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// linkedModules leaves out Trellis itself and the standard library. It counts for Linux, where providers run.
func linkedModules(pkg string) []string {
	GinkgoHelper()
	list := testenv.StartWithEnv([]string{"GOOS=linux"},
		"go", "-C", testenv.Root(pkg), "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}")
	Eventually(list).Should(gexec.Exit(0))
	return sets.List(sets.New(strings.Fields(string(list.Out.Contents()))...))
}

var _ = It("Only a provider that asks for tracing links OpenTelemetry's SDK", func() {
	const sdk = "go.opentelemetry.io/otel/sdk"
	Expect(linkedModules("example/minimal")).NotTo(ContainElement(sdk))
	Expect(linkedModules("extensions/dns/cmd/trellis-dns")).To(ContainElement(sdk))
	Expect(linkedModules("extensions/cni/cmd/trellis-cni")).To(ContainElement(sdk))
})

var _ = DescribeTable("A provider links no more modules than its budget",
	func(pkg string, budget int) {
		modules := linkedModules(pkg)
		Expect(modules).To(ContainElement("sigs.k8s.io/controller-runtime"))
		Expect(len(modules)).To(BeNumerically("<=", budget),
			"%s links too many modules; move what needs the new ones into an add-on:\n%s", pkg, strings.Join(modules, "\n"))
	},
	EntryDescription("%s: %d"),
	Entry(nil, "example/minimal", 66),
	Entry(nil, "example/addon", 95),
	Entry(nil, "example/cloud", 100),
)

// versions returns what the go.mod in the folder requires.
func versions(dir string) map[string]string {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(dir), "go.mod"))
	Expect(err).NotTo(HaveOccurred())
	file, err := modfile.Parse(dir, text, nil)
	Expect(err).NotTo(HaveOccurred())
	required := map[string]string{}
	for _, module := range file.Require {
		required[module.Mod.Path] = module.Mod.Version
	}
	return required
}

// One small module in another version makes Go compile all that imports it again, which is most of Kubernetes.
var _ = It("Gardener judges the versions of our dependencies that we ship", func() {
	shipped, judged := versions("."), versions("test/gardener")
	Expect(judged).To(HaveKey("k8s.io/client-go"))
	var upgrades []string
	for module, version := range judged {
		if ours, shared := shipped[module]; shared && ours != version {
			upgrades = append(upgrades, module+"@"+version)
		}
	}
	Expect(upgrades).To(BeEmpty(), "test/gardener/go.mod differs from go.mod; run: go get %s", strings.Join(upgrades, " "))
})
