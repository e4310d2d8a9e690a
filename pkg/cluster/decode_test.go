package cluster

import (
	"crypto/sha256"
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("Equal CloudProfiles are decoded once, and forgotten with their last Cluster", func() {
	text := `{"spec":{"type":"shared"}}`
	func() {
		first, err := decodeProfile([]byte(text))
		Expect(first, err).To(HaveField("Spec.Type", "shared"))
		Expect(decodeProfile([]byte(text))).To(BeIdenticalTo(first))
		Expect(decodeProfile([]byte(`{"spec":{"type":"other"}}`))).To(HaveField("Spec.Type", "other"))
	}()
	Eventually(func() bool {
		runtime.GC()
		_, known := profiles.Load(sha256.Sum256([]byte(text)))
		return known
	}).Should(BeFalse())
})
