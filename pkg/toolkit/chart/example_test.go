package chart_test

import (
	"fmt"
	"log"
	"os"

	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
)

func ExampleChart_Render() {
	greeter, err := chart.Load(os.DirFS("testdata"), "greeter") // An extension passes an embed.FS.
	if err != nil {
		log.Fatal(err)
	}
	manifest, err := greeter.Render(chart.Release{Namespace: "kube-system", Values: map[string]string{"greeting": "Good morning"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(manifest))
	// Output:
	// ---
	// # Source: greeter/templates/configmap.yaml
	// apiVersion: v1
	// kind: ConfigMap
	// metadata:
	//   name: greeter
	//   namespace: kube-system
	// data:
	//   greeting: "Good morning"
}
