package cni_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni"
	"github.com/trellis-kit/trellis/extensions/cni/internal/charts"
	"github.com/trellis-kit/trellis/extensions/cni/internal/cnitest"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

var _ = DescribeTableSubtree("A chart repository", func(urlOf func(*cnitest.Repository) string) {
	var served *cnitest.Repository
	var archive []byte
	version := semver.MustParse("0.2.0")
	open := func(login string) *charts.Repository {
		return must(charts.NewRepository(strings.Replace(urlOf(served), "://", "://"+login, 1), false))
	}
	BeforeEach(func() {
		served = cnitest.StartRepository()
		DeferCleanup(served.Close)
		archive = served.Publish(testChart, "flannel", "v0.2.0")
	})

	It("finds the newest version that is released and accepted", func(ctx SpecContext) {
		for _, other := range []string{"v0.10.0", "0.9.0", "0.11.0-rc.1", "1.0.0"} {
			served.Add("flannel", other, archive)
		}
		newest := must(open("").Newest(ctx, "flannel", func(v *semver.Version) error {
			if v.Major() > 0 {
				return os.ErrInvalid
			}
			return nil
		}))
		Expect(newest.String()).To(Equal("0.10.0"))
	})

	It("fetches a version once, and hands out copies", func(ctx SpecContext) {
		opened := open("")
		must(opened.Chart(ctx, "flannel", version)).Templates = nil
		served.Down.Store(true)
		Expect(must(opened.Chart(ctx, "flannel", version)).Templates).NotTo(BeEmpty())
		Expect(open("").Chart(ctx, "flannel", version)).Error().To(MatchError(ContainSubstring("503")))
	})

	It("logs in, and keeps the login out of errors", func(ctx SpecContext) {
		served.Login.Store(new("robot:sesame"))
		Expect(open("robot:sesame@").Chart(ctx, "flannel", version)).NotTo(BeNil())
		Expect(open("robot:mistaken@").Chart(ctx, "flannel", version)).Error().To(MatchError(And(
			ContainSubstring("401"), Not(ContainSubstring("mistaken")), Not(ContainSubstring("robot")))))
	})

	It("refuses what is not the chart that was asked for", func(ctx SpecContext) {
		served.Add("flannel", "0.3.0", archive)
		served.Add("flannel", "0.4.0", []byte("text"))
		for version, complaint := range map[string]string{"0.3.0": "is version v0.2.0", "0.4.0": "not a chart", "0.5.0": "does not have it"} {
			Expect(open("").Chart(ctx, "flannel", semver.MustParse(version))).Error().To(MatchError(ContainSubstring(complaint)))
		}
	})
},
	Entry("over HTTP", (*cnitest.Repository).HTTP),
	Entry("over OCI", (*cnitest.Repository).OCI),
	Entry("over OCI, with the chart's name in the URL", func(r *cnitest.Repository) string { return r.OCI() + "/flannel" }),
)

var _ = It("refuses a download that does not match the index, and an index that is none", func(ctx SpecContext) {
	served := cnitest.StartRepository()
	DeferCleanup(served.Close)
	archive := served.Publish(testChart, "flannel", "0.2.0")
	fetch := func() error {
		_, err := must(charts.NewRepository(served.HTTP(), false)).Chart(ctx, "flannel", semver.MustParse("0.2.0"))
		return err
	}
	served.Replace("/charts/flannel-0.2.0.tgz", archive[1:])
	Expect(fetch()).To(MatchError(ContainSubstring("does not match the digest")))
	served.Replace("/charts/index.yaml", []byte("<html>"))
	Expect(fetch()).To(MatchError(ContainSubstring("not a Helm repository's index")))
})

var _ = DescribeTable("A chart repository past a limit is refused under a cap on memory", func(ctx SpecContext, urlOf func(*cnitest.Repository) string, path, unit string, count int, complaint string) {
	specs.Capped(func() {
		served := cnitest.StartRepository()
		DeferCleanup(served.Close)
		served.Publish(testChart, "flannel", "0.2.0")
		served.Replace(path, bytes.Repeat([]byte(unit), count))
		Expect(must(charts.NewRepository(urlOf(served), false)).Chart(ctx, "flannel", semver.MustParse("0.2.0"))).Error().To(MatchError(ContainSubstring(complaint)))
	})
},
	Entry("by the size of its index", (*cnitest.Repository).HTTP, "/charts/index.yaml", "x", 64<<20+1, "the download is larger than the limit of 64 MiB"),
	Entry("by the values in its index", (*cnitest.Repository).HTTP, "/charts/index.yaml", "- a\n", 8_000_001, "limit of 8000000; use a repository with fewer charts"),
	Entry("by the size of a chart", (*cnitest.Repository).HTTP, "/charts/flannel-0.2.0.tgz", "x", 64<<20+1, "the download is larger than the limit of 64 MiB"),
	Entry("by the size that a registry announces", (*cnitest.Repository).OCI, "/v2/charts/flannel/manifests/0.2.0",
		`{"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "size": 67108865}]}`, 1, "the download is larger than the limit of 64 MiB"),
)

var _ = It("refuses a registry with more tags than the limit", func(ctx SpecContext) {
	served := cnitest.StartRepository()
	DeferCleanup(served.Close)
	served.Replace("/v2/charts/flannel/tags/list", []byte(`{"tags": [`+strings.Repeat(`"a",`, 100_000)+`"0.2.0"]}`))
	Expect(must(charts.NewRepository(served.OCI(), false)).Newest(ctx, "flannel", func(*semver.Version) error { return nil })).
		Error().To(MatchError(ContainSubstring("more tags than the limit of 100000")))
})

var _ = It("takes --default-values up to the limit, also in UTF-16, and never a part of a longer file", func(ctx SpecContext) {
	const limit = 512 << 10
	start := func(size int, encoder *encoding.Encoder) error {
		file := filepath.Join(GinkgoT().TempDir(), "values.yaml")
		Expect(os.WriteFile(file, must(encoder.Bytes([]byte("a: b\n#"+strings.Repeat("x", size-6)))), 0o600)).To(Succeed())
		_, err := cni.NewActuator(ctx, "--default-values=cilium="+file)
		return err
	}
	for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		Expect(start(limit, saved.NewEncoder())).To(Succeed())
		for _, size := range []int{limit + 1, 5 * limit} {
			Expect(start(size, saved.NewEncoder())).To(MatchError(ContainSubstring("larger than the limit of 512 KiB")))
		}
	}
})

var _ = DescribeTable("A bad flag is refused at the start", func(ctx SpecContext, flag, complaint string) {
	Expect(cni.NewActuator(ctx, flag)).Error().To(MatchError(ContainSubstring(complaint)))
},
	EntryDescription("%[1]s"),
	Entry(nil, "--chart-repository=weave=https://charts.example.com", "calico, cilium, flannel"),
	Entry(nil, "--chart-repository=cilium=/charts", "must begin with https://"),
	Entry(nil, "--default-version=cilium=1.13.0", "not supported"),
	Entry(nil, "--default-values=cilium=testdata/missing.yaml", "no such file"),
	Entry(nil, "--default-values=cilium=testdata/chart/templates/config.yaml", "neither YAML nor JSON"),
	Entry(nil, "--legacy-object=cilium=addon", "KIND.GROUP/NAME"),
	Entry(nil, "--registry-overwrite=https://mirror.example.com", "without a scheme"),
)

var _ = It("accepts the examples", func(ctx SpecContext) {
	needServer()
	for _, name := range []string{"cilium", "calico", "flannel"} {
		obj := &network{}
		Expect(yaml.UnmarshalStrict(must(os.ReadFile(filepath.Join(testenv.Root("example/cni"), name+".yaml"))), obj)).To(Succeed())
		obj.Namespace = "default"
		Expect(seed.Client.Create(ctx, obj, client.DryRunAll)).To(Succeed())
		Expect(settings.Resolve(obj, nil)).To(HaveField("Version", Not(BeNil())))
	}
})
