package values_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestValues(t *testing.T) { specs.Run(t, "CNI values") }

func parse(text string) values.Values {
	GinkgoHelper()
	tree, err := values.Parse(text)
	Expect(err).NotTo(HaveOccurred())
	return tree
}

var _ = DescribeTable("Parse reads", func(file string) {
	text, err := values.Text([]byte(file))
	Expect(err).NotTo(HaveOccurred())
	Expect(parse(text)).To(Equal(values.Values{"a": values.Values{"b": 1.0}}))
},
	Entry("YAML between markers", "---\n# Note\na:\n  b: 1\n---\n"),
	Entry("YAML after an empty document", "---\n# Note\n---\na:\n  b: 1\n"),
	Entry("two documents", "a: {b: 2}\n---\na: {b: 1}"),
	Entry("JSON with tabs", "{\n\t\"a\": {\"b\": 1}\n}"),
	Entry("what Notepad saves", "\ufeffa:\r\n  b: 1\r\n"),
	Entry("what PowerShell saves", "\xff\xfe"+strings.Join(strings.Split("a: {b: 1}", ""), "\x00")+"\x00"),
	Entry("UTF-16 without its mark", strings.Join(strings.Split("a: {b: 1}", ""), "\x00")+"\x00"),
	Entry("UTF-16 with the high byte first", "\x00"+strings.Join(strings.Split("a: {b: 1}", ""), "\x00")),
	Entry("more comments than values may weigh", "# "+strings.Repeat("x", 2*values.MaxSize)+"\na: {b: 1}"),
	Entry("a merged key that is overridden", "a:\n  <<: {b: 2}\n  b: 1"),
)

var _ = It("reads JSON's own escapes, and no text as no values", func() {
	Expect(parse(`{"a": "10.0.0.0\/8"}`)).To(Equal(values.Values{"a": "10.0.0.0/8"}))
	Expect(parse("# Nothing")).To(Equal(values.Values{}))
})

var _ = DescribeTable("Parse refuses", func(text, complaint string) {
	Expect(values.Parse(text)).Error().To(MatchError(ContainSubstring(complaint)))
},
	Entry("bad syntax", "a: 1\nb: [", "line 2"),
	Entry("a no-break space", "a:\n  b:\u00a01", "line 2 has a no-break space"),
	Entry("a list", "- a", "must be a map"),
	Entry("a repeated key", "a: {b: 1}\na: {c: 2}", `key "a" already set`),
	Entry("a template", "a: {b: [x, '{{ now }}']}", `a.b[1] contains "{{"`),
	Entry("a template in a key", "'{{ now }}': 1", `contains "{{"`),
	Entry("an escaped template", `{"a": "\u007b\u007b now }}"}`, `a contains "{{"`),
	Entry("a long text", "# "+strings.Repeat("x", values.MaxText), "limit of 512 KiB"),
	Entry("much JSON", `{"a": "`+strings.Repeat("x", values.MaxSize)+`"}`, "limit of 128 KiB"),
	Entry("a short text that expands", "a: &a "+strings.Repeat("x", 4096)+"\nb: ["+strings.Repeat("*a,", 40)+"]", "limit of 128 KiB"),
	Entry("one key, over and over", strings.Repeat("mtu: 1\n", 10_000), `line 2: key "mtu" already set`),
	Entry("deep YAML", strings.Repeat("{a: ", 9000)+strings.Repeat("}", 9000), "limit of 100 levels"),
	Entry("deep JSON", strings.Repeat(`{"a":`, 9000)+"1"+strings.Repeat("}", 9000), "limit of 100 levels"),
	Entry("many values under a long key", `{"`+strings.Repeat("x", 60_000)+`": [`+strings.Repeat("1,", 30_000)+"1]}", "limit of 512 bytes"),
)

var _ = It("flattens no further below a long name", func() {
	flat := func(last string) map[string]string {
		return values.Flatten(parse("a: [{name: " + strings.Repeat("x", 2000) + ", b: [1, 2, " + last + "]}]"))
	}
	Expect(flat("3")).To(And(HaveLen(1), Not(Equal(flat("4")))))
})

var _ = It("merges maps, lets all else replace, and changes no layer", func() {
	const lowest = "{a: {b: true, c: [1, 2], d: 1, e: 1}}"
	lower := parse(lowest)
	merged := values.Merge(lower, parse("{a: {b: false, c: [3], d: null}}"))
	Expect(merged).To(Equal(parse("{a: {b: false, c: [3], d: null, e: 1}}")))
	values.Set(values.Merge(lower), "a.e", 2)
	Expect(lower).To(Equal(parse(lowest)))
})
