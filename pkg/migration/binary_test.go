package migration_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// The commands are tested here, and not beside their code, to share this suite's API servers.

func binaryPath(ctx context.Context) string { return testenv.Build(ctx, "cmd/trellis") }

// bothSeeds gives the contexts seed-a, which is the current one, and seed-b.
func bothSeeds() string {
	return "KUBECONFIG=" + a.Kubeconfig() + string(filepath.ListSeparator) + b.Kubeconfig()
}

// start runs the real binary. NS in the line stands for the team's namespace.
func (t *team) start(ctx context.Context, line string) *gexec.Session {
	GinkgoHelper()
	return testenv.StartWithEnv([]string{bothSeeds()}, binaryPath(ctx), strings.Fields(strings.ReplaceAll(line, " NS", " "+t.namespace))...)
}

// trellis returns the standard output of a command that succeeds.
func (t *team) trellis(ctx context.Context, line string) string {
	GinkgoHelper()
	session := t.start(ctx, line).Wait()
	Expect(session).To(gexec.Exit(0), string(session.Err.Contents()))
	return string(session.Out.Contents())
}

// refused returns the standard error of a command that fails.
func (t *team) refused(ctx context.Context, line string) string {
	GinkgoHelper()
	session := t.start(ctx, line).Wait()
	Expect(session).To(gexec.Exit(1))
	return string(session.Err.Contents())
}

// kubectl runs the real kubectl, with the binary installed as its plugin.
func kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	for _, name := range []string{"kubectl-trellis", "kubectl_complete-trellis"} {
		Expect(os.Symlink(binaryPath(ctx), filepath.Join(dir, name))).To(Succeed())
	}
	env := []string{bothSeeds(), "PATH=" + dir + string(filepath.ListSeparator) + os.Getenv("PATH")}
	session := testenv.StartWithEnv(env, testenv.RequireProgram("kubectl", "micromamba install kubernetes-client"), args...).Wait()
	Expect(session).To(gexec.Exit(0))
	return string(session.Out.Contents())
}
