package secretsync

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

// The specs on real API servers are in test/fleet.
func TestSecretsync(t *testing.T) { specs.Run(t, "secretsync") }

var _ = Describe("A Secret", func() {
	var secret *corev1.Secret
	BeforeEach(func() {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "chart", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "hunter2"}},
			Data:       map[string][]byte{"anything": []byte("hunter2")},
		}
	})

	It("leaves only its name in the cache if it is no source", func() {
		Expect(keepOnlySources(secret)).To(Equal(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "chart"}}))
	})

	It("is cached once, without kubectl's copy of it, if it is a source", func() {
		secret.Annotations[v1alpha1.AnnotationSecretType] = ""
		Expect(keepOnlySources(secret)).To(And(
			HaveField("Data", secret.Data), HaveField("Annotations", map[string]string{v1alpha1.AnnotationSecretType: ""})))
	})

	It("is masked in a failure that quotes it", func() {
		Expect(withoutData("denied: hunter2, aHVudGVyMg==", secret)).To(Equal("denied: [redacted], [redacted]"))
	})
})
