package docs_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestDocs(t *testing.T) { specs.Run(t, "Docs") }

var specLink = regexp.MustCompile(`(?m)^- .*?\[(.+?)\]\((\S+_test\.go)\)`)

func read(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

var _ = Describe("The manual", func() {
	It("names, for each guarantee, specs that exist", func() {
		sections := strings.Split(read("explanation/guarantees.md"), "\n## ")
		Expect(sections).To(HaveLen(1 + 12))
		for _, section := range sections {
			links := specLink.FindAllStringSubmatch(section, -1)
			Expect(links).NotTo(BeEmpty(), section)
			for _, link := range links {
				Expect(strings.Contains(read("explanation/"+link[2]), link[1])).To(BeTrue(), "%s has no spec %q", link[2], link[1])
			}
		}
	})
})
