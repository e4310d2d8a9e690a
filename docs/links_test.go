package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	unnamed   = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

func markdownFiles() (paths []string) {
	GinkgoHelper()
	Expect(filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{".git", "bin", "dist", "testdata"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	})).To(Succeed())
	return paths
}

// relativeLinks leaves out what only looks like a link in code, such as a call of a generic function.
func relativeLinks(page string) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), ""), -1) {
		if !strings.Contains(match[1], ":") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors names the headings as GitHub does.
func anchors(page string) (names []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		name := strings.ReplaceAll(strings.ToLower(unnamed.ReplaceAllString(match[1], "")), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

func resolves(from, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	path := from
	if file != "" {
		path = filepath.Join(filepath.Dir(from), file)
	}
	if _, err := os.Stat(path); err != nil {
		return false
	}
	return !hasAnchor || filepath.Ext(path) == ".md" && slices.Contains(anchors(read(path)), anchor)
}

var _ = Describe("The Markdown files", func() {
	It("link only to files and headings that exist", func() {
		var checked, broken []string
		for _, path := range markdownFiles() {
			for _, target := range relativeLinks(read(path)) {
				if checked = append(checked, target); !resolves(path, target) {
					broken = append(broken, path+": "+target)
				}
			}
		}
		Expect(checked).To(ContainElement("docs/README.md"))
		Expect(broken).To(BeEmpty())
	})

	It("of the manual are all in its index", func() {
		Expect(filepath.Glob("*/*.md")).To(HaveEach(BeElementOf(relativeLinks(read("README.md")))))
	})
})
