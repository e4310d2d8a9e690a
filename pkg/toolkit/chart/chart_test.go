package chart_test

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
)

func TestChart(t *testing.T) { specs.Run(t, "Chart") }

var (
	//go:embed all:testdata/greeter
	whole embed.FS
	//go:embed testdata/greeter
	withoutHelpers embed.FS
)

type (
	files  = map[string]string
	values = map[string]any
)

const header = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n"

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func chartYAML(name string) string { return "apiVersion: v2\nversion: 1.0.0\nname: " + name + "\n" }

func load(contents files) (*chart.Chart, error) {
	fsys := fstest.MapFS{"app/Chart.yaml": {Data: []byte(chartYAML("app"))}}
	for name, content := range contents {
		fsys["app/"+name] = &fstest.MapFile{Data: []byte(content)}
	}
	return chart.Load(fsys, "app")
}

// configMap is a chart of one, with these lines as its data.
func configMap(data string) *chart.Chart {
	GinkgoHelper()
	return must(load(files{"templates/map.yaml": header + data}))
}

func dataOf(c *chart.Chart, release chart.Release) map[string]string {
	GinkgoHelper()
	var rendered corev1.ConfigMap
	Expect(yaml.UnmarshalStrict(must(c.Render(release)), &rendered)).To(Succeed())
	return rendered.Data
}

func says(parts ...string) OmegaMatcher {
	var all []OmegaMatcher
	for _, part := range parts {
		all = append(all, ContainSubstring(part))
	}
	return MatchError(And(all...))
}

var _ = Describe("Load", func() {
	It("reads an embedded folder, however its path is spelt", func() {
		for _, dir := range []string{"testdata/greeter", "./testdata/greeter/"} {
			c := must(chart.Load(whole, dir))
			Expect(c.Name()).To(Equal("greeter"))
			Expect(dataOf(c, chart.Release{})).To(Equal(files{"greeting": "hello"}))
		}
	})

	It("says that go:embed has left out the helpers", func() {
		Expect(chart.Load(withoutHelpers, "testdata/greeter")).Error().To(
			says("greeter/templates/configmap.yaml", `"greeter.name"`, "//go:embed all:testdata/greeter"))
	})

	It("names a folder that holds no chart", func() {
		Expect(chart.Load(whole, "greeter")).Error().To(says("greeter/Chart.yaml", "name the folder"))
	})

	DescribeTable("names the file and the cure", func(contents files, parts ...string) {
		Expect(load(contents)).Error().To(says(parts...))
	},
		Entry("no templates", files{}, "chart app", "templates/", "all:app"),
		Entry("no version", files{"Chart.yaml": "name: app"}, "version is required", "Chart.yaml"),
		Entry("bad values", files{"values.yaml": "a: [", "templates/a.yaml": ""}, "values.yaml", "helm lint"),
		Entry("a bad schema", files{"values.schema.json": "{", "templates/a.yaml": ""}, "app/values.schema.json", "correct"),
		Entry("a bad pattern", files{".helmignore": "**/x"}, ".helmignore", "correct"),
		Entry("bad syntax", files{"templates/a.yaml": "\n{{ if }}"}, "app/templates/a.yaml:2", "correct"),
		Entry("an unknown function", files{"templates/a.yaml": "{{ if false }}{{ qoute 1 }}{{ end }}"}, "app/templates/a.yaml:1", "qoute"),
		Entry("bad syntax in a subchart", files{"charts/sub/Chart.yaml": chartYAML("sub"), "charts/sub/templates/a.yaml": "{{"}, "app/charts/sub/templates/a.yaml"),
		Entry("a missing subchart", files{"Chart.yaml": chartYAML("app") + "dependencies: [{name: sub}]"}, "app/Chart.yaml", `"sub"`, "copy it"),
		Entry("a helper in a branch", files{"templates/a.yaml": `{{ with 1 }}{{ else }}{{ range (include "x" .) }}{{ end }}{{ end }}`}, `"x"`, "all:app"),
		Entry("a helper called as a template", files{"templates/a.yaml": `{{ if 1 }}{{ template "x" }}{{ end }}`}, `"x"`, "all:app"),
	)

	It("accepts what fails only for want of values, and helpers that are only spoken of", func() {
		Expect(load(files{"templates/a.yaml": `{{ required "give it" .Values.a.b }} {{/* include "x" */}} {{ define "unused" }}{{ include "z" . }}{{ end }} {{ ` + "`{{ template \"y\" }}`" + ` }}`})).NotTo(BeNil())
	})

	It("heeds .helmignore, byte order marks and Windows' line ends", func() {
		c := must(load(files{
			".helmignore": "\ufeff*.bak\r\nold/\r\n", "templates/a.bak": "{{", "templates/old/a.yaml": "{{", "values.yaml": "\ufeffa: b\r\n",
			"templates/a.yaml": "\ufeff" + header + "  a: {{ .Values.a }}\r\n",
		}))
		Expect(dataOf(c, chart.Release{})).To(Equal(files{"a": "b"}))
	})
})

var _ = Describe("Render", func() {
	It("gives the objects in install order, without notes, hooks and crds/", func() {
		c := must(load(files{
			"templates/a.yaml":    "apiVersion: apps/v1\nkind: Deployment\n---\n{apiVersion: v1, kind: Pod, metadata: {annotations: {helm.sh/hook: test}}}\n",
			"templates/b.yaml":    "apiVersion: v1\nkind: Namespace\n",
			"templates/c.yaml":    "{{ if false }}kind: Secret{{ end }}",
			"templates/NOTES.txt": "Thanks: for: installing",
			"crds/a.yaml":         "kind: CustomResourceDefinition",
		}))
		Expect(string(must(c.Render(chart.Release{})))).To(Equal("\n---\n# Source: app/templates/b.yaml\napiVersion: v1\nkind: Namespace\n" +
			"\n---\n# Source: app/templates/a.yaml\napiVersion: apps/v1\nkind: Deployment\n"))
	})

	It("describes the release", func() {
		c := configMap("  a: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.Revision }} {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }}")
		Expect(dataOf(c, chart.Release{KubeVersion: "1.33"})).To(HaveKeyWithValue("a", "app default 1 v1.33.0 33"))
		Expect(dataOf(c, chart.Release{Name: "r", Namespace: "ns", KubeVersion: "v1.34.2-gke.1"})).To(HaveKeyWithValue("a", "r ns 1 v1.34.2-gke.1 34"))
		Expect(c.Render(chart.Release{})).Error().To(says("set the release's KubeVersion"))
		Expect(c.Render(chart.Release{KubeVersion: "latest"})).Error().To(says(`"latest" is no version`))
	})

	It("lays a struct over the images, and those over values.yaml", func() {
		c := must(load(files{
			"values.yaml":      "images: {a: default, b: default, c: default}",
			"templates/a.yaml": header + "{{ toYaml .Values.images | indent 2 }}",
		}))
		own := struct {
			Images files `json:"images"`
		}{files{"c": "own"}}
		Expect(dataOf(c, chart.Release{Images: files{"b": "found", "c": "found"}, Values: own})).To(Equal(files{"a": "default", "b": "found", "c": "own"}))
	})

	DescribeTable("names what is wrong", func(template string, given any, parts ...string) {
		c := must(load(files{"templates/a.yaml": template, "templates/_a.tpl": "", "values.schema.json": `{"properties": {"size": {"type": "integer"}}}`}))
		Expect(c.Render(chart.Release{Values: given})).Error().To(says(append(parts, "chart app")...))
	},
		Entry("values that are a list", "", []int{1}, "[]int", "struct or a map"),
		Entry("values that are not JSON", "", values{"a": func() {}}, "JSON"),
		Entry("values against the schema", "", values{"size": "big"}, "/size", "integer"),
		Entry("a missing value", `{{ required "set a" .Values.a }}`, nil, "app/templates/a.yaml:1", "set a"),
		Entry("a missing helper", `{{ include "x" . }}`, nil, "app/templates/a.yaml", "all:DIR"),
		Entry("output that is not YAML", "a: b: c", nil, "app/templates/a.yaml", "indentation"),
		Entry("an object without a version", "# note\n{{- /* */ -}}\napiVersion: v1\nkind: Pod", nil, "app/templates/a.yaml", "apiVersion"),
		Entry("a random result", "{{ randAlpha 5 }}", nil, "app/templates/a.yaml", "randAlpha", "pass it as a value"),
		Entry("the time", "{{ now | unixEpoch }}", nil, "now", "differs on every pass"),
	)

	It("lists a map in one order", func() {
		c := configMap(`  a: {{ keys .Values.m | join "" }}-{{ values .Values.m | join "" }}`)
		letters := values{}
		for i, letter := range "abcdefghij" {
			letters[string(letter)] = i
		}
		Expect(dataOf(c, chart.Release{Values: values{"m": letters}})).To(HaveKeyWithValue("a", "abcdefghij-0123456789"))
	})

	Context("with subcharts", func() {
		var c *chart.Chart
		BeforeEach(func() {
			c = must(load(files{
				"Chart.yaml":  chartYAML("app") + "dependencies: [{name: sub, version: 1.0.0, alias: one, condition: one.enabled, import-values: [x]}, {name: sub, version: 1.0.0, alias: two}]",
				"values.yaml": "one: {enabled: false}",

				"charts/sub/Chart.yaml":  chartYAML("sub"),
				"charts/sub/values.yaml": "seen: {}\nexports: {x: {y: 1}}",
				"charts/sub/templates/a.yaml": header + `  {{ .Chart.Name }}: {{ .Values.images.agent }} {{ len .Values.seen }}` +
					`{{ $_ := set .Values.seen .Release.Name true }}`,

				"charts/strict/Chart.yaml":         chartYAML("strict"),
				"charts/strict/values.schema.json": `{"properties": {"global": {}}, "additionalProperties": false}`,
			}))
		})

		It("gives images to those that use them", func() {
			Expect(dataOf(c, chart.Release{Images: files{"agent": "agent:v1"}})).To(Equal(files{"two": "agent:v1 0"}))
		})

		It("keeps renders apart, also at once", func() {
			var renders sync.WaitGroup
			for i := range 40 {
				renders.Go(func() {
					defer GinkgoRecover()
					image, enabled := fmt.Sprint("agent:v", i), i%2 == 0
					out := string(must(c.Render(chart.Release{Name: image, Images: files{"agent": image}, Values: values{"one": values{"enabled": enabled}}})))
					Expect(out).To(ContainSubstring("two: " + image + " 0"))
					Expect(strings.Contains(out, "one: "+image+" 0")).To(Equal(enabled))
				})
			}
			renders.Wait()
		})
	})
})

var _ = It("A release that was rendered before costs little, and is told from every other", func() {
	c := configMap(`  text: {{ list .Values.text .Values.images .Release.Name .Release.Namespace .Capabilities.KubeVersion.Minor | toJson | quote }}`)
	releases := slices.Repeat([]chart.Release{{KubeVersion: "1.33.0"}}, 6)
	releases[1].Name, releases[2].Namespace, releases[3].KubeVersion = "other", "other", "1.34.0"
	releases[4].Images, releases[5].Values = map[string]string{"app": "app:v1"}, values{"text": "other"}
	seen := map[string]bool{}
	for _, release := range slices.Repeat(releases, 2) {
		seen[dataOf(c, release)["text"]] = true
	}
	Expect(seen).To(HaveLen(len(releases)))
	Expect(testing.AllocsPerRun(10, func() { _, _ = c.Render(releases[5]) })).To(BeNumerically("<", 100))
})
