package controller_test

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func beChange(action actuator.ChangeAction, target string, more ...gomegatypes.GomegaMatcher) gomegatypes.GomegaMatcher {
	return And(append(more, HaveField("Action", action), HaveField("Target", ContainSubstring(target)))...)
}

var _ = Describe("A plan", func() {
	var (
		s     *script
		asked []string
	)
	BeforeEach(func() {
		s, asked = newScript(), nil
		s.funcs.PlanFunc = func(_ context.Context, _ logr.Logger, obj record, _ *cluster.Cluster) ([]actuator.Change, error) {
			asked = append(asked, string(obj.Status.LastOperation.Type))
			return []actuator.Change{{Action: actuator.ChangeUpdate, Target: obj.Spec.Name}}, nil
		}
	})
	plan := func() (controller.Plan, error) { return s.Plan(sampleRecord()) }

	It("calls nothing of an actuator that has none", func() {
		s.funcs.PlanFunc, s.funcs.ValidateFunc = nil, do(func(context.Context, record) error { Fail("Validate was called"); return nil })
		s.Harness = actuatortest.New(GinkgoT(), s.funcs, s.opts)
		Expect(plan()).Error().To(MatchError(controller.ErrNoPlan))
	})

	It("fails as the operation would for an invalid object", func() {
		s.funcs.ValidateFunc = do(returns(errors.New("spec.name is taken")))
		s.create()
		Expect(plan()).Error().To(MatchError("spec.name is taken"))
		Expect(asked).To(BeEmpty())
	})

	It("warns of a policy that cannot be read", func() {
		s.create(policyKey, "orfan")
		Expect(plan()).To(HaveField("Notes", HaveExactElements(ContainSubstring(`"orfan" cannot be read`))))
	})

	It("is told of a restore", func() {
		s.restore = returns(errors.New("not yet"))
		s.create(requestKey, "restore")
		s.Request(operation.Restore)
		Expect(plan()).To(HaveField("Changes", HaveLen(1)))
		Expect(asked).To(HaveExactElements("Restore"))
	})

	DescribeTable("says why an object is left alone", func(note string, prepare func()) {
		s.funcs.OrphanFunc = do(returns(errors.New("not yet")))
		s.create()
		prepare()
		Expect(plan()).To(And(HaveField("Changes", BeEmpty()), HaveField("Notes", HaveExactElements(ContainSubstring(note)))))
		Expect(asked).To(BeEmpty())
	},
		Entry("if it is paused", "paused", func() { s.annotate(operation.AnnotationPaused, "true") }),
		Entry("if it has moved", "migrated", func() { s.Migrate() }),
		Entry("if it is an orphan", "what it made stays", func() { s.annotate(policyKey, "orphan"); s.Delete() }),
	)

	It("does not take a pending deletion for no change", func() {
		s.delete = returns(errors.New("not yet"))
		s.create()
		s.Delete()
		Expect(plan()).To(HaveField("Changes", HaveExactElements(beChange(actuator.ChangeDelete, "all that it has made"))))
	})

	It("asks again while the answer is on its way", func() {
		answer := s.funcs.PlanFunc
		s.funcs.PlanFunc = func(ctx context.Context, log logr.Logger, obj record, c *cluster.Cluster) ([]actuator.Change, error) {
			if changes, _ := answer(ctx, log, obj, c); len(asked) == 3 {
				return changes, nil
			}
			return nil, actuator.InProgress(1, "queued", time.Millisecond)
		}
		s.create()
		Expect(plan()).To(HaveField("Changes", HaveLen(1)))
	})
})

var _ = Describe("A dry run", func() {
	var (
		r          *rig[record]
		config     *corev1.ConfigMap
		deployment *appsv1.Deployment
	)
	BeforeEach(func() {
		r = newRig(newRecord)
		labels := map[string]string{"app": "web"}
		config = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "config", Labels: labels}, Data: map[string]string{"a": "1", "b": "1"}}
		deployment = &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "web"}, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}}},
		}}
		Expect(errors.Join(seed.Client.Create(r.ctx, config), seed.Client.Create(r.ctx, deployment))).To(Succeed())
	})
	// plan also checks that the namespace is as it was.
	plan := func(reconcile func(context.Context, client.Client, record) error) (controller.Plan, error) {
		GinkgoHelper()
		r.funcs.DryRun, r.funcs.ReconcileFunc = true, do(func(ctx context.Context, obj record) error { return reconcile(ctx, actuator.Client(ctx), obj) })
		reconciler, err := controller.NewReconciler(controller.Environment{Client: seed.Client}, r.funcs, r.opts)
		Expect(err).NotTo(HaveOccurred())
		planned, err := reconciler.Plan(r.ctx, r.obj)
		Expect(objects.List[*corev1.ConfigMap](r.ctx, seed.Client, r.scheme, client.InNamespace(r.namespace))).To(HaveExactElements(HaveField("ResourceVersion", config.ResourceVersion)))
		Expect(objects.List[*appsv1.Deployment](r.ctx, seed.Client, r.scheme, client.InNamespace(r.namespace))).To(HaveExactElements(HaveField("ResourceVersion", deployment.ResourceVersion)))
		return planned, err
	}
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

	It("sees no change in a write that the server's defaults make equal, nor in the object's own status", func() {
		Expect(plan(func(ctx context.Context, c client.Client, obj record) error {
			same := deployment.DeepCopy()
			same.Spec.Strategy, same.Spec.Template.Spec.Containers = appsv1.DeploymentStrategy{}, []corev1.Container{{Name: "web", Image: "web:1"}}
			return errors.Join(c.Update(ctx, same), c.Status().Patch(ctx, obj, merge(`{"status":{"zone":"z"}}`)), actuator.SaveStatus(ctx))
		})).To(BeZero())
	})

	It("says that a new image replaces the pods", func() {
		Expect(plan(func(ctx context.Context, c client.Client, _ record) error {
			next := deployment.DeepCopy()
			next.Spec.Template.Spec.Containers[0].Image = "web:2"
			return c.Update(ctx, next)
		})).To(HaveField("Changes", HaveExactElements(beChange(actuator.ChangeUpdate, "Deployment",
			HaveField("Before", ContainSubstring("web:1")), HaveField("After", ContainSubstring("web:2")), HaveField("Disruption", "its pods are replaced")))))
	})

	It("builds on its own writes, and shows each object once", func() {
		Expect(plan(func(ctx context.Context, c client.Client, _ record) error {
			home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace + "-new"}}
			made := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home.Name, Name: "made"}, StringData: map[string]string{"ca": "plain text"}}
			Expect(errors.Join(c.Create(ctx, home), c.Create(ctx, made.DeepCopy()))).To(Succeed())
			Expect(c.Create(ctx, made.DeepCopy())).To(MatchError(apierrors.IsAlreadyExists, "already exists"))
			Expect(c.Get(ctx, client.ObjectKeyFromObject(made), made)).To(Succeed())
			Expect(made.Data).To(HaveKeyWithValue("ca", BeEquivalentTo("plain text")))

			partial := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: config.ObjectMeta}
			return errors.Join(c.Patch(ctx, partial, merge(`{"metadata":{"labels":null}}`)), c.Patch(ctx, config.DeepCopy(), merge(`{"data":{"b":"2"}}`)))
		})).To(HaveField("Changes", HaveExactElements(
			beChange(actuator.ChangeCreate, "Namespace"),
			beChange(actuator.ChangeCreate, "Secret", HaveField("After", "data:\n  ca: '[redacted]'\n")),
			beChange(actuator.ChangeUpdate, "ConfigMap", HaveField("After", "data:\n  a: \"1\"\n  b: \"2\"\n")),
		)))
	})

	It("shows deletions and subresources, and what comes before a wait", func() {
		Expect(plan(func(ctx context.Context, c client.Client, _ record) error {
			scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 3}}
			Expect(c.SubResource("scale").Update(ctx, deployment.DeepCopy(), client.WithSubResourceBody(scale))).To(Succeed())
			Expect(c.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(r.namespace), client.HasLabels{"app"})).To(Succeed())
			Expect(c.Get(ctx, client.ObjectKeyFromObject(config), &corev1.ConfigMap{})).To(MatchError(apierrors.IsNotFound, "not found"))
			Expect(c.Delete(ctx, deployment.DeepCopy())).To(Succeed())
			return actuator.InProgress(50, "pods are going", time.Minute)
		})).To(And(HaveField("Notes", HaveExactElements(HaveSuffix("pods are going"))), HaveField("Changes", HaveExactElements(
			beChange(actuator.ChangeUpdate, "scale of Deployment"), beChange(actuator.ChangeDelete, "ConfigMap"), beChange(actuator.ChangeDelete, "Deployment"),
		))))
	})

	It("fails where the server would", func() {
		Expect(plan(func(ctx context.Context, c client.Client, _ record) error {
			return c.Patch(ctx, deployment.DeepCopy(), merge(`{"spec":{"replicas":-1}}`))
		})).Error().To(MatchError(ContainSubstring("spec.replicas")))
	})

	It("reaches into other clusters, and refuses what would be a real write there", func() {
		remotes := clientmap.New(clientmap.Options{})
		DeferCleanup(remotes.Close)
		kubeconfig, err := os.ReadFile(seed.Kubeconfig())
		Expect(err).NotTo(HaveOccurred())
		access := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "access"}, Data: map[string][]byte{clientmap.SecretKey: kubeconfig}}
		Expect(seed.Client.Create(r.ctx, access)).To(Succeed())
		planned, err := plan(func(ctx context.Context, _ client.Client, obj record) error {
			remote, err := remotes.For(ctx, obj, corev1.SecretReference{Name: access.Name})
			Expect(err).NotTo(HaveOccurred())
			Expect(remote.Client().Delete(r.ctx, deployment.DeepCopy())).To(MatchError(ContainSubstring("a plan must write nothing")))
			Expect(remote.Client().Delete(ctx, config.DeepCopy())).To(Succeed())
			return kubernetes.NewForConfigOrDie(remote.Config()).AppsV1().Deployments(r.namespace).Delete(ctx, "web", metav1.DeleteOptions{})
		})
		Expect(planned.Changes).To(HaveExactElements(beChange(actuator.ChangeDelete, "config on https://")))
		Expect(err).To(MatchError(ContainSubstring("a plan must write nothing")))
	})
})
