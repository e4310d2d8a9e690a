// Package tools builds the programs of Gardener's that go.mod names as tools.
package tools

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Build returns the path of one, for a test that runs in a folder of test/gardener. "go tool" would ignore the
// compiler's flags in GOFLAGS, and so compile all of Kubernetes a second time.
func Build(ctx context.Context, name string) (string, error) {
	const dir = "../../../bin/test/gardener-tools/"
	if output, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", dir, "tool").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return filepath.Abs(dir + name)
}
