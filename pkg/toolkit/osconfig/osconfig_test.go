package osconfig_test

import (
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
)

func TestOSConfig(t *testing.T) { specs.Run(t, "OS config") }

type inline = extensionsv1alpha1.FileContentInline

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func says(text string) OmegaMatcher { return MatchError(ContainSubstring(text)) }

var _ = Describe("Inline content", func() {
	DescribeTable("is encoded and decoded", func(data string, content *inline) {
		Expect(osconfig.Encode([]byte(data), content.Encoding)).To(Equal(content))
		Expect(osconfig.Decode(content)).To(Equal([]byte(data)))
	},
		Entry("plain", "ä\r\n", &inline{Data: "ä\r\n"}),
		Entry("b64", "\xff\x00", &inline{Encoding: "b64", Data: "/wA="}),
	)

	It("is refused with the cure", func() {
		Expect(osconfig.Decode(nil)).Error().To(says("no inline content"))
		Expect(osconfig.Decode(&inline{Encoding: "gzip"})).Error().To(says(`"gzip" is unknown; use b64`))
		Expect(osconfig.Decode(&inline{Encoding: "b64", Data: "a b"})).Error().To(says("leave the encoding empty"))
		Expect(osconfig.Encode(nil, "base64")).Error().To(says("use b64"))
		Expect(osconfig.Encode([]byte{0xff}, "")).Error().To(says("not UTF-8"))
	})
})

var _ = Describe("A unit", func() {
	const content = "[Unit]\nAfter=a\nAfter=b\n\n[Service]\nExecStart=/bin/kubelet \\\n  --v=2\n"

	It("comes back as it was, also from Windows' line ends", func() {
		for _, text := range []string{content, strings.ReplaceAll(content, "\n", "\r\n")} {
			options := must(osconfig.DecodeUnit(text))
			Expect(options).To(HaveLen(3))
			Expect(osconfig.EncodeUnit(options)).To(Equal(content))
		}
	})

	It("is refused if it is malformed", func() {
		Expect(osconfig.DecodeUnit("[Unit")).Error().To(says("not a systemd unit"))
	})

	DescribeTable("gains or loses no option through a value", func(value string) {
		Expect(osconfig.EncodeUnit([]*unit.UnitOption{unit.NewUnitOption("Service", "Environment", value)})).Error().To(says(`"Environment"`))
	}, Entry(nil, "a\nUser=root"), Entry(nil, "a\rUser=root"), Entry(nil, "a\\\\\nUser=root"), Entry(nil, "a\\\n\nUser=root"), Entry(nil, `a\`), Entry(nil, "a\x00User=root"))
})
