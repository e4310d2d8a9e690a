package release

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestRecords(t *testing.T) { specs.Run(t, "Records") }

const aConfigMap = "kind: ConfigMap\n"

// aliased is 212 KB of YAML that come to 600 MB.
var aliased = aConfigMap + "a: &a " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*a, ", 3000) + "]\n"

var aliasedList = "[&a " + strings.Repeat("x", 200_000) + strings.Repeat(", *a", 3000) + "]"

// reread stores a record as the cluster's owner could, and reads it as the extension does.
func reread(stored releasev1.Release, files ...*common.File) error {
	GinkgoHelper()
	stored.Info, stored.Chart = &releasev1.Info{}, &chart.Chart{Metadata: &chart.Metadata{Version: "1.0.0"}, Files: files}
	text, err := json.Marshal(stored)
	Expect(err).NotTo(HaveOccurred())
	secret := &corev1.Secret{Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, text)}}
	found, err := driver.NewSecrets(boundedSecrets{oneSecret{secret: secret}}).Get("it")
	if err != nil {
		return err
	}
	return new(Revision).fill(found.(*releasev1.Release))
}

var _ = Describe("A record that the cluster's owner has written", func() {
	It("takes all memory if its manifest is parsed unchecked", func() {
		specs.ExceedsCaps(func() { _, _ = manifestsOf(aliased) })
	})

	DescribeTable("is refused under the caps", func(stored releasev1.Release, cause string) {
		specs.Capped(func() {
			Expect(reread(stored)).To(MatchError(And(ContainSubstring(cause), ContainSubstring("delete the Secret"))))
		})
	},
		Entry("for aliases in its manifest", releasev1.Release{Manifest: aliased}, "limit of 16 MiB"),
		Entry("for aliases in a hook", releasev1.Release{Hooks: []*releasev1.Hook{{}, {Manifest: aliased}}}, "limit of 16 MiB"),
		Entry("for aliases behind a fault, past which Helm reads", releasev1.Release{Manifest: "a: b: c\n---\n" + aliased}, "document 1"),
		Entry("for aliases that only Helm takes for a document", releasev1.Release{Manifest: "'\n---" + aliased + "'"}, "document 1"),
		Entry("for aliases that show once Helm has trimmed a no-break space", releasev1.Release{Manifest: "\u00a0[a: b\n  , " + aliasedList + "]\n" + aConfigMap}, "limit of 16 MiB"),
		Entry("for aliases that show once Helm has trimmed an indent", releasev1.Release{Manifest: "  a: |\n  " + aConfigMap + "  b: '\nc: " + aliasedList + " #'"}, "limit of 16 MiB"),
		Entry("for aliases behind a line that Kubernetes' reader drops", releasev1.Release{Manifest: aConfigMap + "--- #\r'\n" + aliased + "#'"}, "limit of 16 MiB"),
		Entry("for its empty documents", releasev1.Release{Manifest: strings.Repeat("---#\n", 3_000_000)}, "limit of 500000"),
		Entry("for a hook that is null", releasev1.Release{Hooks: []*releasev1.Hook{nil}}, "empty hook"),
		Entry("for its values", releasev1.Release{Manifest: aConfigMap + "a: [" + strings.Repeat("0,", 600_000) + "]"}, "limit of 500000"),
	)

	It("is refused under the caps for the values in our notes", func() {
		specs.Capped(func() {
			notes := `{"kept":{"a":[` + strings.Repeat("{},", 5_000_000) + "{}]}}"
			Expect(reread(releasev1.Release{}, &common.File{Name: ownerFile}, &common.File{Name: notesFile, Data: []byte(notes)})).
				To(MatchError(ContainSubstring("limit of 1 MiB")))
		})
	})

	It("is refused for nesting that only Kubernetes' reader sees", func() {
		deep := aConfigMap + "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200)
		Expect(reread(releasev1.Release{Manifest: aConfigMap + "--- #\r'\n" + deep + "\n#'"})).To(MatchError(ContainSubstring("limit of 100 levels")))
	})

	It("is the one to delete if it is the largest, and not a sound one that tips the sum", func() {
		record := func(name string, size int) corev1.Secret {
			text := `{"name":"` + strings.Repeat("x", size) + `"}`
			return corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, []byte(text))}}
		}
		Expect(checkRecords(record("v1", maxUnpacked-100), record("v2", 1000))).To(MatchError(HaveSuffix("delete the Secret v1")))
	})

	It("is read under the caps with as many values as the limits allow", func() {
		specs.Capped(func() {
			Expect(reread(releasev1.Release{Manifest: aConfigMap + "a: [" + strings.Repeat("0,", 499_000) + "]"})).To(Succeed())
		})
	})
})
