package scaffold_test

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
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

// render fills in the checkout, and the name acme.
func render(opts scaffold.Options) scaffold.Files {
	GinkgoHelper()
	opts.Name, opts.Framework = cmp.Or(opts.Name, "acme"), cmp.Or(opts.Framework, checkout())
	files, err := scaffold.Render(opts)
	Expect(err).NotTo(HaveOccurred())
	return files
}

func serving(kinds ...string) scaffold.Options { return scaffold.Options{Name: "acme", Kinds: kinds} }

var _ = Describe("Render", func() {
	It("knows every kind of Gardener's", func() {
		Expect(scaffold.Kinds()).To(ConsistOf(sets.List(extensionsv1alpha1.AllExtensionKinds)))
	})

	DescribeTable("refuses the name", func(name, text string) {
		Expect(scaffold.Render(scaffold.Options{Name: name, Kinds: []string{"Network"}})).Error().To(MatchError(ContainSubstring(text)))
	},
		Entry(nil, "", "lower-case"), Entry(nil, "Acme", "lower-case"), Entry(nil, "a_b", "lower-case"), Entry(nil, "../a", "lower-case"),
		Entry(nil, "a-", "lower-case"), Entry(nil, "1a", "start with a letter"), Entry(nil, "a\n", "lower-case"),
		Entry(nil, strings.Repeat("a", 54), "up to 53"), Entry(nil, "nul", "Go reserves it"), Entry(nil, "v1", "Go reserves it"),
		Entry(nil, "trellis-common", "another meaning"),
	)

	DescribeTable("refuses", func(opts scaffold.Options, text string) {
		Expect(scaffold.Render(opts)).Error().To(MatchError(ContainSubstring(text)))
	},
		Entry("a mistyped kind", serving("DNSRecrod"), "as in Widget.example.com"),
		Entry("a kind twice", serving("Network", " network.extensions.gardener.cloud"), "twice"),
		Entry("a kind in lower case", serving("widget.example.com"), "start with a capital"),
		Entry("a kind that is another's list", serving("WidgetList.example.com"), "other things"),
		Entry("a group without a dot", serving("Widget.acme"), "a domain of yours"),
		Entry("a group that is none", serving("Widget.example.com/v1"), "a domain of yours"),
		Entry("Gardener's group", serving("Widget.extensions.gardener.cloud"), "is taken"),
		Entry("two groups", serving("Widget.example.com", "Gadget.example.org"), "one group"),
		Entry("an unknown template", scaffold.Options{Name: "acme", Template: "dns"}, "basic, cloud, addon"),
		Entry("an add-on of a Worker", scaffold.Options{Name: "acme", Template: "AddOn", Kinds: []string{"Worker"}}, "an add-on serves one kind"),
		Entry("a bad module path", scaffold.Options{Name: "acme", Template: "cloud", Module: "my module"}, "--module"),
	)

	It("writes only what the provider has a use for", func() {
		Expect(slices.Collect(maps.Keys(render(serving("Network"))))).NotTo(ContainElement(MatchRegexp(`credentials|^api/|crds`)))
		Expect(slices.Collect(maps.Keys(render(serving("Widget.example.com"))))).NotTo(ContainElement(HavePrefix("gardener/")))
	})

	It("requires a release by its version, and says what to do if that cannot be fetched", func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		files := render(scaffold.Options{Template: "cloud", Framework: scaffold.Framework{Version: "v0.999.0"}})
		Expect(files["go.mod"]).To(And(ContainSubstring("require github.com/trellis-kit/trellis v0.999.0"), Not(ContainSubstring("replace"))))

		GinkgoT().Setenv("GOPROXY", "off")
		Expect(files.Write(dir)).To(Succeed())
		Expect(scaffold.Resolve(ctx, dir)).To(MatchError(And(ContainSubstring("GOPROXY=off"), ContainSubstring("--framework-path"))))
	})

	It("quotes the path of a checkout", func() {
		link := filepath.Join(GinkgoT().TempDir(), "my trellis")
		Expect(os.Symlink(testenv.Root(""), link)).To(Succeed())
		framework, err := scaffold.FindFramework(link + "/")
		Expect(err).NotTo(HaveOccurred())
		Expect(render(scaffold.Options{Template: "cloud", Framework: framework})).To(HaveKeyWithValue("go.mod", ContainSubstring(`=> "`+link+`"`)))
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
		Expect(render(serving("Network")).Write(dir)).To(MatchError(ContainSubstring("is not empty (it has .notes)")))
	})

	It("refuses a file", func() {
		Expect(render(serving("Network")).Write(mine)).To(MatchError(ContainSubstring("empty or new folder")))
	})

	It("takes back what it has written when it fails", func() {
		Expect(scaffold.Files{"a": nil, "b/c": nil, "b/c/d": nil}.Write(filepath.Join(dir, "new", "deep"))).To(MatchError(ContainSubstring("not a directory")))
	})
})
