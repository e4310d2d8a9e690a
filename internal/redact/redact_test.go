package redact_test

import (
	"errors"
	"strings"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/internal/redact"
)

func maskOf(key, value string) *redact.Mask {
	mask := &redact.Mask{}
	mask.Learn(&corev1.Secret{Data: map[string][]byte{key: []byte(value)}})
	return mask
}

var _ = Describe("A Mask", func() {
	DescribeTable("judges a value by its key", func(key, want string) {
		Expect(maskOf(key, "hunter22\n").Apply("is hunter22 or aHVudGVyMjIK")).To(Equal(want))
	},
		Entry(nil, "tsigSecret", "is [redacted] or [redacted]"),
		Entry(nil, "AWS_SECRET_ACCESS_KEY", "is [redacted] or [redacted]"),
		Entry(nil, "apiToken", "is [redacted] or [redacted]"),
		Entry(nil, "serviceaccount.json", "is [redacted] or [redacted]"),
		Entry(nil, "tsigKeyName", "is hunter22 or aHVudGVyMjIK"),
		Entry(nil, "server", "is hunter22 or aHVudGVyMjIK"),
	)

	It("covers every part of a log line", func() {
		var out strings.Builder
		log := maskOf("password", "hunter22").Logger(funcr.New(func(_, line string) { out.WriteString(line) }, funcr.Options{}))

		log.WithName("n").WithValues("a", "hunter22").Error(errors.New("hunter22"), "hunter22", "b", []byte("hunter22"), "count", 3)

		Expect(strings.Count(out.String(), "[redacted]")).To(Equal(4), out.String())
		Expect(out.String()).To(ContainSubstring(`"count"=3`))
	})
})
