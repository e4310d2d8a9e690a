package edit_test

import (
	"fmt"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

// A mutator gets the same object again and again, so each edit leaves its own result as it is.
func Example() {
	args := []string{"--v=2", "--feature-gates=A=true", "--profiling=true"}
	for range 2 {
		edit.Set(&args, "--v=4", "--cloud-provider=external")
		edit.Include(&args, "--feature-gates", "B=true")
		edit.Remove(&args, "--profiling")
		fmt.Println(args)
	}
	// Output:
	// [--v=4 --feature-gates=A=true,B=true --cloud-provider=external]
	// [--v=4 --feature-gates=A=true,B=true --cloud-provider=external]
}
