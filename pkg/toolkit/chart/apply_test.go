package chart_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
)

// workload has what a server defaults, respells or leaves out.
const workload = `# Only a comment.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  annotations:
  labels: {app: app {{- if .Values.extra }}, extra: "yes" {{- end }}}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}, creationTimestamp: null}
    spec:
      hostNetwork: false
      volumes: []
      containers:
      - name: app
        image: app:v1
        resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {cpu: 1}}
        {{- if .Values.extra }}
        args: [--extra]
        {{- end }}
status: {replicas: 7}
---
apiVersion: v1
kind: Service
metadata: {name: app}
spec: {type: NodePort, ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: app}
stringData: {password: hunter2 {{- if .Values.extra }}, extra: "yes" {{- end }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Release.Namespace }}, namespace: ignored}
`

var (
	seed     *testenv.Seed
	needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })
)

var _ = Describe("On a real server", func() {
	var (
		ctx          context.Context
		traffic      *testenv.Traffic
		c            *chart.Chart
		plain, extra chart.Release
	)
	BeforeEach(func() {
		needSeed()
		traffic = &testenv.Traffic{}
		config := seed.Config()
		config.Wrap(traffic.Wrap)
		through := must(client.New(config, client.Options{}))
		ctx = actuator.WithScope(GinkgoT().Context(), actuator.Scope{Client: writes.Recording(through, "")}) //nolint:fatcontext // Each spec starts with a new one.
		c = must(load(files{"templates/all.yaml": workload}))
		plain = chart.Release{Namespace: seed.Namespace(ctx)}
		extra = chart.Release{Namespace: plain.Namespace, Values: values{"extra": true}}
	})
	get := func(obj client.Object) error {
		return seed.Client.Get(ctx, client.ObjectKey{Namespace: plain.Namespace, Name: "app"}, obj)
	}
	edit := func(obj client.Object, patch string) {
		GinkgoHelper()
		Expect(get(obj)).To(Succeed())
		Expect(seed.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
	}

	Describe("Apply", func() {
		It("succeeds although another call creates the objects at the same moment", func() {
			Expect(c.Apply(actuator.WithScope(ctx, actuator.Scope{Client: testenv.Outrun{Client: seed.Client}}), plain)).To(Succeed())
			Expect(get(&appsv1.Deployment{})).To(Succeed())
		})

		It("creates the objects, and then writes nothing", func() {
			for range 2 {
				Expect(c.Apply(ctx, extra)).To(Succeed())
				Expect(traffic.Requests(testenv.Writes)).To(HaveLen(4))
			}
			var secret corev1.Secret
			Expect(get(&secret)).To(Succeed())
			Expect(secret.Data).To(HaveKeyWithValue("password", []byte("hunter2")))
			Expect(secret.Annotations).To(ConsistOf(Not(Or(ContainSubstring("hunter2"), ContainSubstring("aHVudGVyMg")))))
			Expect(seed.Client.Get(ctx, client.ObjectKey{Name: plain.Namespace}, &rbacv1.ClusterRole{})).To(Succeed())
		})

		It("removes what the chart has dropped, and keeps what others have added", func() {
			Expect(c.Apply(ctx, extra)).To(Succeed())
			var deployment appsv1.Deployment
			edit(&deployment, `{"metadata": {"labels": {"theirs": "x"}, "finalizers": ["example.com/theirs"]}, "spec": {"replicas": 5}}`)
			Expect(c.Apply(ctx, extra)).To(Succeed())
			Expect(traffic.Requests(testenv.Writes)).To(HaveLen(4))

			Expect(c.Apply(ctx, plain)).To(Succeed())
			Expect(traffic.Requests(testenv.Writes)).To(HaveLen(6))
			Expect(get(&deployment)).To(Succeed())
			Expect(deployment.Labels).To(Equal(files{"app": "app", "theirs": "x"}))
			Expect(deployment.Finalizers).To(ConsistOf("example.com/theirs"))
			Expect(deployment.Spec.Replicas).To(HaveValue(BeEquivalentTo(5)))
			Expect(deployment.Spec.Template.Spec.Containers[0].Args).To(BeEmpty())
			var secret corev1.Secret
			Expect(get(&secret)).To(Succeed())
			Expect(secret.Data).To(HaveLen(1))
		})

		It("drops the server's defaults for a former strategy", func() {
			Expect(c.Apply(ctx, plain)).To(Succeed())
			c = must(load(files{"templates/all.yaml": strings.Replace(workload, "  selector:", "  strategy: {type: Recreate}\n  selector:", 1)}))
			Expect(c.Apply(ctx, plain)).To(Succeed())
			var deployment appsv1.Deployment
			Expect(get(&deployment)).To(Succeed())
			Expect(deployment.Spec.Strategy).To(Equal(appsv1.DeploymentStrategy{Type: "Recreate"}))
		})

		It("keeps others' finalizers beside its own", func() {
			withFinalizer := func(value string) *chart.Chart {
				return must(load(files{"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, finalizers: [example.com/own]}, data: {a: " + value + "}}"}))
			}
			Expect(withFinalizer("a").Apply(ctx, plain)).To(Succeed())
			var configMap corev1.ConfigMap
			edit(&configMap, `{"metadata": {"finalizers": ["example.com/theirs", "example.com/own"]}}`)
			for range 2 {
				Expect(withFinalizer("b").Apply(ctx, plain)).To(Succeed())
				Expect(traffic.Requests(testenv.Writes)).To(HaveLen(2))
			}
			Expect(get(&configMap)).To(Succeed())
			Expect(configMap.Finalizers).To(ConsistOf("example.com/theirs", "example.com/own"))
		})

		It("undoes a change to what the chart says, also when another write comes between", func() {
			Expect(c.Apply(ctx, plain)).To(Succeed())
			var secret corev1.Secret
			edit(&secret, `{"stringData": {"password": "other"}}`)
			traffic.Disturb(1, testenv.Writes, testenv.Precede(func() { edit(&secret, `{"stringData": {"theirs": "x"}}`) }))
			Expect(c.Apply(ctx, plain)).To(Succeed())
			Expect(get(&secret)).To(Succeed())
			Expect(secret.Data).To(Equal(map[string][]byte{"password": []byte("hunter2"), "theirs": []byte("x")}))
		})

		It("takes over equal objects without a new pod template, address or port", func() {
			Expect(c.Apply(ctx, plain)).To(Succeed())
			var service, serviceBefore corev1.Service
			var deployment, deploymentBefore appsv1.Deployment
			edit(&serviceBefore, `{"metadata": {"annotations": null}}`)
			edit(&deploymentBefore, `{"metadata": {"annotations": null}}`)
			Expect(c.Apply(ctx, plain)).To(Succeed())
			Expect([]error{get(&service), get(&deployment)}).To(HaveEach(Succeed()))
			Expect(service.Annotations).To(HaveKey("trellis.dev/applied"))
			Expect(service.Spec).To(Equal(serviceBefore.Spec))
			Expect(deployment.Spec).To(Equal(deploymentBefore.Spec))
		})

		It("reads version 1 of its annotation, and refuses a later one", func() {
			Expect(c.Apply(ctx, plain)).To(Succeed())
			var secret corev1.Secret
			edit(&secret, `{"stringData": {"old": "x"}, "metadata": {"annotations": {"trellis.dev/applied": "{\"version\":1,\"fields\":{\"data\":{\"old\":{}}}}"}}}`)
			Expect(c.Apply(ctx, plain)).To(Succeed())
			edit(&secret, `{"metadata": {"annotations": {"trellis.dev/applied": "{\"version\":2}"}}}`)
			Expect(secret.Data).NotTo(HaveKey("old"))
			Expect(c.Apply(ctx, plain)).To(says("Secret "+plain.Namespace+"/app", "newer release"))
		})

		It("names an object that is refused, and applies the rest", func() {
			c = must(load(files{"templates/all.yaml": workload, "templates/bad.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: Bad}}"}))
			Expect(c.Apply(ctx, plain)).To(says("chart app: ConfigMap " + plain.Namespace + "/Bad"))
			Expect(get(&appsv1.Deployment{})).To(Succeed())
		})

		It("writes nothing if an object has no name", func() {
			c = must(load(files{"templates/all.yaml": workload, "templates/bad.yaml": "{apiVersion: batch/v1, kind: Job}"}))
			Expect(c.Apply(ctx, plain)).To(says("app/templates/bad.yaml", "metadata.name"))
			Expect(traffic.Requests(testenv.Writes)).To(BeEmpty())
		})
	})

	It("Delete waits until the objects are gone, and so does Apply before it makes one anew", func() {
		Expect(c.Apply(ctx, plain)).To(Succeed())
		edit(&corev1.Secret{}, `{"metadata": {"finalizers": ["example.com/theirs"]}}`)
		withUnknownKind := must(load(files{"templates/all.yaml": workload, "templates/b.yaml": "{apiVersion: example.com/v1, kind: Gone, metadata: {name: a}}"}))
		for range 2 {
			result := actuator.ResultOf(withUnknownKind.Delete(ctx, plain))
			Expect(result.Failed() || result.Done()).To(BeFalse())
			Expect(result.Message).To(ContainSubstring("Secret " + plain.Namespace + "/app"))
			Expect(traffic.Requests(testenv.Writes)).To(HaveLen(8))
		}
		Expect(get(&appsv1.Deployment{})).To(Satisfy(apierrors.IsNotFound))
		Expect(actuator.ResultOf(c.Apply(ctx, plain)).Message).To(ContainSubstring("Waiting for the former Secret"))

		edit(&corev1.Secret{}, `{"metadata": {"finalizers": null}}`)
		Expect(c.Delete(ctx, plain)).To(Succeed())
		Expect(get(&appsv1.Deployment{})).To(Satisfy(apierrors.IsNotFound))
	})

	It("a plan shows the writes and makes none", func() {
		plan := func(do func(context.Context, chart.Release) error, release chart.Release) []writes.Write {
			GinkgoHelper()
			log := &writes.Log{Dry: true}
			Expect(do(log.Into(ctx), release)).To(Succeed())
			return log.Writes()
		}
		Expect(plan(c.Apply, plain)).To(HaveLen(4))
		Expect(get(&corev1.Secret{})).To(Satisfy(apierrors.IsNotFound))
		Expect(c.Apply(ctx, plain)).To(Succeed())
		Expect(plan(c.Apply, plain)).To(BeEmpty())
		Expect(plan(c.Apply, extra)).To(HaveLen(2))
		Expect(plan(c.Delete, plain)).To(HaveLen(4))
		Expect(get(&corev1.Secret{})).To(Succeed())
	})
})

var _ = It("Apply says how to get a client outside a call", func(ctx context.Context) {
	Expect(configMap("").Apply(ctx, chart.Release{})).To(says("actuator.WithScope"))
})
