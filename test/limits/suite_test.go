// Package limits_test gives the main parsers input past their limits, in processes whose memory and CPU the kernel caps.
// The limits of a Network's providerConfig are tried in extensions/cni/internal/settings, which cannot be imported here.
package limits_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestLimits(t *testing.T) { specs.Run(t, "Limits") }

// repeated is a text that is too large to keep in memory from the start of the suite.
type repeated struct {
	head, item string
	count      int
	tail       string
}

// endless is the count of a text that goes on for as long as it is read.
const endless = 1 << 50

func (r repeated) writeTo(w io.Writer) {
	const batch = 4096
	_, err := io.WriteString(w, r.head)
	items := strings.Repeat(r.item, min(r.count, batch))
	for left := r.count; left > 0 && err == nil; left -= batch {
		_, err = io.WriteString(w, items[:min(left, batch)*len(r.item)])
	}
	_, _ = io.WriteString(w, r.tail) // The reader may have had enough.
}

func (r repeated) bytes() []byte { return []byte(r.head + strings.Repeat(r.item, r.count) + r.tail) }

func save(content []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "input")
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

// aliased is 212 KB of YAML that come to 600 MB: one long anchor, and 3,000 aliases of it.
var aliased = repeated{"a: &a " + strings.Repeat("x", 200_000) + "\nb: [", "*a, ", 3000, "]\n"}

// aliasedList is as much on one line.
func aliasedList() string {
	return "[&a " + strings.Repeat("x", 200_000) + strings.Repeat(", *a", 3000) + "]"
}
