package testenv

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

// built holds the paths of the binaries that this process has built.
var built sync.Map

// Root returns the path of a file or folder, given relative to the module's root.
func Root(relative string) string {
	ginkgo.GinkgoHelper()
	dir, err := os.Getwd()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "charts", "embed.go")); err == nil {
			return filepath.Join(dir, relative)
		}
	}
	ginkgo.Fail("the test is not running inside the repository")
	return ""
}

// Build builds a main package of this repository, such as "cmd/trellis", and returns
// the binary's path. The binary has the race detector if the test has. It is alone
// in a folder below bin/, where it stays so that the next run need not link it.
func Build(ctx context.Context, pkg string) string {
	ginkgo.GinkgoHelper()
	specs.Needs("the binary of " + pkg)
	name, flags := path.Base(pkg), raceFlags()
	dir := Root(filepath.Join("bin", "test"+strings.Join(flags, ""), strings.ReplaceAll(pkg, "/", "-"))) // Two may share a name.
	binary := filepath.Join(dir, name)
	if _, done := built.Load(binary); done {
		return binary
	}
	gomega.Expect(os.MkdirAll(dir, 0o750)).To(gomega.Succeed())
	lock := flock.New(dir + ".lock") // other suites build the same binaries
	gomega.Expect(lock.TryLockContext(ctx, 100*time.Millisecond)).To(gomega.BeTrue())
	defer lock.Close()

	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-ldflags=-s -w", "-o", binary}, flags)...)
	cmd.Dir = Root(pkg) // so that the package's own module is used, whichever the test is in
	output, err := cmd.CombinedOutput()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), "go build %s:\n%s", pkg, output)
	built.Store(binary, true)
	return binary
}

func raceFlags() []string {
	if specs.Race() {
		return []string{"-race"}
	}
	return nil
}

// Start starts a program. Its output is in the session's Out and Err, and is shown
// when a spec fails. It is killed at clean-up, or if the test binary dies.
func Start(program string, args ...string) *gexec.Session {
	ginkgo.GinkgoHelper()
	return StartWithEnv(nil, program, args...)
}

// StartWithEnv is Start with extra NAME=value variables.
func StartWithEnv(env []string, program string, args ...string) *gexec.Session {
	ginkgo.GinkgoHelper()
	t, err := tether.New()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	closeLater(t.Close)

	cmd := t.Command(program, args...)
	cmd.Env = slices.Concat(os.Environ(), []string{"GORACE=atexit_sleep_ms=0"}, env)
	prefix := "[" + filepath.Base(program) + "] "
	session, err := gexec.Start(cmd, gexec.NewPrefixedWriter(prefix, ginkgo.GinkgoWriter), gexec.NewPrefixedWriter(prefix, ginkgo.GinkgoWriter))
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	specs.Cleanup(func() {
		t.Cut()
		session.Wait(time.Minute)
		gomega.Expect(string(session.Err.Contents())).NotTo(gomega.ContainSubstring("WARNING: DATA RACE"))
	})
	return session
}
