package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/onsi/ginkgo/v2"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

// hinted holds the programs whose install hint has been printed.
var hinted sync.Map

// RequireProgram returns the path of a program that the spec needs. Without it the
// spec is skipped with the hint, such as "apt-get install bind9"; under CI=true it
// fails, so that CI never passes by skipping. Under -short it is always skipped.
func RequireProgram(name, installHint string) string {
	ginkgo.GinkgoHelper()
	specs.Needs(name)
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	message := fmt.Sprintf("%s is not on PATH; install it with: %s", name, installHint)
	if os.Getenv("CI") == "true" {
		ginkgo.Fail(message)
	}
	if _, again := hinted.LoadOrStore(name, true); !again { // Ginkgo gives its reasons only when verbose
		fmt.Fprintln(os.Stderr, "\nSkipping specs:", message)
	}
	ginkgo.Skip(message)
	return ""
}
