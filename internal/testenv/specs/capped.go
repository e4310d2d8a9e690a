package specs

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

const (
	capMiB        = 512
	capCPUSeconds = 10
	// cappedVariable is set for a process that runs under the caps.
	cappedVariable = "TRELLIS_TEST_CAPPED"
	cappedPassed   = "The spec has passed under the caps."
)

// CappedCommand returns a command that the kernel ends once it has taken 512 MiB of memory or 10 seconds of CPU.
// Unlike a time-out, the second cap does not depend on how busy the machine is. Go reserves memory before it uses it,
// so the kernel lets the one allocation that crosses the cap succeed, and refuses the next.
// It skips the spec outside Linux, and under the race detector, which maps terabytes.
func CappedCommand(program string, args ...string) *exec.Cmd {
	ginkgo.GinkgoHelper()
	if runtime.GOOS != "linux" || Race() {
		ginkgo.Skip("a cap on memory needs Linux, and no race detector")
	}
	script := fmt.Sprintf(`ulimit -c 0 && ulimit -d %d && ulimit -t %d && exec "$@"`, capMiB<<10, capCPUSeconds)
	cmd := exec.CommandContext(suite.Context(), "sh", append([]string{"-c", script, "sh", program}, args...)...)
	// The stack of each thread counts too, so the result must not depend on the number of cores.
	cmd.Env = append(os.Environ(), cappedVariable+"=true", "GOMAXPROCS=2", "GOGC=100", "GOMEMLIMIT=off")
	return cmd
}

// Capped runs the body of a spec under the caps of [CappedCommand], by starting the test binary again for this one spec.
// Whatever the spec does outside the body is done in both processes.
func Capped(body func()) {
	ginkgo.GinkgoHelper()
	if output, passed := runCapped(body); !passed {
		ginkgo.Fail(fmt.Sprintf("The spec has failed under caps of %d MiB and %d s of CPU:\n%.4000s", capMiB, capCPUSeconds, output))
	}
}

// ExceedsCaps is the opposite of [Capped]: the body must run out of memory. It shows that an input is a real danger.
func ExceedsCaps(body func()) {
	ginkgo.GinkgoHelper()
	output, _ := runCapped(body)
	// What the kernel refuses first may be the stack of a new thread.
	gomega.Expect(fmt.Sprintf("%.4000s", output)).To(gomega.MatchRegexp("fatal error: .*(out of memory|cannot allocate memory)|pthread_create failed"))
}

func runCapped(body func()) (output []byte, passed bool) {
	ginkgo.GinkgoHelper()
	if os.Getenv(cappedVariable) != "" {
		body()
		fmt.Println(cappedPassed)
		return nil, true
	}
	focus := regexp.QuoteMeta(ginkgo.CurrentSpecReport().FullText()) + "$"
	output, err := CappedCommand(os.Args[0], "-test.run=^"+suite.Name()+"$", "-ginkgo.no-color", "-ginkgo.focus="+focus).CombinedOutput()
	return fmt.Appendln(output, err), err == nil && bytes.Contains(output, []byte(cappedPassed))
}

// Race reports whether this binary has the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
