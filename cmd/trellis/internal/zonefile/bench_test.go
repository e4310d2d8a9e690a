package zonefile_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/zonefile"
)

// BenchmarkImport compares a usual zone with one of ten times its size.
func BenchmarkImport(b *testing.B) {
	for _, records := range []int{500, 5000} {
		var file []byte
		for i := range records {
			file = fmt.Appendf(file, "host-%04d 300 IN A 192.0.2.1\n", i)
		}
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				zone, err := zonefile.Read(bytes.NewReader(file), "example.org")
				if err != nil || zone.Import(zonefile.Options{}).Count != records {
					b.Fatal("not all was imported: ", err)
				}
			}
		})
	}
}
