package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/trellis-kit/trellis/pkg/sandbox"
)

func ExampleStartSeed() {
	seed, err := sandbox.StartSeed(context.Background(), sandbox.Options{Progress: os.Stderr})
	if err != nil {
		panic(err)
	}
	defer func() { _ = seed.Stop() }()

	output, err := exec.Command(seed.Kubectl(), "--kubeconfig", seed.Kubeconfig(), "get", "dnsrecords").CombinedOutput()
	fmt.Print(string(output), err)
	// Output:
	// No resources found in default namespace.
	// <nil>
}
