package scaffold_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/scaffold"
	"github.com/trellis-kit/trellis/internal/testenv"
)

var (
	goBlock = regexp.MustCompile("(?ms)^[ \t]*```go(?:lang)?( [^\n]*)?\n(.*?)^[ \t]*```")
	elision = regexp.MustCompile(`(?m)^\s*// \.\.\.\s*$`)
)

func textOf(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// filesIn leaves out the folders that hold nothing which is compiled.
func filesIn(root, suffix string) []string {
	GinkgoHelper()
	var found []string
	Expect(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "testdata"}, entry.Name()):
			return fs.SkipDir
		case strings.HasSuffix(path, suffix):
			found = append(found, path)
		}
		return nil
	})).To(Succeed())
	return found
}

// compiledSources include the providers that the manual generates.
func compiledSources() []string {
	GinkgoHelper()
	var sources []string
	for _, path := range filesIn(testenv.Root("."), ".go") {
		sources = append(sources, squeeze(textOf(path)))
	}
	for _, kind := range []string{"DNSRecord", "Widget.example.com"} {
		for name, content := range render(scaffold.Options{Kinds: []string{kind}}) {
			if strings.HasSuffix(name, ".go") {
				sources = append(sources, squeeze(string(content)))
			}
		}
	}
	return sources
}

func squeeze(code string) string {
	return " " + strings.Join(strings.Fields(code), " ") + " "
}

func isExcerpt(block, source string) bool {
	for _, part := range elision.Split(block, -1) {
		if strings.TrimSpace(part) == "" {
			continue
		}
		_, rest, found := strings.Cut(source, squeeze(part))
		if !found {
			return false
		}
		source = " " + rest
	}
	return true
}

var _ = Describe("The manual", func() {
	It("shows only Go code that is compiled", func() {
		sources, shown := compiledSources(), 0
		var strays []string
		for _, page := range append(filesIn(testenv.Root("docs"), ".md"), testenv.Root("README.md")) {
			for _, block := range goBlock.FindAllStringSubmatch(textOf(page), -1) {
				shown++
				addedByReader := filepath.Base(page) == "provider.md" && strings.HasPrefix(block[1], " file=") // The spec of the tutorial compiles it.
				if !addedByReader && !slices.ContainsFunc(sources, func(source string) bool { return isExcerpt(block[2], source) }) {
					strays = append(strays, page+":\n"+block[2])
				}
			}
		}
		Expect(shown).To(BeNumerically(">", 5))
		Expect(strays).To(BeEmpty(), "Each Go block must be an excerpt of one .go file, with a line // ... where it skips code. "+
			"Copy it from its file again, or put it into docs/examples_test.go.")
	})

	DescribeTable("takes for an excerpt", func(block string, expected bool) {
		Expect(isExcerpt(block, squeeze("a := 1\n\tb := 2\n\tc := 3\n"))).To(Equal(expected))
	},
		Entry("lines with other white space", "a := 1\nb  := 2", true),
		Entry("lines around an elision", "a := 1\n// ...\nc := 3", true),
		Entry("no lines with an unmarked gap", "a := 1\nc := 3", false),
		Entry("no lines out of order", "c := 3\n// ...\na := 1", false),
	)
})
