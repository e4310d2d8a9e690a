package imagevector_test

import (
	"fmt"
	"log"

	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
)

func ExampleVector_Find() {
	images, err := imagevector.Read("images.yaml", []byte(`
images:
  - {name: agent, repository: registry.example.com/agent, tag: v1.9.0, targetVersion: "< 1.34"}
  - {name: agent, repository: registry.example.com/agent, tag: v2.1.0, targetVersion: ">= 1.34"}
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(images.Find("agent", imagevector.Query{TargetVersion: "1.34.2"}))
	// Output: registry.example.com/agent:v2.1.0 <nil>
}
