package chart_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
)

func text(value string) chart.Release { return chart.Release{Values: values{"text": value}} }

var _ = Describe("A tenant's text", func() {
	awkward := []string{
		"", "true", "010", "null", " a ", "a: b", "# c", `"`, "'", `\`, "a\n", "\r\n", "\x00\x7f", "\u0085\u2028\ufeff\ufffe", "😀", "*a", "<no value>",
		"{{ .Release.Name }}", `{{ fail "ran" }}`, "x\n  more: y", "x\n---\napiVersion: v1\nkind: Secret",
	}

	It("arrives whole through quote", func() {
		c := configMap("  a: {{ .Values.text | quote }}\n  b: {{ tpl `{{ .Values.text | quote }}` . }}")
		for _, value := range awkward {
			Expect(dataOf(c, text(value))).To(Equal(files{"a": value, "b": value}))
		}
		rapid.Check(GinkgoTB(), func(t *rapid.T) {
			value := strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(awkward), rapid.String()), 0, 4).Draw(t, "parts"), "")
			Expect(dataOf(c, text(value))).To(Equal(files{"a": value, "b": value}))
		})
	})

	DescribeTable("may have lines and quotes where the template keeps them in their field", func(data, wanted string) {
		Expect(dataOf(configMap(data), text("a: \"b\"\n---\nc\n"))).To(ContainElement(wanted))
	},
		Entry("a block", "  a: |\n{{ .Values.text | indent 4 }}", "a: \"b\"\n---\nc\n"),
		Entry("toYaml", "{{ toYaml .Values | indent 2 }}\n", "a: \"b\"\n---\nc\n"),
		Entry("a key", "{{ dict .Values.text `v` | toYaml | indent 2 }}", "v"),
		Entry("base64", "  a: {{ b64enc .Values.text }}", "YTogImIiCi0tLQpjCg=="),
	)

	DescribeTable("is refused where it would be read as YAML", func(data, value string) {
		c := configMap(data)
		Expect(dataOf(c, text("plain"))).NotTo(BeEmpty())
		Expect(c.Render(text(value))).Error().To(says("app/templates/map.yaml", `"text"`, "write text with quote"))
	},
		Entry("a new object", "  a: {{ .Values.text }}", "x\n---\napiVersion: v1\nkind: Secret"),
		Entry("a new field", "  a: {{ .Values.text }}", "x\n  b: y"),
		Entry("a field given again", "  b: x\n  a: {{ .Values.text }}", "x\n  b: y"),
		Entry("out of typed quotes", `  {a: "{{ .Values.text }}"}`, `x", b: "y`),
		Entry("out of single quotes", `  {a: '{{ .Values.text }}'}`, `x', b: 'y`),
		Entry("out of a block, by a break that indent does not know", "  a: |\n{{ .Values.text | indent 4 }}", "x\r  b: y"),
		Entry("out of a block, by one of Unicode's", "  a: |\n{{ .Values.text | indent 4 }}", "x\u2028  b: y"),
		Entry("out of a comment", "  a: b # {{ .Values.text }}", "\n  c: d"),
	)

	It("is refused where its aliases would be expanded past the limit", func() {
		value := "[&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 400) + "]"
		Expect(configMap("  a: {{ .Values.text }}").Render(text(value))).Error().To(says("app/templates/map.yaml", "limit of 32 MiB", "write text with quote"))
		Expect(dataOf(configMap("  a: {{ quote .Values.text }}"), text(value))).To(ContainElement(value))
		hidden := "b\n---\n  a: |\n  b: '\nc: " + value + " #'" // It is a string, until Helm trims the document's first indent.
		Expect(configMap("  a: {{ .Values.text }}").Render(text(hidden))).Error().To(says("limit of 32 MiB"))
	})

	It("cannot nest past the limit behind a fault that Helm reads past", func() {
		c, fault := configMap("  a: {{ .Values.text | fromYaml | toJson | quote }}"), "a: {~: 1}\na: 0\nb: "
		Expect(dataOf(c, text(fault+"1"))).To(ContainElement(`{"a":0,"b":1}`))
		Expect(c.Render(text(fault + strings.Repeat("[", 200) + strings.Repeat("]", 200)))).Error().To(says("limit of 100 levels"))
	})

	DescribeTable("is parsed by a template as in Helm, but within limits", func(function, valid, parsed, faulty string) {
		c := configMap("  a: {{ .Values.text | " + function + " | toJson | quote }}")
		Expect(dataOf(c, text(valid))).To(ContainElement(parsed))
		Expect(dataOf(c, text("neither"))).To(ContainElement(HavePrefix(faulty)))
		aliased := "[&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 50) + "]"
		Expect(c.Render(text(aliased))).Error().To(says(function, "limit of 4 MiB"))
		Expect(dataOf(c, text("a: {~: 1}\na: 0\nb: "+aliased))).To(ContainElement(MatchRegexp(`^.{1,20}line 1: .{1,200}$`)), "nor behind a fault")
	},
		Entry("a map", "fromYaml", "{a: &a 1, b: *a}", `{"a":1,"b":1}`, `{"Error":"error`),
		Entry("a list", "fromYamlArray", "[1, yes]", "[1,true]", `["error`),
	)

	It("is refused where it nests past the limit", func() {
		deep := json.RawMessage(strings.Repeat("[", 9000) + strings.Repeat("]", 9000))
		Expect(configMap("  a: {{ toYaml .Values | quote }}").Render(chart.Release{Values: values{"a": deep}})).Error().To(says("limit of 100 levels"))
	})

	It("is refused as a key that would be read as YAML", func() {
		c := configMap("{{ range $key, $_ := .Values.labels }}\n  {{ $key }}: x{{ end }}")
		Expect(c.Render(chart.Release{Values: values{"labels": files{"a: x\n  b": ""}}})).Error().To(says(`"labels.a: x\n  b"`))
	})

	DescribeTable("is never run by tpl", func(data string) {
		c := configMap(data)
		Expect(dataOf(c, text("plain"))).To(ContainElement(ContainSubstring("plain")))
		for _, value := range []string{"{{ .Release.Name }}", "{{- fail `ran` }}", "{{/* */}}", "{{{ 1 }}"} {
			Expect(c.Render(text(value))).Error().To(says(`"text"`, "never templates"))
		}
	},
		Entry("directly", "  a: {{ tpl .Values.text . | quote }}"),
		Entry("within a structure", "  a: {{ tpl (toYaml .Values) . | quote }}"),
	)

	It("does not stop a chart from running its own defaults", func() {
		c := must(load(files{"values.yaml": "own: '{{ .Release.Name }}'", "templates/a.yaml": header + "  a: {{ tpl .Values.own . }}\n  b: {{ quote .Values.text }}"}))
		Expect(dataOf(c, text("{{ 1 }}"))).To(Equal(files{"a": "app", "b": "{{ 1 }}"}))
	})
})
