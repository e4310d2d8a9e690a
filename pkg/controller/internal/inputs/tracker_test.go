package inputs

import (
	"cmp"
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// secretAt serves one Secret whose content is its version, or none for the version "".
type secretAt struct {
	client.Reader
	version string
	reads   int
}

func (s *secretAt) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if s.reads++; s.version == "" {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	if secret, ok := obj.(*corev1.Secret); ok {
		secret.Data = map[string][]byte{"content": []byte(s.version)}
	}
	obj.SetResourceVersion(s.version)
	return nil
}

func TestASecretIsReadAgain(t *testing.T) {
	type step struct {
		cached, stored string
		read           bool
	}
	for name, steps := range map[string][]step{
		"when it changes":                 {{"5", "5", true}, {"5", "5", false}, {"9", "9", true}},
		"not while the cache catches up":  {{"5", "9", true}, {"5", "9", false}, {"9", "9", false}},
		"when its version goes back":      {{"5", "9", true}, {"9", "9", false}, {"5", "5", true}, {"6", "6", true}},
		"when it appears, and only then":  {{"", "", true}, {"", "", false}, {"5", "5", true}},
		"when it went before it was seen": {{"", "5", true}, {"", "", true}},
	} {
		t.Run(name, func(t *testing.T) {
			g, cache, live := NewWithT(t), &secretAt{}, &secretAt{}
			input, tracker := actuator.Input{Kind: SecretKind, Namespace: "team", Name: "dns"}, newTracker(cache, live)
			tracker.track(client.ObjectKey{Name: "user"}, []actuator.Input{input})
			for _, step := range steps {
				cache.version, live.version, live.reads = step.cached, step.stored, 0
				g.Expect(tracker.content(t.Context(), input)).To(WithTransform(func(c content) string {
					return string(cmp.Or(c.secret, &corev1.Secret{}).Data["content"])
				}, Equal(step.stored)))
				read := live.reads > 0
				g.Expect(read).To(Equal(step.read), "%+v", step)
			}
		})
	}
}
