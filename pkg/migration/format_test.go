package migration

import (
	"bytes"
	"encoding/json"
	"flag"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// awkward are strings that YAML reads as something else, unless they are quoted with care.
var awkward = []string{
	"", " ", "<<", "~", "null", "no", "y", "1.10", "1e3", "0x1f", "0o7", "1_000", "12:30", "2026-01-02", ".inf", "=", "---", "...",
	"# x", "a: b", "- a", "\n", "\r\n", "\t", " \n", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "😀", "'", `"`, `\`,
	"On", "0b1", "-", "+", ".", "_", "1", "0", "e", ":", "?", "\u2029", "2026-01-02 03:04:05", strings.Repeat("long ", 250),
}

func anyText() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) (text string) {
		for _, part := range rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringN(0, 8, -1)), 1, 3).Draw(t, "parts") {
			text += part
		}
		return text
	})
}

func anyJSON(depth int) *rapid.Generator[any] {
	scalars := rapid.OneOf(anyText().AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Float64().Filter(func(f float64) bool { return f != 0 }).AsAny())
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars, rapid.SliceOfN(anyJSON(depth-1), 0, 3).AsAny(), rapid.MapOfN(anyText(), anyJSON(depth-1), 0, 3).AsAny())
}

func TestAnyStateSurvivesTheFileAndAnEditor(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		NewWithT(t).Expect(seed.Value.Set("1")).To(Succeed())
	}
	trailingSpace := regexp.MustCompile(`[ \t]+\n`)
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		obj := objectOf(map[string]any{
			"apiVersion": "example.test/v1", "kind": "Widget", "metadata": map[string]any{"namespace": "team", "name": "gear", "uid": "1"},
			"status": map[string]any{"state": rapid.MapOfN(anyText(), anyJSON(2), 1, 6).Draw(t, "state")},
		})
		home := objectOf(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "team"}})
		var file bytes.Buffer
		g.Expect((&Backup{home: home, objects: []*object{obj}}).WriteTo(&file)).To(BeNumerically(">", 0))

		edited := bytes.ReplaceAll(trailingSpace.ReplaceAll(file.Bytes(), []byte("\n")), []byte("\n"), []byte("\r\n"))
		read, err := ReadBackup(bytes.NewReader(edited), "file")
		g.Expect(err).NotTo(HaveOccurred())
		want, err := json.Marshal(obj.Object)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Marshal(read.objects[0].Object)).To(Equal(want))
	})
}

func TestAnAwkwardKeyLeavesTheRestOfTheFileAsItIs(t *testing.T) {
	home := objectOf(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "team"}, "<<": "merge"})
	var file strings.Builder
	g := NewWithT(t)
	g.Expect((&Backup{home: home}).WriteTo(&file)).To(BeNumerically(">", 0))
	g.Expect(file.String()).To(ContainSubstring("\nnamespace:\n  \"<<\": merge\n  apiVersion: v1\n"))
}

func TestNoBackupIsWrittenThatIsTooLargeToRead(t *testing.T) {
	home := objectOf(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "team"}})
	var file bytes.Buffer
	_, err := (&Backup{home: home}).writeWithin(&file, 100)
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("the limit is")))
	NewWithT(t).Expect(file.Len()).To(BeZero())
}
