package migration_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// BenchmarkReadBackup compares a usual backup with one of ten times its size.
func BenchmarkReadBackup(b *testing.B) {
	file, err := os.ReadFile(fixtureV1)
	if err != nil {
		b.Fatal(err)
	}
	checksum := regexp.MustCompile(`sha256:\w+`)
	for _, objects := range []int{300, 3000} {
		list := []byte("\nobjects:\n")
		for i := range objects {
			list = fmt.Appendf(list, "- apiVersion: v1\n  kind: Secret\n  metadata:\n    name: s%04d\n    namespace: shoot--team--one\n    uid: u%04[1]d\n", i)
		}
		text := strings.Replace(string(file), "\nobjects:\n", string(list), 1)
		_, mismatch := parse(text)
		text = checksum.ReplaceAllString(text, checksum.FindString(fmt.Sprint(mismatch)))
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
