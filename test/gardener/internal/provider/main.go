// Command provider runs one actuator, written for Gardener, on either library.
//
// LIBRARY is Gardener or Trellis, TYPE is the spec.type to serve, CLOUD is the URL of a cloud.Cloud, and
// KUBECONFIG is the seed's.
package main

import (
	"log"
	"os"
)

const workers = 20

func main() {
	specType, url := os.Getenv("TYPE"), os.Getenv("CLOUD")
	switch library := os.Getenv("LIBRARY"); library {
	case "Trellis":
		runOnTrellis(specType, url)
	case "Gardener":
		if err := runOnGardener(specType, url); err != nil {
			log.Fatal(err)
		}
	default:
		log.Fatalf("LIBRARY is %q; set it to Gardener or Trellis", library)
	}
}
