// Package release_test holds what a release promises beyond its Go API and its stored formats: its flags and commands,
// the reference of those, how much a provider links, the order of the layers, and the licences that ship with the binaries.
package release_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestRelease(t *testing.T) { specs.Run(t, "Release") }

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
