package dnszone_test

import (
	"fmt"

	"github.com/trellis-kit/trellis/pkg/toolkit/dnszone"
)

func ExampleFind() {
	zones := map[string]string{"example.com.": "zone-1", "dev.example.com.": "zone-2"}
	fmt.Println(dnszone.Find(zones, "www.example.com"))
	fmt.Println(dnszone.Find(zones, "API.dev.example.com"))
	// Output:
	// zone-1
	// zone-2
}
