package imagevector_test

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
)

func TestImageVector(t *testing.T) { specs.Run(t, "Image vector") }

const embedded = `images:
- name: agent
  sourceRepository: example.com/agent
  repository: example.com/agent
  tag: v1
  labels: [{name: team, value: {a: b}}]
- {name: pinned, ref: "example.com/pinned:v1"}
- {name: digest, repository: example.com/digest, tag: "sha256:abc"}
- {name: proxy, repository: example.com/proxy}
- {name: manager, repository: any, tag: t}
- {name: manager, repository: range, tag: t, targetVersion: ">= 1.33"}
- {name: manager, repository: later, tag: t, targetVersion: ">= 1.32"}
- {name: manager, repository: exact, tag: t, targetVersion: 1.33.4}
- {name: manager, repository: both, tag: t, targetVersion: 1.34.x, runtimeVersion: 1.30}
- {name: manager, repository: arm, tag: t, architectures: [arm64]}
`

type query = imagevector.Query

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func overwritten(content string) (*imagevector.Vector, error) {
	file := filepath.Join(GinkgoT().TempDir(), "overwrite.yaml")
	Expect(os.WriteFile(file, []byte(content), 0o600)).To(Succeed())
	GinkgoT().Setenv("IMAGEVECTOR_OVERWRITE", file)
	return imagevector.Read("images.yaml", []byte(embedded))
}

var _ = BeforeEach(func() { GinkgoT().Setenv("IMAGEVECTOR_OVERWRITE", "") })

var _ = Describe("Find", func() {
	var vector *imagevector.Vector
	BeforeEach(func() { vector = must(imagevector.Read("images.yaml", []byte(embedded))) })

	DescribeTable("gives", func(name string, q query, wanted string) {
		Expect(vector.FindAll(q, name)).To(Equal(map[string]string{name: wanted}))
	},
		Entry("repository and tag", "agent", query{TargetVersion: "1.33.4"}, "example.com/agent:v1"),
		Entry("a ref", "pinned", query{TargetVersion: "1.33.4"}, "example.com/pinned:v1"),
		Entry("a digest", "digest", query{}, "example.com/digest@sha256:abc"),
		Entry("the target version for a missing tag", "proxy", query{TargetVersion: "v1.33.4"}, "example.com/proxy:v1.33.4"),
		Entry("no tag without one", "proxy", query{}, "example.com/proxy"),
		Entry("the first without versions", "manager", query{}, "any:t"),
		Entry("the open entry if no range fits", "manager", query{TargetVersion: "1.31.0"}, "any:t"),
		Entry("the first of two ranges", "manager", query{TargetVersion: "1.33.0"}, "range:t"),
		Entry("one version before a range, whatever the suffix", "manager", query{TargetVersion: "v1.33.4-gke.1"}, "exact:t"),
		Entry("two ranges before one", "manager", query{TargetVersion: "1.34.0", RuntimeVersion: "1.30.2"}, "both:t"),
		Entry("a sole architecture before several", "manager", query{Architecture: "arm64"}, "arm:t"),
	)

	It("says what is missing, and where", func() {
		Expect(vector.FindAll(query{}, "agent", "other")).Error().To(MatchError(ContainSubstring(`no image "other" in images.yaml; add it`)))
		Expect(vector.Find("agent", query{Architecture: "s390x"})).Error().To(MatchError(ContainSubstring(`architecture "s390x"; add an entry`)))
		Expect(vector.Find("manager", query{TargetVersion: "latest"})).Error().To(MatchError(ContainSubstring(`"latest" is no version`)))
	})
})

var _ = Describe("An overwrite", func() {
	DescribeTable("replaces what it sets", func(entry, name string, q query, wanted, version string) {
		image := must(must(overwritten("images: ["+entry+"]")).Find(name, q))
		Expect([]string{image.String(), image.Version}).To(Equal([]string{wanted, version}))
	},
		Entry("the repository", "{name: agent, repository: mirror}", "agent", query{}, "mirror:v1", "v1"),
		Entry("the tag, but not the version", "{name: agent, tag: v2}", "agent", query{}, "example.com/agent:v2", "v1"),
		Entry("both, by a ref", "{name: agent, ref: 'mirror:v2', version: '2'}", "agent", query{}, "mirror:v2", "2"),
		Entry("a ref, by a repository", "{name: pinned, repository: '[::1]:5000/a', tag: 1.10}", "pinned", query{}, "[::1]:5000/a:1.10", "1.10"),
		Entry("the entry with its range", "{name: manager, repository: mirror, targetVersion: '>= 1.33'}", "manager", query{TargetVersion: "1.33.0"}, "mirror:t", "t"),
		Entry("no entry with another", "{name: manager, repository: mirror}", "manager", query{TargetVersion: "1.33.0"}, "range:t", "t"),
		Entry("nothing, and adds an image", "{name: new, ref: new}", "new", query{}, "new", ""),
	)

	const clean = "images:\n- name: agent\n  repository: mirror\n"
	DescribeTable("gives the same result", func(content string) {
		Expect(must(overwritten(content)).FindAll(query{}, "agent")).To(HaveKeyWithValue("agent", "mirror:v1"))
	},
		Entry("from Notepad", "\ufeff"+strings.ReplaceAll(clean, "\n", "\r\n")),
		Entry("from PowerShell", func() string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
			return encoded
		}()),
		Entry("between document marks", "---\n---\n"+clean+"---\n# end\n"),
		Entry("as JSON", `{"images": [{"name": "agent", "repository": "mirror", "tag": null}]}`),
		Entry("as JSON with escapes that YAML lacks", `{"note": "\ud83d\ude00 \/ \\", "images": [{"name": "agent", "repository": "mirror"}]}`),
		Entry("with capitals and stray space", "Images:\n- NAME: 'agent '\n  Repository: >\n    mirror\n"),
		Entry("with anchors", "a: &a {repository: mirror, name: x}\nb: &b {repository: other}\nimages: [{<<: [*a, *b], name: agent}]"),
	)

	DescribeTable("changes nothing if it is empty", func(content string) {
		Expect(must(overwritten(content)).FindAll(query{}, "agent")).To(HaveKeyWithValue("agent", "example.com/agent:v1"))
	}, Entry(nil, ""), Entry(nil, "# none\n"), Entry(nil, "{}"), Entry(nil, "images:\n"))

	DescribeTable("is refused with its name, the line and the cure", func(content, wanted string) {
		Expect(overwritten(content)).Error().To(MatchError(MatchRegexp(`^IMAGEVECTOR_OVERWRITE: .*overwrite\.yaml: .*` + wanted)))
	},
		Entry("a tab", "images:\n\t- name: a", "line 2.*indent with spaces"),
		Entry("a fence", "```yaml\n"+clean+"```", "line 1: .*Markdown"),
		Entry("a comment in JSON", "// ours\n{\n\"images\": []}", "line 1: .*begin it with #"),
		Entry("a no-break space after a colon", "images:\n- name:\u00a0agent\n  ref: a", "line 2: .*no-break space"),
		Entry("a name with colour codes", `images: [{name: "\e[1magent", ref: a}]`, `line 1: the name "\\x1b.*only letters`),
		Entry("an entry that sets nothing", "images:\n- name: agent\n  repository:", "line 2: .*sets nothing"),
		Entry("a range without quotes", clean+"  targetVersion: >= 1.33", "line 4.*quote a value that begins with a sign such as >"),
		Entry("a bad range", clean+"  runtimeVersion: new", "line 4: the runtimeVersion .* write one such as"),
		Entry("a bare list", "- name: agent", `line 1: there is no key "images"`),
		Entry("a chart's values", "imageVectorOverwrite: x", `line 1: there is no key "images"`),
		Entry("a missing dash", "images:\n  name: agent", "line 2: images must be a list"),
		Entry("a missing space", "images:\n- name:agent", "line 2: .*space after the colon"),
		Entry("two images run together", clean+"  name: proxy", "line 4: name is given twice"),
		Entry("a field too far left", clean+"tag: v2", "line 4: tag belongs to an image; indent"),
		Entry("a no-break space", clean+"\u00a0\u00a0tag: v2", "line 4: .*no-break space"),
		Entry("a plural", clean+"  tags: v2", `line 4: the field "tags" is unknown; write tag`),
		Entry("a singular", clean+"  architecture: arm64", "line 4: .*write architectures"),
		Entry("swapped letters", clean+"  tga: v2", "line 4: .*write tag"),
		Entry("a snake's case", clean+"  target_version: 1.x", "line 4: .*write targetVersion"),
		Entry("one architecture", clean+"  architectures: arm64", "line 4: architectures must be a list"),
		Entry("no name", "images: [{ref: a}]", "line 1: the image has no name"),
		Entry("a name in capitals", "images: [{name: Agent, ref: a}]", `line 1: .*write "agent"`),
		Entry("an empty tag", clean+"  tag: ''", "line 4: tag is empty"),
		Entry("a URL", "images: [{name: agent, repository: 'https://a/b'}]", "line 1: .*remove .*https://"),
		Entry("more than an image", clean+`  tag: "v1\nprivileged: true"`, `line 4: the tag "v1\\nprivileged: true" cannot be`),
		Entry("a tag in the repository", "images: [{name: agent, repository: 'a:v2'}]", `line 1: .*"a:v2:v1".* as ref`),
		Entry("a tag that a ref would hide", "images: [{name: pinned, tag: v2}]", "line 1: .*give either ref, or repository and tag"),
		Entry("a tag for no entry", "images: [{name: agent, tag: v2, targetVersion: 1.x}]", "line 1: .*neither ref nor repository"),
		Entry("a second document", clean+"---\n"+clean, "line 4: a second document"),
		Entry("a bad certificate", "caBundle: {inline: x}", "line 1: caBundle.inline holds no certificate"),
		Entry("too much text", clean+strings.Repeat("#", 1<<20), "limit of 1 MiB; keep only"),
		Entry("an alias of itself", "images: &a [*a]", "aliases expanded"),
		Entry("a long text, repeated", "a: &a "+strings.Repeat("x", 1<<19)+"\nimages: [*a, *a]", "aliases expanded"),
		Entry("aliases of aliases", func() (text string) {
			for i := range 40 {
				text += fmt.Sprintf("k%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
			}
			return "k0: &a0 x\n" + text
		}(), "aliases expanded"),
	)

	It("must exist", func() {
		GinkgoT().Setenv("IMAGEVECTOR_OVERWRITE", "missing.yaml")
		Expect(imagevector.Read("images.yaml", nil)).Error().To(MatchError(MatchRegexp("^IMAGEVECTOR_OVERWRITE: open missing.yaml.*unset")))
	})

	It("brings a CA bundle", func() {
		server := httptest.NewTLSServer(nil)
		server.Close()
		bundle := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
		Expect(must(overwritten(clean)).CABundle()).To(BeEmpty())
		Expect(must(overwritten(fmt.Sprintf("caBundle: {inline: %q}", bundle))).CABundle()).To(Equal(bundle))
	})
})

var _ = It("The embedded file is named in its errors", func() {
	Expect(imagevector.Read("images.yaml", []byte("images:\n- {name: a, tag: v1}"))).Error().To(MatchError(HavePrefix(`images.yaml: line 2: the image "a" has neither`)))
})
