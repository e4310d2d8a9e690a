package fleet_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func TestAdoptIsASwitch(t *testing.T) {
	g := NewWithT(t)
	adopting := func(value string) error {
		return fleet.MayReplace(&metav1.ObjectMeta{Name: "chart", Annotations: map[string]string{operation.AnnotationAdopt: value}}, "other", "hub")
	}
	g.Expect(adopting(" Yes ")).To(Succeed())
	g.Expect(adopting("no")).To(And(MatchError(fleet.ErrConflict), MatchError(HaveSuffix("trellis.dev/adopt=true"))))
	g.Expect(adopting("please")).To(And(MatchError(fleet.ErrConflict), MatchError(ContainSubstring(`trellis.dev/adopt="please" cannot be read`))))
}

func TestIfEqualNamesTheToolThatManagesAnObject(t *testing.T) {
	source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "chart", Labels: map[string]string{"app.kubernetes.io/managed-by": "Helm"}}}
	found, wanted := source.DeepCopy(), source.DeepCopy()
	fleet.Mirror(wanted, source, "hub", fleet.SecretSync)
	NewWithT(t).Expect(fleet.CheckEqual(found, wanted)).To(And(MatchError(fleet.ErrConflict), MatchError(ContainSubstring(`is managed by "Helm"`))))
}

func TestKeysThatNoAPIServerWouldStoreAreNotRead(t *testing.T) {
	g := NewWithT(t)
	for padding, left := range map[int]string{0: "", 256 << 10: "1"} {
		copied := &metav1.ObjectMeta{}
		fleet.Mirror(copied, &metav1.ObjectMeta{Labels: map[string]string{"old": "1"}}, "hub", fleet.SecretSync)
		copied.Annotations["trellis.dev/copied-keys"] += strings.Repeat(" ", padding)
		fleet.Mirror(copied, &metav1.ObjectMeta{}, "hub", fleet.SecretSync)
		g.Expect(copied.Labels["old"]).To(Equal(left))
	}
}
