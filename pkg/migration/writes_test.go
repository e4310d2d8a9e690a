package migration_test

import (
	"context"
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/testenv"
)

// recordVersions returns a function that describes each version which the team's Extensions have had in the seed since,
// and so each write to them, whoever has made it.
func (t *team) recordVersions(ctx context.Context, s *seed) func() []string {
	GinkgoHelper()
	var list extensionsv1alpha1.ExtensionList
	Expect(s.Client.List(ctx, &list, client.InNamespace(t.namespace))).To(Succeed())
	from := &client.ListOptions{Namespace: t.namespace, Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}}
	changes, err := s.Client.Watch(ctx, &list, from)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(changes.Stop)
	var versions []string
	return func() []string {
		select {
		case change := <-changes.ResultChan():
			if obj, ok := change.Object.(*extensionsv1alpha1.Extension); ok {
				versions = append(versions, fmt.Sprint(change.Type, " ", describeVersion(obj)))
			}
		default:
		}
		return versions
	}
}

func describeVersion(obj *extensionsv1alpha1.Extension) string {
	words := []string{contract.Request(obj)}
	if last := obj.Status.LastOperation; last != nil {
		words = append(words, fmt.Sprintf("%s/%s", last.Type, last.State))
	}
	if obj.Status.State != nil {
		words = append(words, "state")
	}
	if len(obj.Finalizers) > 0 {
		words = append(words, "finalizer")
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

var _ = Describe("An undisturbed move", func() {
	BeforeEach(needSeeds)

	It("writes twelve times for each object, after one dry run", func(ctx context.Context) {
		t := &team{namespace: a.Namespace(ctx)}
		t.add(ctx, t.extension("addon"))
		b.create(ctx, t.home())
		source, target, traffic := t.recordVersions(ctx, a), t.recordVersions(ctx, b), &testenv.Traffic{}
		Expect(t.move(ctx, a.through(traffic), b.through(traffic), patient)).To(Succeed())

		Eventually(source).Should(Equal([]string{
			"MODIFIED migrate Create/Succeeded state finalizer",
			"MODIFIED migrate Migrate/Processing state finalizer",
			"MODIFIED migrate Migrate/Succeeded state finalizer",
			"MODIFIED Migrate/Succeeded state",
			"DELETED Migrate/Succeeded state",
		}))
		Eventually(target).Should(Equal([]string{
			"ADDED wait-for-state",
			"MODIFIED wait-for-state state",
			"MODIFIED restore state",
			"MODIFIED restore Restore/Processing state",
			"MODIFIED restore Restore/Processing state finalizer",
			"MODIFIED restore Restore/Succeeded state finalizer",
			"MODIFIED Restore/Succeeded state finalizer",
		}))
		Consistently(target).Should(HaveLen(7), "nothing is written afterwards")
		Expect(traffic.Requests(func(r testenv.Request) bool { return r.DryRun })).To(HaveLen(1))
		Expect(traffic.Requests(testenv.About("extensions/addon"))).NotTo(ContainElement(HaveField("Method", "GET")), "objects are read only in lists")
	})
})
