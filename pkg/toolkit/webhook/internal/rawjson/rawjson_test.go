package rawjson_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/internal/rawjson"
)

func TestRawJSON(t *testing.T) { specs.Run(t, "Raw JSON") }

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// patched applies the patch with the library that the API server uses.
func patched(g Gomega, sent, before, after string) string {
	operations := rawjson.Patch([]byte(sent), []byte(before), []byte(after))
	if len(operations) == 0 {
		return sent
	}
	patch, err := jsonpatch.DecodePatch([]byte(encode(operations)))
	g.Expect(err).NotTo(HaveOccurred())
	result, err := patch.Apply([]byte(sent))
	g.Expect(err).NotTo(HaveOccurred(), encode(operations))
	return string(result)
}

// document draws from few words, so that two have much in common.
func document(depth int) *rapid.Generator[any] {
	words := rapid.SampledFrom([]string{"name", "key", "a/b", "~", `"}`, `\`, "<ü>", ""})
	choices := []*rapid.Generator[any]{words.AsAny(), rapid.IntRange(-1, 1).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		inner := document(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(words, inner, 0, 3).AsAny(), rapid.SliceOfN(rapid.MapOfN(words, inner, 0, 3), 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

var _ = Describe("A patch", func() {
	DescribeTable("changes only what the mutator did", func(sent, before, after, expected string) {
		wrap := func(text string) string { return `{"v":` + strings.ReplaceAll(text, "'", `"`) + "}" }
		Expect(patched(Default, wrap(sent), wrap(before), wrap(after))).To(MatchJSON(wrap(expected)))
	},
		Entry("beside an unknown field", "{'a':1,'x':1}", "{'a':1}", "{'a':2}", "{'a':2,'x':1}"),
		Entry("without a default that was not sent", "{'a':1}", "{'a':1,'d':0}", "{'a':2,'d':0}", "{'a':2}"),
		Entry("in a field that was not sent", "{}", "{'d':0}", "{'d':1}", "{'d':1}"),
		Entry("below a field that was not sent", "{}", "{'d':{'e':{}}}", "{'d':{'e':{'f':1}}}", "{'d':{'e':{'f':1}}}"),
		Entry("below a null", "{'d':null}", "{'d':{}}", "{'d':{'e':1}}", "{'d':{'e':1}}"),
		Entry("removing a field that was not sent", "{'a':1}", "{'a':1,'d':0}", "{'a':1}", "{'a':1}"),
		Entry("in a field that the type left out as empty", "{'d':{'x':1}}", "{}", "{'d':{'e':1}}", "{'d':{'x':1,'e':1}}"),
		Entry("beside a value that the type spells otherwise", "{'q':'1000m','a':1}", "{'q':'1','a':1}", "{'q':'1','a':2}", "{'q':'1000m','a':2}"),
		Entry("with a number too long for a float", "{'a':1}", "{'a':1}", "{'a':9007199254740993}", "{'a':9007199254740993}"),
		Entry("in a list that a default filled", "[]", "[1]", "[1,2]", "[1,2]"),
		Entry("inserting before an item", "[{'name':'a','x':1}]", "[{'name':'a'}]", "[{'name':'b'},{'name':'a'}]", "[{'name':'b'},{'name':'a','x':1}]"),
		Entry("removing the first item", "[{'name':'a','x':1},{'name':'b','x':2}]", "[{'name':'a'},{'name':'b'}]", "[{'name':'b'}]", "[{'name':'b','x':2}]"),
		Entry("putting another in an item's place", "[{'name':'a','x':1}]", "[{'name':'a'}]", "[{'name':'b'}]", "[{'name':'b'}]"),
		Entry("renaming an item", "[{'name':'a','i':1,'x':1}]", "[{'name':'a','i':1}]", "[{'name':'b','i':1}]", "[{'name':'b','i':1,'x':1}]"),
		Entry("editing one of two namesakes and removing the other", "[{'name':'a','p':1,'x':1},{'name':'a','p':2,'x':2}]",
			"[{'name':'a','p':1},{'name':'a','p':2}]", "[{'name':'a','p':2,'r':1}]", "[{'name':'a','p':2,'r':1,'x':2}]"),
		Entry("editing one of two that look alike", "[{'p':1,'x':1},{'p':1,'x':2}]", "[{'p':1},{'p':1}]", "[{'p':2},{'p':1}]", "[{'p':2,'x':1},{'p':1,'x':2}]"),
		Entry("editing a nameless item and inserting before it", "[{'p':1,'q':1,'x':1}]", "[{'p':1,'q':1}]", "[{'p':5},{'p':1,'q':2}]", "[{'p':5},{'p':1,'q':2,'x':1}]"),
		Entry("editing the only field of a nameless item and appending", "[{'ref':{'name':'a','x':1}}]", "[{'ref':{'name':'a'}}]",
			"[{'ref':{'name':'a','o':1}},{'ref':{'name':'b'}}]", "[{'ref':{'name':'a','o':1,'x':1}},{'ref':{'name':'b'}}]"),
		Entry("giving an item a name", "[{'p':1,'x':1}]", "[{'p':1}]", "[{'name':'a','p':1}]", "[{'name':'a','p':1,'x':1}]"),
	)

	It("turns any document into any other", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			before, after := map[string]any{"v": document(3).Draw(t, "before")}, map[string]any{"v": document(3).Draw(t, "after")}
			spaced, _ := json.MarshalIndent(before, " ", "\t")
			g := NewGomega(func(message string, _ ...int) { t.Fatal(message) })
			g.Expect(patched(g, string(spaced), encode(before), encode(after))).To(MatchJSON(encode(after)))
		})
	})

	It("keeps each item's unknown fields with it, however a list is shuffled, cut and edited", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			item := func(name, value int, known bool) map[string]int {
				if known || name >= 100 {
					return map[string]int{"name": name, "value": value}
				}
				return map[string]int{"name": name, "value": value, "unknown": name}
			}
			sent, before, after, expected := []any{}, []any{}, []any{}, []any{}
			names := []int{100, 101}
			for name := range rapid.IntRange(0, 60).Draw(t, "length") {
				sent, before, names = append(sent, item(name, name, false)), append(before, item(name, name, true)), append(names, name)
			}
			for _, name := range rapid.Permutation(names).Draw(t, "order")[rapid.IntRange(0, len(names)).Draw(t, "cut"):] {
				value := name + 1000*rapid.IntRange(0, 1).Draw(t, "edited")
				after, expected = append(after, item(name, value, true)), append(expected, item(name, value, false))
			}
			g := NewGomega(func(message string, _ ...int) { t.Fatal(message) })
			g.Expect(patched(g, encode(sent), encode(before), encode(after))).To(MatchJSON(encode(expected)))
		})
	})

	It("has one operation for one new item in a long list", func() {
		var items []string
		for i := range 1000 {
			items = append(items, fmt.Sprint("--flag-", i))
		}
		before := []byte(encode(items))
		Expect(rawjson.Patch(before, before, []byte(encode(slices.Insert(items, 1, "new"))))).To(HaveLen(1))
	})
})

// FuzzMembers holds the splitter to encoding/json on valid input, and to not panicking on the rest.
func FuzzMembers(f *testing.F) {
	for _, text := range []string{`{}`, ` { "a" : [1, {"b":"}\"\\"}] , "\u0063":null } `, `{"a":1,"a":2}`, `{"a":}`, `{"a":1,}`, `{"a":"\`, `{"`, `[1]`, `{"a":1}x`, ``} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var expected rawjson.Object
		found := rawjson.Members(text)
		if json.Unmarshal(text, &expected) == nil && strings.ToValidUTF8(string(text), "") == string(text) &&
			((found == nil) != (expected == nil) || !maps.EqualFunc(found, expected, slices.Equal)) {
			t.Fatalf("found %q, not %q", found, expected)
		}
	})
}
