package imagevector_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
)

// FuzzRead holds that an image which is found is one word, whatever the file.
func FuzzRead(f *testing.F) {
	f.Add([]byte(embedded))
	f.Add([]byte(`{"images": [{"name": "agent", "ref": "a\/b:1", "architectures": ["arm64"]}]}`))
	f.Add([]byte("a: &a {repository: r, tag: v1}\nimages:\n- <<: [*a]\n  name: agent\n  targetVersion: '>= 1.2'"))
	f.Fuzz(func(t *testing.T, file []byte) {
		vector, err := imagevector.Read("images.yaml", file)
		if err != nil {
			return
		}
		image, err := vector.Find("agent", query{})
		if err == nil && (image.String() == "" || strings.ContainsFunc(image.String(), func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII })) {
			t.Fatalf("%q gives the image %q", file, image)
		}
	})
}
