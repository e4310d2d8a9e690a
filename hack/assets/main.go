// Command assets prints the folder that holds kube-apiserver, etcd and kubectl,
// fetching them first if need be. "go test" would hide that wait from the user.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/trellis-kit/trellis/internal/lab/assets"
)

func main() {
	dir, err := assets.Find(context.Background(), os.Stderr)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(dir)
}
