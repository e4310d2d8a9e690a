package sandbox_test

import (
	"context"
	"fmt"
	"os"

	"k8s.io/client-go/discovery"

	"github.com/trellis-kit/trellis/pkg/sandbox"
)

func ExampleStartSeed() {
	seed, err := sandbox.StartSeed(context.Background(), sandbox.Options{Progress: os.Stderr})
	if err != nil {
		panic(err)
	}
	defer func() { _ = seed.Stop() }()

	fmt.Println(discovery.NewDiscoveryClientForConfigOrDie(seed.Config()).ServerVersion())
	fmt.Println("try:", seed.Kubectl(), "--kubeconfig", seed.Kubeconfig(), "get dnsrecords")
}
