package checksum_test

import (
	"fmt"

	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
)

func ExampleOfValues() {
	data := map[string]string{"first": "a", "second": "b"}
	fmt.Println("settings-" + checksum.OfValues(data)[:8])
	// Output: settings-62af5c3c
}
