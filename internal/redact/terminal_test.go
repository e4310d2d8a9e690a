package redact_test

import (
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/redact"
)

var _ = It("A log for a terminal keeps letters, tabs and lines, and spells out control codes", func() {
	const entry = "INFO\tgrün \x1b[2J\u009b2J\u202e\r\n"
	var log strings.Builder
	Expect(io.WriteString(redact.Terminal(&log), entry)).To(Equal(len(entry)))
	Expect(log.String()).To(Equal("INFO\tgrün " + `\x1b[2J\u009b2J\u202e\r` + "\n"))
})
