package parity_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	theirs "github.com/gardener/gardener/pkg/utils/imagevector"
	. "github.com/onsi/gomega"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
)

func drawOne[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// drawImageVector draws from few names and ranges, so that entries often compete and overwrite one another.
func drawImageVector(r *rand.Rand, registry string) []byte {
	var images []map[string]any
	for i := range r.IntN(10) {
		image := map[string]any{"name": drawOne(r, "a", "b"), "sourceRepository": "ignored"}
		repository := registry + "/" + string(rune('a'+i))
		if r.IntN(4) == 0 {
			image["ref"] = repository + ":pinned"
		} else {
			image["repository"], image["tag"] = repository, drawOne[any](r, nil, "v1", "1.10", "sha256:0a", "v2@sha256:0b")
		}
		for _, field := range []string{"runtimeVersion", "targetVersion"} {
			if r.IntN(3) == 0 {
				image[field] = drawOne(r, "1.33.x", ">= 1.33", "< 1.34-0", "1.33.4", "v1.33.4", "= 1.33", "1.32.0 - 1.33.9", "~1.34", "1.32.x || 1.34.x")
			}
		}
		image["version"] = drawOne[any](r, nil, nil, registry)
		image["architectures"] = drawOne(r, nil, nil, nil, nil, nil, []string{}, []string{"amd64"}, []string{"arm64"}, []string{"arm64", "amd64"})
		images = append(images, image)
	}
	data, _ := yaml.Marshal(map[string]any{"images": images})
	return data
}

func TestImageLookups(t *testing.T) {
	g, r, file := NewWithT(t), rand.New(rand.NewPCG(1, 1)), filepath.Join(t.TempDir(), "overwrite.yaml")
	found := map[bool]int{}
	for range 2000 {
		embedded, overwrite := drawImageVector(r, "origin"), drawImageVector(r, "mirror:5000")
		g.Expect(os.WriteFile(file, overwrite, 0o600)).To(Succeed())
		t.Setenv(theirs.OverrideEnv, drawOne(r, "", file, file))

		theirVector, _, err := theirs.Read(embedded)
		g.Expect(err).NotTo(HaveOccurred())
		theirVector, _, err = theirs.WithEnvOverride(theirVector, nil, theirs.OverrideEnv)
		g.Expect(err).NotTo(HaveOccurred())
		ourVector, err := imagevector.Read("images.yaml", embedded)
		g.Expect(err).NotTo(HaveOccurred())

		for range 10 {
			versions := []string{"", "1.32.0", "1.33.4", "v1.33.4", "1.33.4-gke.1", "1.34.1+k3s1", "1.34"}
			name, query := drawOne(r, "a", "b"), imagevector.Query{
				RuntimeVersion: drawOne(r, versions...), TargetVersion: drawOne(r, versions...), Architecture: drawOne(r, "", "amd64", "arm64"),
			}
			wanted, theirErr := theirVector.FindImage(name, asFindOptions(query))
			got, ourErr := ourVector.Find(name, query)
			about := []any{"%s for %+v in\n%s\n%s", name, query, embedded, overwrite}
			g.Expect(ourErr == nil).To(Equal(theirErr == nil), about...)
			if found[ourErr == nil]++; ourErr == nil {
				g.Expect([]string{got.String(), got.Version}).To(Equal([]string{wanted.String(), ptr.Deref(wanted.Version, "")}), about...)
			}
		}
	}
	g.Expect(min(found[true], found[false])).To(BeNumerically(">", 1000), "the inputs must give both outcomes")
}

func asFindOptions(query imagevector.Query) theirs.FindOptionFunc {
	ifSet := func(value string) *string {
		if value == "" {
			return nil
		}
		return &value
	}
	return func(options *theirs.FindOptions) {
		options.RuntimeVersion, options.TargetVersion, options.Architecture = ifSet(query.RuntimeVersion), ifSet(query.TargetVersion), ifSet(query.Architecture)
	}
}
