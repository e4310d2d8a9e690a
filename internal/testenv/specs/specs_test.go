package specs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// With this variable set, the test binary plays the suite of that name.
const playVariable = "SPECS_TEST_PLAYS"

func TestSpecs(t *testing.T) { Run(t, "Specs") }

var plays = map[string]func(){
	"leak": func() {
		windDown = time.Millisecond
		It("leaks", func() { go stayForever() })
	},
	"share": func() {
		needServer := Once(func(context.Context) {
			Needs("a server")
			stop := make(chan struct{})
			go func() { <-stop }()
			fmt.Print("<start>")
			Cleanup(func() { fmt.Print("<stop>"); close(stop) })
		})
		It("needs nothing", func() { fmt.Print("<alone>") })
		for _, name := range []string{"first", "second"} {
			It(name, func() {
				needServer()
				Cleanup(func() { fmt.Print("<", name, ">") })
			})
		}
	},
}

func stayForever() { select {} }

var _ = Describe("A suite", func() {
	if play := plays[os.Getenv(playVariable)]; play != nil {
		play()
		return
	}

	DescribeTable("when run",
		func(play, flag string, exitCode int, output string) {
			cmd := exec.Command(os.Args[0], "-ginkgo.no-color", flag)
			cmd.Env = append(os.Environ(), playVariable+"="+play)
			printed, _ := cmd.CombinedOutput()
			Expect(string(printed)).To(MatchRegexp(output))
			Expect(cmd.ProcessState.ExitCode()).To(Equal(exitCode))
		},
		Entry("fails for a leaked goroutine, and names it", "leak", "-test.short=false", 1, `(?s)not to leak 1 goroutines.*stayForever`),
		Entry("starts what is shared once, when needed, and stops it last", "share", "-test.short=false", 0, `^[^<]*<alone>[^<]*<start><first>[^<]*<second>[^<]*<stop>[^<]*$`),
		Entry("skips under -short only the specs that need it", "share", "-test.short", 0, `^[^<]*<alone>[^<]*1 Passed[^<]*2 Skipped[^<]*$`),
	)
})
