package parity_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"embed"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/fstest"

	"github.com/gardener/gardener/extensions/pkg/util"
	theirchart "github.com/gardener/gardener/pkg/utils/chart"
	theirvector "github.com/gardener/gardener/pkg/utils/imagevector"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
)

// chartFields are what a generated object says, each in a way in which two renderers could differ.
var chartFields = []string{
	`{{ .Values.text | quote }}`,
	`{{ quote .Values.text .Values.number .Values.missing .Values.nested | quote }}`,
	`{{ .Values.number }} {{ kindOf .Values.number }}`,
	`{{ toJson .Values | quote }}`,
	`{{ toYaml .Values.nested | nindent 4 }}`,
	`{{ .Values.missing }}`,
	`{{ toJson .Release | quote }}`,
	`{{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.Major }} {{ .Capabilities.KubeVersion.Minor }} {{ semverCompare ">= 1.33" .Capabilities.KubeVersion.GitVersion }}`,
	`{{ len .Capabilities.APIVersions }} {{ len (lookup "v1" "Pod" "" "") }} {{ .Capabilities.HelmVersion.Version }}`,
	`{{ include "name" . }} {{ .Template.Name }}`,
	`{{ tpl .Values.own . }} {{ .Files.Get "files/a.txt" | sha256sum }}`,
	`{{ keys .Values | sortAlpha | join "," }}`,
}

func drawChart(r *rand.Rand, files fstest.MapFS, dir, name string, depth int) {
	add := func(file, content string) { files[dir+"/"+file] = &fstest.MapFile{Data: []byte(content)} }
	metadata := []byte("apiVersion: v2\nversion: 1.0.0\nname: " + name + "\ndependencies:\n")
	for _, sub := range []string{"one", "two"}[:r.IntN(3-depth)] {
		drawChart(r, files, dir+"/charts/"+sub, sub, depth+1)
		if r.IntN(4) > 0 {
			metadata = fmt.Appendf(metadata, "- {name: %s, version: 1.0.0, %s}\n", sub,
				drawOne(r, "", "condition: "+sub+".enabled", "tags: [extra]", "alias: other"+sub, "import-values: [{child: nested, parent: imported}]"))
		}
	}
	add("Chart.yaml", string(metadata))
	add("values.yaml", "text: default\nnumber: 1000000\nown: '{{ .Chart.Name }}'\nnested: {a: 1, from: "+name+"}\n")
	add("files/a.txt", name)
	add("crds/a.yaml", "kind: CustomResourceDefinition")
	add("templates/NOTES.txt", "Notes: of: {{ .Chart.Name }}")
	add("templates/_helpers.tpl", `{{ define "name" }}`+name+`{{ end }}`)
	for file := range r.IntN(4) {
		content := []byte(drawOne(r, "", "\ufeff", "---\n", "# A comment.\n---\n"))
		for object := range r.IntN(4) {
			content = fmt.Appendf(content, "apiVersion: v1\nkind: %s\nmetadata:\n  name: o%d\n  annotations: {%s}\ndata:\n  a: %s%s",
				drawOne(r, "Namespace", "Secret", "ConfigMap", "Deployment", "Service", "Zebra", "Aardvark"), object,
				drawOne(r, "", "", "a: b", "helm.sh/hook: pre-install"), drawOne(r, chartFields...), drawOne(r, "\n---\n", "\n\n--- \n\n", "\r\n---\r\n"))
		}
		add(fmt.Sprintf("templates/%s%d.yaml", drawOne(r, "", "deep/"), file), string(content))
	}
}

func drawChartValues(r *rand.Rand, depth int) map[string]any {
	values := map[string]any{}
	for range r.IntN(6) {
		switch key := drawOne(r, "text", "number", "nested", "enabled", "global", "tags", "one", "two"); {
		case key == "text":
			values[key] = drawOne(r, "", "true", "a: b", "two\nlines\n", `"'\`, "<ä&😀>", "{{ .Release.Name }}", "\t\u2028")
		case key == "number":
			values[key] = drawOne[any](r, nil, 0, -1, 0.5, 12345678, int64(1)<<60, 1e21)
		case key == "nested" || key == "global":
			values[key] = map[string]any{"a": drawOne[any](r, nil, []int{1, 2}, "x\ny"), "b": struct{ C bool }{}}
		case key == "enabled":
			values[key] = r.IntN(2) == 0
		case key == "tags":
			values[key] = map[string]bool{"extra": r.IntN(2) == 0}
		case depth < 2:
			values[key] = drawChartValues(r, depth+1)
		}
	}
	return values
}

func packChart(g Gomega, files fstest.MapFS) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	g.Expect([]error{packed.AddFS(files), packed.Close(), zipped.Close()}).To(HaveEach(Succeed()))
	return archive.Bytes()
}

func TestRenderedCharts(t *testing.T) {
	g, r := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	for range 150 {
		files := fstest.MapFS{}
		drawChart(r, files, "app", "app", 0)
		ours, err := chart.Load(files, "app")
		g.Expect(err).NotTo(HaveOccurred())
		archive := packChart(g, files)

		for range 4 { // Gardener loads the chart anew each time.
			release := chart.Release{Name: "r", Namespace: "ns", KubeVersion: drawOne(r, "1.32.0", "v1.33.4", "1.34"), Values: drawChartValues(r, 0)}
			renderer, err := util.NewChartRendererForShoot(release.KubeVersion)
			g.Expect(err).NotTo(HaveOccurred())
			wanted, err := renderer.RenderArchive(archive, release.Name, release.Namespace, release.Values)
			g.Expect(err).NotTo(HaveOccurred())
			got, err := ours.Render(release)
			g.Expect(string(got), err).To(Equal(string(wanted.Manifest())), "%+v", release)
		}
	}
}

//go:embed testdata/images
var imagesChart embed.FS

func TestImagesInCharts(t *testing.T) {
	g := NewWithT(t)
	t.Setenv(theirvector.OverrideEnv, "")
	file := []byte("images: [{name: agent, repository: agent}, {name: proxy, ref: 'proxy:v1'}]")
	names := []string{"agent", "proxy"}

	theirVector, _, err := theirvector.Read(file)
	g.Expect(err).NotTo(HaveOccurred())
	renderer, err := util.NewChartRendererForShoot("1.33.4")
	g.Expect(err).NotTo(HaveOccurred())
	theirs := theirchart.Chart{
		Name: "images", EmbeddedFS: imagesChart, Path: "testdata/images", Images: names,
		SubCharts: []*theirchart.Chart{{Name: "used", Images: names}, {Name: "unused"}},
	}

	ourVector, err := imagevector.Read("images.yaml", file)
	g.Expect(err).NotTo(HaveOccurred())
	images, err := ourVector.FindAll(imagevector.Query{TargetVersion: "1.33.4"}, names...)
	g.Expect(err).NotTo(HaveOccurred())
	ours, err := chart.Load(imagesChart, "testdata/images")
	g.Expect(err).NotTo(HaveOccurred())

	own := map[string]any{"images": map[string]any{"proxy": "own", "agent": nil}}
	for _, values := range []map[string]any{nil, own, {"used": own}} {
		_, wanted, err := theirs.Render(renderer, "ns", theirVector, "1.33.4", "1.33.4", values)
		g.Expect(string(wanted), err).To(ContainSubstring("agent:v1.33.4"))
		got, err := ours.Render(chart.Release{Namespace: "ns", Images: images, Values: values})
		g.Expect(string(got), err).To(Equal(string(wanted)))
	}
}
