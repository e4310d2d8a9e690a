package fleet_test

import (
	"testing"

	. "github.com/onsi/gomega"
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
