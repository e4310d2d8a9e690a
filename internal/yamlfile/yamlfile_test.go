package yamlfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

var limits = yamlfile.Limits{Text: 512 << 10, Content: 256 << 10, Values: 50_000, UniqueKeys: true}

func read(file string) (string, error) {
	text, err := yamlfile.Read(strings.NewReader(file), limits.Text)
	if err != nil {
		return "", err
	}
	documents, err := yamlfile.Documents(text, limits)
	return string(bytes.Join(documents, []byte(" "))), err
}

func inUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var readable = map[string]string{
	"a: é\n":                            `{"a":"é"}`,
	"\ufeffa: é\r\n":                    `{"a":"é"}`,
	inUTF16("a: é\r\n"):                 `{"a":"é"}`,
	"# Nothing\n---\n":                  ``,
	"---\n---\na: 1\r---\rb: 2\r...\r":  `{"a":1} {"b":2}`,
	"\ufeffa: 1\r\n---\r\n\ufeffb: 2":   `{"a":1} {"b":2}`,
	"\ufeff {\"a\":\t\"\\ud83d\\/\"}\n": "{\"a\":\t\"\\ud83d\\/\"}",
	"{\"a\":1}\n{\"b\":2}\n":            `{"a":1} {"b":2}`,
	"{\"a\":1}\n---\n{b: 2}\n":          `{"a":1} {"b":2}`,
	"a: &a {b: 1}\nc: {<<: *a, b: 2}":   `{"a":{"b":1},"c":{"b":2}}`,
	nested(100):                         nested(100),
	"#\n" + nested(100):                 nested(100),
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	for file, wanted := range readable {
		NewWithT(t).Expect(read(file)).To(Equal(wanted), "%q", file)
	}
}

func TestMeansWhatKubernetesMeans(t *testing.T) {
	const text = "a: [yes, off, 0777, 1e3, 1.10, ~, 2001-01-01, 9007199254740993, !!binary eA==]\n1: a\nno: b\n1.5: c"
	wanted, _ := yaml.YAMLToJSON([]byte(text))
	NewWithT(t).Expect(read(text)).To(Equal(string(wanted)))
}

func TestTheLastKeyWinsUnlessTheyMustBeUnique(t *testing.T) {
	NewWithT(t).Expect(yamlfile.Documents([]byte("a: 1\na: 2"), yamlfile.Limits{Text: 100})).To(Equal([][]byte{[]byte(`{"a":2}`)}))
}

var malformed = map[string]string{
	"a: *sesame":            "put it in quotes",
	"a: {{sesame}}":         "line 1: a value begins",
	"a: !!int sesame":       "put it in quotes",
	"a: .inf":               "put it in quotes",
	"a: sesame\na: sesame":  `line 2: key "a" already set`,
	"a: 1\n---\nb:\n\t- c":  "line 4",
	"```yaml\na: sesame```": "Markdown fence",
	"a:\u00a0b\nc: d":       "line 1: YAML takes no-break spaces",
	"a: s\xe9same":          "save it as UTF-8",
	inUTF16("a: b")[2:]:     "save it as UTF-8",
}

func TestNamesTheCauseAndQuotesNoValue(t *testing.T) {
	for file, wanted := range malformed {
		NewWithT(t).Expect(read(file)).Error().To(MatchError(And(ContainSubstring(wanted), Not(ContainSubstring("sesame")))), "%q", file)
	}
}

func TestRefusesInLittleMemory(t *testing.T) {
	lines := []byte("k0: &a0 x\n")
	for i := range 80 {
		lines = fmt.Appendf(lines, "k%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	doubling := string(lines)
	long := "a: &a " + strings.Repeat("x", 200_000)
	tagged := "%TAG ! " + strings.Repeat("x", 20_000) + "\n---\n[" + strings.Repeat("!a 1,", 2000) + "]"
	for name, c := range map[string]struct{ file, wanted string }{
		"a long comment":         {strings.Repeat("#", 1<<20), "limit of 512 KiB"},
		"one key, again":         {strings.Repeat("mtu: 1\n", 10_000), `line 2: key "mtu" already set`},
		"a long anchor":          {long + "\nb: [" + strings.Repeat("*a,", 3000) + "]", "limit of 256 KiB"},
		"aliases in documents":   {long + strings.Repeat("\n--- *a", 3000), "limit of 256 KiB"},
		"aliases of aliases":     {doubling, "limit of 50000"},
		"mostly aliases":         {"a: &a [" + strings.Repeat("x,", 200) + "]\nb: [" + strings.Repeat("*a,", 230) + "]", "limit of the YAML parser"},
		"a long prefix of tags":  {tagged, "%TAG"},
		"the same on an old Mac": {"#\r" + strings.ReplaceAll(tagged, "\n", "\r"), "%TAG"},
		"an alias of itself":     {"&a [*a]", "contains itself"},
		"depth by aliases":       {"a: &a " + nested(60) + "\nb: " + strings.Replace(nested(60), "[]", "[*a]", 1), "limit of 100 levels"},
		"deep JSON":              {nested(101), "limit of 100 levels"},
		"deep YAML":              {strings.Repeat("- ", 9000), "limit of 100 levels"},
		"deeper than it parses":  {nested(20_000), "limit of 100 levels"},
		"long JSON":              {`["\"` + strings.Repeat("x", 300_000) + `"]`, "limit of 256 KiB"},
		"dense JSON":             {"[" + strings.Repeat("1,", 100_000) + "1]", "limit of 50000"},
		"dense YAML":             {"[" + strings.Repeat("a,", 250_000) + "a]", "limit of 50000"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := read(c.file)
			runtime.ReadMemStats(&after)
			g := NewWithT(t)
			g.Expect(err).To(MatchError(ContainSubstring(c.wanted)))
			g.Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 24<<20))
			_, isLimit := errors.AsType[yamlfile.LimitError](err)
			g.Expect(isLimit).To(Equal(name != "one key, again"))
		})
	}
}

func TestCheckFindsATagDirectiveInUTF16(t *testing.T) {
	g := NewWithT(t)
	g.Expect(yamlfile.Check([]byte(inUTF16("%TAG ! x\n---\na: !b c")), limits)).To(MatchError(ContainSubstring("%TAG")))
	g.Expect(yamlfile.Check([]byte("script: |\n  %TAG is replaced\n"), limits)).To(Succeed())
}

// Behind two byte order marks, one version of the parser takes the second line for a comment, and the other does not.
func TestNothingHidesBehindByteOrderMarks(t *testing.T) {
	g, hidden := NewWithT(t), "\ufeff\ufeff#\n#b: "
	g.Expect(yamlfile.Check([]byte(hidden+bomb), small)).To(MatchError(ContainSubstring("byte order mark")))
	g.Expect(yamlfile.Check([]byte(inUTF16(hidden+bomb)), small)).To(MatchError(ContainSubstring("byte order mark")))
	g.Expect(yamlfile.Documents([]byte("\ufeff"+hidden+nested(101)), limits)).Error().To(MatchError(ContainSubstring("limit of 100 levels")))
	fromYaml := yamlfile.HelmFunctions()["fromYaml"].(func(string) (map[string]any, error))
	g.Expect(fromYaml(hidden + nested(101))).Error().To(MatchError(ContainSubstring("limit of 100 levels")))
}

func TestNodesKeepLinesAndSpellings(t *testing.T) {
	g := NewWithT(t)
	documents, err := yamlfile.Nodes([]byte("---\n---\n- &a 1.10\n- *a"), limits)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(documents).To(HaveLen(1))
	g.Expect(documents[0].Content[0].Content).To(HaveEach(And(HaveField("Value", "1.10"), HaveField("Line", 3))))
}

func FuzzDocuments(f *testing.F) {
	for _, seeds := range []map[string]string{readable, malformed} {
		for seed := range seeds {
			f.Add([]byte(seed))
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		small := yamlfile.Limits{Text: 4 << 10, UniqueKeys: true}
		_, _ = yamlfile.Nodes(file, small)
		documents, _ := yamlfile.Documents(yamlfile.UTF8(file), small)
		for _, document := range documents {
			if !json.Valid(document) || len(document) > 8*small.Text {
				t.Fatalf("%q became %q", file, document)
			}
		}
	})
}

// BenchmarkDocuments shows by MB/s and B/op that the cost grows no faster than the text.
func BenchmarkDocuments(b *testing.B) {
	for _, keys := range []int{1000, 10_000, 100_000} {
		text := []byte("base: &a {x: 1}\n")
		for i := range keys {
			text = fmt.Appendf(text, "key%06d: [*a, some text]\n", i)
		}
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := yamlfile.Documents(text, yamlfile.Limits{Text: 8 << 20, UniqueKeys: true}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
