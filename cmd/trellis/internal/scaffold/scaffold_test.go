package scaffold_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/scaffold"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestScaffold(t *testing.T) {
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	specs.Run(t, "Scaffold")
}

func checkout() scaffold.Framework { return scaffold.Framework{Checkout: testenv.Root("")} }

func render(name, kind string) scaffold.Files {
	GinkgoHelper()
	files, err := scaffold.Render(name, kind, checkout())
	Expect(err).NotTo(HaveOccurred())
	return files
}

var _ = Describe("Render", func() {
	It("knows every kind of Gardener's", func() {
		Expect(scaffold.Kinds()).To(ConsistOf(sets.List(extensionsv1alpha1.AllExtensionKinds)))
	})

	DescribeTable("refuses the name", func(name, text string) {
		Expect(scaffold.Render(name, "Network", checkout())).Error().To(MatchError(ContainSubstring(text)))
	},
		Entry(nil, "", "lower-case"), Entry(nil, "Acme", "lower-case"), Entry(nil, "a_b", "lower-case"), Entry(nil, "../a", "lower-case"),
		Entry(nil, "a-", "lower-case"), Entry(nil, "1a", "start with a letter"), Entry(nil, "a\n", "lower-case"),
		Entry(nil, strings.Repeat("a", 54), "up to 53"), Entry(nil, "nul", "Go reserves it"), Entry(nil, "v1", "Go reserves it"),
	)

	It("quotes a name that YAML would take for something else", func() {
		files := render("no", "Network")
		Expect(files["example/sample.yaml"]).To(ContainSubstring(`type: "no"`))
		Expect(files["chart/Chart.yaml"]).To(ContainSubstring(`name: "no"`))
		Expect(files).NotTo(HaveKey("example/credentials.yaml"))
	})

	It("requires a release by its version, and says what to do if that cannot be fetched", func(ctx SpecContext) {
		release, dir := scaffold.Framework{Version: "v0.999.0"}, GinkgoT().TempDir()
		files, err := scaffold.Render("acme", "Network", release)
		Expect(err).NotTo(HaveOccurred())
		Expect(files["go.mod"]).To(And(ContainSubstring("require github.com/trellis-kit/trellis v0.999.0"), Not(ContainSubstring("replace"))))

		GinkgoT().Setenv("GOPROXY", "off")
		Expect(files.Write(dir)).To(Succeed())
		Expect(release.Resolve(ctx, dir)).To(MatchError(And(ContainSubstring("GOPROXY=off"), ContainSubstring("--framework-path"))))
	})

	It("quotes the path of a checkout", func() {
		link := filepath.Join(GinkgoT().TempDir(), "my trellis")
		Expect(os.Symlink(testenv.Root(""), link)).To(Succeed())
		framework, err := scaffold.FindFramework(link + "/")
		Expect(err).NotTo(HaveOccurred())
		Expect(scaffold.Render("acme", "Network", framework)).To(HaveKeyWithValue("go.mod", ContainSubstring(`=> "`+link+`"`)))
	})
})

var _ = Describe("Write", func() {
	var dir, mine string
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		mine = filepath.Join(dir, ".notes")
		Expect(os.WriteFile(mine, []byte("mine"), 0o600)).To(Succeed())
	})
	AfterEach(func() {
		Expect(os.ReadDir(dir)).To(HaveLen(1))
		Expect(os.ReadFile(mine)).To(BeEquivalentTo("mine"))
	})

	It("refuses a folder that is not empty", func() {
		Expect(render("acme", "Network").Write(dir)).To(MatchError(ContainSubstring("is not empty (it has .notes)")))
	})

	It("refuses a file", func() {
		Expect(render("acme", "Network").Write(mine)).To(MatchError(ContainSubstring("empty or new folder")))
	})

	It("takes back what it has written when it fails", func() {
		Expect(scaffold.Files{"a": nil, "b/c": nil, "b/c/d": nil}.Write(filepath.Join(dir, "new", "deep"))).To(MatchError(ContainSubstring("not a directory")))
	})
})
