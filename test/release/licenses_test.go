package release_test

import (
	"os"
	"path/filepath"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// tinyProgram links the module "everywhere", and on macOS also "bare", whose only file on licences is code.
var tinyProgram = map[string]string{
	"LICENSE": "ours",
	"go.mod": `module example.test/program
		go 1.26
		require example.test/everywhere v0.0.0
		require example.test/bare v0.0.0
		replace example.test/everywhere => ./everywhere
		replace example.test/bare => ./bare`,
	"main.go":        `package main; import _ "example.test/everywhere/borrowed/code"`,
	"main_darwin.go": `package main; import _ "example.test/bare"`,

	"everywhere/go.mod":                "module example.test/everywhere",
	"everywhere/Licence.md":            "theirs",
	"everywhere/NOTICE":                "their notice",
	"everywhere/borrowed/COPYING":      "a third party's",
	"everywhere/borrowed/code/code.go": "package code",
	"everywhere/unlinked/LICENSE":      "of no concern",

	"bare/go.mod":     "module example.test/bare",
	"bare/NOTICE":     "no licence",
	"bare/license.go": "package bare",
}

var _ = Describe("Gathering licences", func() {
	var out string

	gather := func(module, goos string, packages ...string) *gexec.Session {
		out = GinkgoT().TempDir()
		return testenv.StartWithEnv([]string{"GOOS=" + goos, "CGO_ENABLED=0"}, "sh",
			append([]string{"-c", `cd "$0" && exec "$@"`, module, testenv.Root("hack/licenses"), out}, packages...)...)
	}
	gathered := func(name string) string { return string(must(os.ReadFile(filepath.Join(out, name)))) }
	tiny := func() string {
		dir, files := GinkgoT().TempDir(), fstest.MapFS{}
		for name, text := range tinyProgram {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		Expect(os.CopyFS(dir, files)).To(Succeed())
		return dir
	}

	// The script runs in another process, where Go's test cache would not see it change.
	BeforeEach(func() { Expect(testenv.Root("hack/licenses")).To(BeARegularFile()) })

	It("takes ours, Go's, and those of the code that the platform links", func() {
		Eventually(gather(tiny(), "linux", ".")).Should(gexec.Exit(0))
		Expect(gathered("LICENSE")).To(Equal("ours"))
		Expect(gathered("licenses/go/LICENSE")).To(ContainSubstring("The Go Authors"))
		Expect(gathered("licenses/example.test/everywhere/Licence.md")).To(Equal("theirs"))
		Expect(gathered("licenses/example.test/everywhere/NOTICE")).To(Equal("their notice"))
		Expect(gathered("licenses/example.test/everywhere/borrowed/COPYING")).To(Equal("a third party's"))
		Expect(filepath.Join(out, "licenses/example.test/everywhere/unlinked")).NotTo(BeAnExistingFile())
	})

	It("fails, and names the module that has none", func() {
		session := gather(tiny(), "darwin", ".")
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say("no licence file is in the root of: example.test/bare;"))
	})

	It("finds one for every module of our binaries", func() {
		Eventually(gather(testenv.Root("."), "linux", "./cmd/trellis", "./extensions/.../cmd/...")).Should(gexec.Exit(0))
		Expect(gathered("LICENSE")).To(ContainSubstring("SPDX-License-Identifier: Apache-2.0"))
		Expect(must(filepath.Glob(filepath.Join(out, "licenses/go/*/*")))).To(HaveEach(ContainSubstring("/licenses/go/src/")))
		Expect(gathered("licenses/helm.sh/helm/v4/LICENSE")).To(ContainSubstring("Apache License"))
		Expect(gathered("licenses/github.com/aws/aws-sdk-go-v2/NOTICE.txt")).To(ContainSubstring("Amazon"))
	})
})
