package charts_test

import (
	"bytes"
	"fmt"

	"github.com/trellis-kit/trellis/charts"
)

func ExampleCRDs() {
	fmt.Println(bytes.Contains(charts.CRDs(), []byte("name: dnsrecords.extensions.gardener.cloud")))
	// Output: true
}
