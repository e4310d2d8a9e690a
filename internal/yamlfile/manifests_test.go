package yamlfile_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

var small = yamlfile.Limits{Text: 1 << 10}

// bomb has 250 bytes, and comes to 4,000.
var bomb = "[&a " + strings.Repeat("x", 120) + strings.Repeat(",*a", 32) + "]"

func TestCheckAliasesReadsOnlyDocumentsThatMayHaveOne(t *testing.T) {
	for name, check := range map[string]func([]byte, yamlfile.Limits) error{"Kubernetes": yamlfile.CheckAliases, "Helm": yamlfile.CheckAliasesForHelm} {
		t.Run(name, func(t *testing.T) {
			g, half := NewWithT(t), "[&a "+strings.Repeat("x", 200)+", *a, *a]"
			g.Expect(check([]byte("make *.o 2>&1 && rm *tmp {"), small)).To(Succeed())
			g.Expect(check([]byte("\ufeffa: &a x\r\nb: *a\r\n--- # Next\r\nc: '\ufeff"), small)).To(Succeed())
			g.Expect(check([]byte("a: 1\n---\nb: &a x\nc: *a\nd: e: f"), small)).To(MatchError(HavePrefix("document 2: line 3")))
			g.Expect(check([]byte(inUTF16(bomb)), small)).To(MatchError(ContainSubstring("not UTF-8")))
			g.Expect(check([]byte(half), small)).To(Succeed())
			g.Expect(check([]byte(half+"\n---\n"+half), small)).To(MatchError(ContainSubstring("limit of 1 KiB")))
			g.Expect(check([]byte("%TAG ! tag:example.test,2026:\r---\ra: !b c"), small)).To(MatchError(ContainSubstring("%TAG")))
		})
	}
	NewWithT(t).Expect(yamlfile.CheckAliasesForHelm([]byte("------\na: &a x\nb: *a\n---c: d"), small)).To(Succeed())
}

// Each of these returns the longest JSON that a real reader makes of one document.

func readByKubernetes(text string) (longest int) {
	type decoder interface{ Decode(any) error }
	for _, d := range []decoder{utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 1024), utilyaml.NewYAMLToJSONDecoder(strings.NewReader(text))} {
		for document := (json.RawMessage{}); d.Decode(&document) == nil; {
			longest = max(longest, len(document))
		}
	}
	return longest
}

func readByHelm(text string) (longest int) {
	for _, document := range releaseutil.SplitManifests(text) {
		converted, _ := yaml.YAMLToJSON([]byte(document))
		longest = max(longest, len(converted))
	}
	return longest
}

// readForUninstall splits twice, and gives each part to Kubernetes' reader, as Helm does with a stored manifest.
func readForUninstall(text string) (longest int) {
	for _, part := range releaseutil.SplitManifests(text) {
		again := slices.Collect(maps.Values(releaseutil.SplitManifests(part)))
		longest = max(longest, readByHelm(part), readByKubernetes("\n---\n"+strings.Join(again, "\n---\n")))
	}
	return longest
}

// disguises are what readers disagree about.
var disguises = []string{
	"\n", "\n", "\n", "\r", "\u2028", "\u0085", "\n---", "\n---\n", "---", "...", " ", "  ", "\t", "\u00a0", "\ufeff", "\ufeff\ufeff", "\n#", "\xff\xfe", "#", " #", "#: ",
	"'", "'", `"`, "a: ", "a: |\n", "a: 1\n", "{}", `{"a":1}`, "{", "}", "[", "]", ",", "- ", "~: 1\n", "\n---#: '\n", "\n--- #\r'\n", "\n#'",
}

func disguised(before, after []byte) string {
	spell := func(choices []byte) (text string) {
		for _, choice := range choices[:min(len(choices), 12)] {
			text += disguises[int(choice)%len(disguises)]
		}
		return text
	}
	return spell(before) + bomb + spell(after)
}

func expectNoneHidden(t *testing.T, text string) {
	t.Helper()
	for name, c := range map[string]struct {
		refusal error
		readers []func(string) int
	}{
		"CheckAliases":        {yamlfile.CheckAliases([]byte(text), small), []func(string) int{readByKubernetes}},
		"CheckAliasesForHelm": {yamlfile.CheckAliasesForHelm([]byte(text), small), []func(string) int{readByHelm}},
		"CheckManifests":      {yamlfile.CheckManifests(small, text), []func(string) int{readByKubernetes, readByHelm, readForUninstall}},
	} {
		if c.refusal == nil && slices.ContainsFunc(c.readers, func(read func(string) int) bool { return read(text) > 2*small.Text }) {
			t.Fatalf("%s takes %q, which a reader expands", name, strings.Replace(text, bomb, "BOMB", 1))
		}
	}
}

func TestAliasesCannotHideFromTheRealReaders(t *testing.T) {
	g := NewWithT(t)
	g.Expect([]int{readByKubernetes(bomb), readByHelm(bomb), readForUninstall(bomb)}).To(HaveEach(BeNumerically(">", 2*small.Text)))
	for _, before := range []string{"a: 1\n---#: '\n", "a: 1\n--- #\r'\n", "a: 1\n--- #\u2028'\n", "--- ---#: '\n", "{}\n---#: ", "\ufeff\ufeff#\n#b: ", "--- ---\n  a: |\n  b: '\nc: "} {
		expectNoneHidden(t, before+bomb+" #'\n#'")
	}
	random := rand.NewChaCha8([32]byte{1})
	for i := range 3000 {
		choices := make([]byte, 8)
		_, _ = random.Read(choices)
		expectNoneHidden(t, disguised(choices[:i%7], choices[6:6+i%3]))
	}
}

func FuzzAliases(f *testing.F) {
	f.Add([]byte{0}, []byte{0})
	f.Fuzz(func(t *testing.T, before, after []byte) { expectNoneHidden(t, disguised(before, after)) })
}
