package cli_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestCLI(t *testing.T) {
	log.SetLogger(GinkgoLogr)
	SetDefaultEventuallyTimeout(3 * time.Minute)
	specs.Run(t, "CLI")
}

// trellis is the path of the real binary.
var trellis string

var needBinary = specs.Once(func(ctx context.Context) { trellis = testenv.Build(ctx, "cmd/trellis") })

// run is a command with a temporary folder of its own, by which its files and its
// children are known.
type run struct {
	*gexec.Session
	tempDir string
}

func start(env []string, program string, args ...string) run {
	GinkgoHelper()
	tempDir := GinkgoT().TempDir()
	return run{Session: testenv.StartWithEnv(append(env, "TMPDIR="+tempDir), program, args...), tempDir: tempDir}
}

func (r run) stdout() string { return string(r.Out.Contents()) }
func (r run) stderr() string { return string(r.Err.Contents()) }

// await returns the first match of pattern in the output, or of its last group.
func (r run) await(pattern string) string {
	GinkgoHelper()
	Eventually(func() string {
		ended := r.ExitCode() != -1
		if ended && !regexp.MustCompile(pattern).MatchString(r.stdout()) {
			StopTrying("the command ended: " + r.stderr()).Now()
		}
		return r.stdout()
	}).Should(MatchRegexp(pattern))
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.stdout())
	return match[len(match)-1]
}

// children returns the command lines that mention the run's folder.
func (r run) children() ([]string, error) {
	all, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	var ours []string
	for line := range strings.Lines(string(all)) {
		if strings.Contains(line, r.tempDir+"/") {
			ours = append(ours, strings.TrimSpace(line))
		}
	}
	return ours, err
}

func (r run) expectNothingLeft() {
	GinkgoHelper()
	Expect(os.ReadDir(r.tempDir)).To(BeEmpty())
	testenv.RequireProgram("ps", "apt-get install procps")
	Eventually(r.children).Should(BeEmpty())
}

func writeScript(dir, name, code string) string {
	GinkgoHelper()
	path := filepath.Join(dir, name)
	Expect(os.WriteFile(path, []byte("#!/bin/sh\n"+code+"\n"), 0o700)).To(Succeed())
	return path
}
