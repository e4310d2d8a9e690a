package limits_test

import (
	"bytes"
	"compress/gzip"
	"strings"

	"github.com/andybalholm/brotli"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/config"
	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
)

// zeros is a file without end.
func zeros() string { return "/dev/zero" }

func fileOf(text repeated) func() string { return func() string { return save(text.bytes()) } }

// gzipBomb is a file of 1 MB that unpacks to 1 GiB.
func gzipBomb() string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	repeated{item: "x", count: 1 << 20}.writeTo(packer)
	Expect(packer.Close()).To(Succeed())
	return save(bytes.Repeat(packed.Bytes(), 1024))
}

var _ = DescribeTable("Under the caps, trellis refuses",
	func(ctx SpecContext, command string, file func() string, refusal string) {
		cmd := specs.CappedCommand(testenv.Build(ctx, "cmd/trellis"), strings.Fields(strings.Replace(command, "FILE", file(), 1))...)
		cmd.Env = append(cmd.Env, "KUBECONFIG="+save(kubeconfigFor(serve(inJSON, repeated{}))))
		output, err := cmd.CombinedOutput()
		Expect(string(output)).To(ContainSubstring(refusal))
		Expect(err).To(MatchError("exit status 1"))
	},
	Entry("30 MiB of JSON that is no backup", "restore FILE", fileOf(repeated{`{"a":[`, "{},", 10 << 20, "{}]}"}), "is not a Trellis backup"),
	Entry("a backup of nothing but values", "restore FILE",
		fileOf(repeated{"format: trellis.dev/backup\nversion: 1\nobjects: [", "{},", 10 << 20, "]\nchecksum: x\n"}), "limit of 8000000"),
	Entry("a backup that unpacks to 1 GiB", "restore FILE", gzipBomb, "larger than the 32 MiB"),
	Entry("a file of keys without end", "restore /dev/null --identity FILE", zeros, "larger than the 1 MiB"),
	Entry("a zone file without end", "dns import FILE", zeros, "limit of 32 MiB"),
	Entry("a zone that generates 65 million records", "dns import FILE --zone example.test",
		fileOf(repeated{"$TTL 60\n", "$GENERATE 0-65535 a$ TXT x\n", 1000, ""}), "limit of 100000 records"),
	Entry("manifests without end", "sweep -f FILE -- true", zeros, "limit of 64 MiB"),
	Entry("manifests with aliases", "sweep -f FILE -- true", fileOf(aliased), "limit of 64 MiB"),
	Entry("manifests of nothing but values", "sweep -f FILE -- true", fileOf(repeated{"a: [", "0,", 20 << 20, "]"}), "limit of 8000000"),
)

var _ = DescribeTable("Under the caps, the toolkit refuses",
	func(read func() (any, error), limit string) {
		specs.Capped(func() { Expect(read()).Error().To(MatchError(ContainSubstring(limit))) })
	},
	Entry("a config file without end", func() (any, error) { return config.Format[struct{}]{}.ReadFile(zeros()) }, "limit of 1 MiB"),
	Entry("an image vector with aliases", func() (any, error) { return imagevector.Read("images.yaml", aliased.bytes()) }, "limit of 1 MiB"),
	Entry("a ManagedResource with aliases", func() (any, error) { return manifests.Decode(map[string][]byte{"data.yaml": aliased.bytes()}) }, "limit of 32 MiB"),
	Entry("a ManagedResource that unpacks to 600 MiB", func() (any, error) {
		var packed bytes.Buffer
		packer := brotli.NewWriterLevel(&packed, brotli.BestSpeed)
		repeated{item: strings.Repeat("x", 64), count: 600 << 14}.writeTo(packer)
		Expect(packer.Close()).To(Succeed())
		return manifests.Decode(map[string][]byte{"data.yaml.br": packed.Bytes()})
	}, "limit of 32 MiB"),
)

var _ = It("Under the caps, a DNS name of a megabyte of different letters is refused", func() {
	specs.Capped(func() {
		letters := make([]rune, 350_000)
		for i := range letters {
			letters[i] = '\u4e00' + rune(i%20_000)
		}
		Expect(record.Name(string(letters))).Error().To(MatchError(ContainSubstring("the limit for a name is 253")))
	})
})

var _ = DescribeTable("Under the caps, aliases in a ManagedResource cannot hide",
	func(before, after, cause string) {
		specs.Capped(func() {
			Expect(manifests.Decode(map[string][]byte{"data.yaml": []byte(before + aliasedList() + after)})).Error().To(MatchError(ContainSubstring(cause)))
		})
	},
	Entry("behind a bad key that a later one replaces", "a: {~: 1}\na: 0\nb: ", "", "line 1"),
	Entry("behind text that the decoder ignores", "{apiVersion: v1, kind: A, metadata: {name: a}} [\n---\nb: ", "", "limit of 32 MiB"),
	Entry("behind an object in JSON", `{"apiVersion":"v1","kind":"A","metadata":{"name":"a"}}`+"\nb: ", "", "line"),
	Entry("behind a byte order mark that begins a later document", "#\n---\n\ufeff{a: b\n  , c: ", "}", "limit of 32 MiB"),
	Entry("in what looks like a comment in UTF-16", "\xff\xfe#\x00x\n---\nb: ", "", "not UTF-8"),
	Entry("behind a quote that opens on a line of three dashes", "a: 1\n--- #\r'\nb: ", "\n#'", "limit of 32 MiB"),
	Entry("behind a no-break space that the decoder skips", "\u00a0{a: b\n  , c: ", "}", "no-break space"),
)
