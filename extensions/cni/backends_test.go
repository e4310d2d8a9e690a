package cni_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var _ = Describe("A call names as its backend", func() {
	var (
		act   actuator.Actuator[*network]
		named []string
		busy  string
	)
	reconcile := func(ctx context.Context) error {
		named = nil
		return act.Reconcile(actuator.WithScope(ctx, actuator.Scope{
			Secret: func(context.Context, client.ObjectKey) (*corev1.Secret, error) {
				return kubeconfigSecret("gardener", door.Kubeconfig()), nil
			},
			UseBackend: func(name string) error {
				if named = append(named, name); name == busy {
					return actuator.InProgress(0, "turned away", 0)
				}
				return nil
			},
		}), GinkgoLogr, cilium("version: 1.17.0"), nil)
	}
	BeforeEach(func() {
		needShoot()
		ctx, cancel := context.WithCancel(context.Background())
		DeferCleanup(cancel)
		act, busy = plain.actuator(ctx), ""
	})

	It("the repository only while it fetches from it, and else the cluster", func(ctx SpecContext) {
		Expect(reconcile(ctx)).To(Succeed())
		Expect(named).To(HaveExactElements(door.URL, repository.HTTP(), door.URL))
		Expect(reconcile(ctx)).To(Succeed())
		Expect(named).To(HaveEach(door.URL))
	})

	It("a repository that has no room for it, and then changes nothing", func(ctx SpecContext) {
		busy = repository.HTTP()
		Expect(reconcile(ctx)).To(MatchError(ContainSubstring("turned away")))
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())
	})
})
