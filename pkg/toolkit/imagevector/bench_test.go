package imagevector_test

import (
	"fmt"
	"testing"

	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
)

// BenchmarkRead compares a usual file with one of ten times its size.
func BenchmarkRead(b *testing.B) {
	for _, images := range []int{200, 2000} {
		file := []byte("images:\n")
		for i := range images {
			file = fmt.Appendf(file, "- name: image-%04d\n  repository: registry.example/image\n  tag: v1.2.3\n  targetVersion: '>= 1.33'\n", i)
		}
		b.Run(fmt.Sprint(images), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := imagevector.Read("images.yaml", file); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
