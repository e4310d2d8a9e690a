package cli_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var _ = Describe("trellis new", func() {
	BeforeEach(needBinary)

	var parent, dir string
	BeforeEach(func() {
		parent = GinkgoT().TempDir()
		dir = filepath.Join(parent, "providers", "acme")
	})

	It("writes a module that uses the checkout that it was built from", func() {
		r := start([]string{"GOPROXY=off"}, trellis, "new", "acme", "--kind", "network", "--dir", dir)
		Eventually(r.Session).Should(gexec.Exit(0))
		Expect(r.stdout()).To(ContainSubstring("make test"))
		Expect(os.ReadFile(filepath.Join(dir, "go.mod"))).To(ContainSubstring("=> " + testenv.Root("")))
		Expect(os.ReadFile(filepath.Join(dir, "actuator.go"))).To(ContainSubstring("v1alpha1.Network"))
	})

	It("writes an add-on of its own kind, which make run serves alone", func() {
		testenv.RequireProgram("make", "apt-get install make")
		written := start([]string{"GOPROXY=off"}, trellis, "new", "acme", "--template=addon", "--kind=Widget.example.com", "--dir", dir)
		Eventually(written.Session).Should(gexec.Exit(0))
		r := start(append(pathWith(filepath.Dir(trellis)), "GOPROXY=off", "GOWORK=off"), "make", "-C", dir, "run")
		commands := r.await(`(?s)another terminal:\n(.*?)\n\n`)
		Expect(r.stdout()).To(And(ContainSubstring("extensions  acme (a process"), Not(ContainSubstring("DNS"))))

		shell := testenv.StartWithEnv([]string{"HOME=" + GinkgoT().TempDir()}, "sh", "-ec", strings.Replace(commands, " wait ", " wait --timeout=3m ", 1))
		Eventually(shell).Should(gexec.Exit(0))
		Expect(string(shell.Out.Contents())).To(MatchRegexp(`(?s)widget.example.com/sample condition met.*state: Succeeded.*"sample" deleted`))
	})

	DescribeTable("writes nothing when it refuses", func(text string, args ...string) {
		r := start(nil, trellis, append([]string{"new", "--dir", dir}, args...)...)
		Eventually(r.Session).Should(gexec.Exit(1))
		Expect(r.stderr()).To(ContainSubstring(text))
		Expect(os.ReadDir(parent)).To(BeEmpty())
	},
		Entry("no name", "one name", "--kind=Network"),
		Entry("a bad name", "lower-case letters", "My_DNS", "--kind=Network"),
		Entry("no kind", "--kind is required", "acme"),
		Entry("an unknown kind", "DNSRecord, Extension", "acme", "--kind=Pod"),
		Entry("a path that is no checkout", "not a checkout", "acme", "--kind=Network", "--framework-path=."),
	)
})
