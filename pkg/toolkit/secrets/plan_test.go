package secrets_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
)

type extension = *extensionsv1alpha1.Extension

var _ = It("A plan shows the Secrets that would be made but not their keys, and is empty once they are", func() {
	reconcile := func(ctx context.Context, _ logr.Logger, obj extension, c *cluster.Cluster) error {
		return certify(secrets.WithQuickKeys(ctx), obj.Namespace, c, func(string, string) error { return nil })
	}
	h := actuatortest.New(GinkgoTB(), actuator.Funcs[extension]{ReconcileFunc: reconcile, DeleteFunc: reconcile, DryRun: true}, actuatortest.Options{})
	obj := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Name: "addon"}}
	obj.Spec.Type = "addon"

	plan := must(h.Plan(obj))
	Expect(plan.Changes).To(And(HaveLen(3), HaveEach(HaveField("Action", actuator.ChangeCreate))))
	Expect(fmt.Sprint(plan.Changes)).To(And(ContainSubstring("ca.key"), Not(MatchRegexp("LS0tLS1|BEGIN"))))
	list := &corev1.SecretList{}
	Expect(h.Client().List(context.Background(), list, client.HasLabels{"managed-by"})).To(Succeed())
	Expect(list.Items).To(BeEmpty())

	Expect(h.Apply(obj)).To(actuatortest.BeReady())
	Expect(must(h.Plan(obj)).Changes).To(BeEmpty())
})
