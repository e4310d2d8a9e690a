package testenv_test

import (
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// With this variable set, the test binary plays a suite that needs the named program.
const neededVariable = "TESTENV_TEST_NEEDS"

var _ = Describe("RequireProgram", func() {
	if program := os.Getenv(neededVariable); program != "" {
		It("needs a program", func() {
			Expect(testenv.RequireProgram(program, "get "+program)).To(BeARegularFile())
		})
		return
	}

	DescribeTable("decides a spec's fate",
		func(program, ci string, exitCode int, output string) {
			suite := testenv.StartWithEnv([]string{neededVariable + "=" + program, "CI=" + ci}, os.Args[0], "-ginkgo.no-color", "-ginkgo.focus=needs a program")
			Eventually(suite, time.Minute).Should(gexec.Exit(exitCode))
			Expect(string(suite.Err.Contents()) + string(suite.Out.Contents())).To(MatchRegexp(output))
		},
		Entry("run, with the program", "sh", "true", 0, "1 Passed"),
		Entry("skipped with a hint, without it", "no-such-server", "", 0, "(?s)install it with: get no-such-server.*0 Passed . 0 Failed"),
		Entry("failed, without it in CI", "no-such-server", "true", 1, "(?s)install it with: get no-such-server.*1 Failed"),
	)
})
