package checksum_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
)

func TestChecksum(t *testing.T) { specs.Run(t, "Checksum") }

var _ = Describe("A checksum", func() {
	text := map[string]string{"y": "b", "x": "a"}
	binary := map[string][]byte{"y": []byte("b"), "x": []byte("a")}

	It("of data is that of its JSON", func() {
		Expect(checksum.Of(text)).To(Equal("3424e9a604cd9686411079e4c76b68bb61047398c823c0f7cb3cecb0e6bc33f4"))
		Expect(checksum.Of(binary)).To(Equal("cf2aecf87fabdeebb0c3ac0eab55da194a58e6b3db61c2d9672a0ec801253a60"))
	})

	It("of values follows the order of the keys", func() {
		Expect(checksum.OfValues(text)).To(HavePrefix("62af5c3c"))
		Expect(checksum.OfValues(binary)).To(Equal(checksum.OfValues(text)))
		Expect(checksum.OfValues(map[string]string{"x": "b", "y": "a"})).NotTo(HavePrefix("62af5c3c"))
	})
})
