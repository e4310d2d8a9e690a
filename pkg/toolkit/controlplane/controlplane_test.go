package controlplane_test

import (
	"context"
	"errors"
	"testing"
	"testing/fstest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
	"github.com/trellis-kit/trellis/pkg/toolkit/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

func TestControlPlane(t *testing.T) { specs.Run(t, "ControlPlane") }

type controlPlane = *extensionsv1alpha1.ControlPlane

const prefix = "extension-controlplane-"

var (
	ctx         = context.Background()
	credentials = &corev1.Secret{ObjectMeta: named("default", "cloudprovider"), Data: map[string][]byte{"token": []byte("first-token")}}
	options     = actuatortest.Options{ResourceManager: true, Shoot: &gardencorev1beta1.Shoot{}, Objects: []client.Object{credentials}}
	beWaiting   = HaveField("Object().Status.LastOperation.State", gardencorev1beta1.LastOperationStateProcessing)
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func in(region string) controlPlane {
	cp := &extensionsv1alpha1.ControlPlane{ObjectMeta: named("default", "sample")}
	cp.Spec.Type, cp.Spec.Region = "sample", region
	return cp
}

func inShoot(name string) controlplane.Part {
	return func(_ context.Context, req controlplane.Request, r *managedresource.Resource) error {
		r.Objects = []client.Object{&corev1.ConfigMap{ObjectMeta: named("kube-system", name), Data: map[string]string{
			"region": req.Object.Spec.Region, "ca": req.Checksums["ca-sample"],
		}}}
		return nil
	}
}

func provider() controlplane.Provider {
	return controlplane.Provider{
		Name: "provider-sample", Access: []shoot.Access{{Name: "manager"}},
		Certificates: func(ctx context.Context, _ controlplane.Request, m *secrets.Manager) ([]*corev1.Secret, error) {
			ca, err := m.CA(ctx, secrets.CA{Name: "ca-sample", Persist: true})
			if err != nil {
				return nil, err
			}
			return []*corev1.Secret{ca.Secret}, nil
		},
		Configuration: func(_ context.Context, req controlplane.Request, r *managedresource.Resource) error {
			if req.Object.Spec.Region == "nowhere" {
				return errors.New("no such region")
			}
			r.Objects = []client.Object{&corev1.ConfigMap{ObjectMeta: named("default", "config"), Data: map[string]string{"region": req.Object.Spec.Region}}}
			r.Manifests = map[string][]byte{"more": []byte("{apiVersion: v1, kind: Secret, metadata: {name: more}, data: {a: YQ==}, stringData: {b: b}}")}
			return nil
		},
		Seed: func(_ context.Context, req controlplane.Request, r *managedresource.Resource) error {
			manager := &appsv1.Deployment{ObjectMeta: named("default", "manager")}
			manager.Spec.Replicas, manager.Spec.Template.Annotations = new(req.Cluster.ControlPlaneReplicas(2, req.ScaledDown)), req.Checksums
			r.Objects = []client.Object{manager}
			return nil
		},
		Shoot: inShoot("shoot"), ShootCRDs: inShoot("crds"), StorageClasses: inShoot("classes"),
		ShootWebhooks: func(context.Context, string) (managedresource.Resource, error) {
			return managedresource.Resource{Name: controlplane.ShootWebhooksResource, NoSecretPrefix: true,
				Objects: []client.Object{&admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: named("", "sample")}}}, nil
		},
	}
}

func built(p controlplane.Provider) actuator.Actuator[controlPlane] {
	act, err := p.Actuator()
	Expect(err).NotTo(HaveOccurred())
	return act
}

func read[T client.Object](c client.Client, obj T) T {
	GinkgoHelper()
	Expect(c.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
	return obj
}

func patch(c client.Client, obj client.Object, body string) {
	GinkgoHelper()
	Expect(c.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(body)))).To(Succeed())
}

var _ = Describe("A ControlPlane", func() {
	var h *actuatortest.Harness[controlPlane]
	BeforeEach(func() { h = actuatortest.New(GinkgoT(), built(provider()), options) })
	ready := func() {
		GinkgoHelper()
		Expect(h.Apply(in("north")).Settle()).To(actuatortest.BeReady())
	}
	manager := func() *appsv1.Deployment {
		return read(h.Client(), &appsv1.Deployment{ObjectMeta: named("default", "manager")})
	}
	patchShoot := func(body string) {
		patch(h.Client(), &extensionsv1alpha1.Cluster{ObjectMeta: named("", "default")}, `{"spec":{"shoot":`+body+`}}`)
	}
	// standing names the ManagedResources whose deletion has not begun.
	standing := func() (names []string) {
		var list resourcesv1alpha1.ManagedResourceList
		Expect(h.Client().List(ctx, &list)).To(Succeed())
		for _, mr := range list.Items {
			if mr.DeletionTimestamp == nil {
				names = append(names, mr.Name[len(prefix):])
			}
		}
		return names
	}
	secretsLeft := func() []corev1.Secret {
		var list corev1.SecretList
		Expect(h.Client().List(ctx, &list)).To(Succeed())
		return list.Items
	}
	hold := func(obj client.Object, finalizers string) {
		patch(h.ShootClient(), obj, `{"metadata":{"finalizers":`+finalizers+`}}`)
	}
	const held = `["example.test/hold"]`

	It("passes conformance and the sweep", func() {
		suite := actuatortest.Suite[controlPlane]{
			NewActuator: func(context.Context, client.Client) actuator.Actuator[controlPlane] { return built(provider()) },
			Object:      in("north"), Change: func(cp controlPlane) { cp.Spec.Region = "south" }, Options: options, MaxFaults: 40,
		}
		actuatortest.Conformance(GinkgoT(), suite)
		actuatortest.Sweep(GinkgoT(), suite)
	})

	It("deploys nothing else until the shoot's webhooks are in place", func() {
		ready()
		Expect(standing()).To(ConsistOf("shoot-webhooks", "configuration-seed", "seed", "shoot", "shoot-crds", "storageclasses"))
		patchShoot(`{"spec":{"hibernation":{"enabled":true}},"status":{"hibernated":true}}`)
		webhooks := &resourcesv1alpha1.ManagedResource{ObjectMeta: named("default", controlplane.ShootWebhooksResource)}
		patch(h.Client(), webhooks, `{"spec":{"secretRefs":[]}}`)
		Expect(h.Request(operation.Reconcile)).To(actuatortest.BeReady(), "a hibernated shoot is not waited for")

		h = actuatortest.New(GinkgoT(), built(provider()), actuatortest.Options{Shoot: options.Shoot, AddToScheme: resourcesv1alpha1.AddToScheme})
		Expect(h.Apply(in("north"))).To(beWaiting)
		Expect(standing()).To(ConsistOf("shoot-webhooks"))
	})

	It("has the checksums of what the seed really holds", func() {
		ready()
		Expect(manager().Spec.Template.Annotations).To(And(HaveLen(4), HaveKey("ca-sample"),
			HaveKeyWithValue("cloudprovider", checksum.Of(credentials.Data)),
			HaveKeyWithValue("config", checksum.Of(read(h.Client(), &corev1.ConfigMap{ObjectMeta: named("default", "config")}).Data)),
			HaveKeyWithValue("more", checksum.Of(read(h.Client(), &corev1.Secret{ObjectMeta: named("default", "more")}).Data))))
	})

	It("plans the restart that a changed configuration causes", func() {
		ready()
		Expect(h.Plan(in("south"))).To(HaveField("Changes", ContainElement(
			And(HaveField("Target", "Deployment default/manager on the seed"), HaveField("Disruption", "its pods are replaced")))))
	})

	It("succeeds in hibernation, and scales down only after the API server has", func() {
		ready()
		server := &appsv1.Deployment{ObjectMeta: named("default", "kube-apiserver"), Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))}}
		Expect(h.Client().Create(ctx, server)).To(Succeed())
		patchShoot(`{"spec":{"hibernation":{"enabled":true}}}`)
		Expect(h.Request(operation.Reconcile).Advance(5 * time.Second)).To(actuatortest.BeReady())
		Expect(manager().Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		patch(h.Client(), server, `{"spec":{"replicas":0}}`)
		h.Advance(5 * time.Second)
		Expect(manager().Spec.Replicas).To(HaveValue(BeZero()))

		patchShoot(`{"status":{"lastOperation":{"type":"Migrate"}}}`)
		h.Request(operation.Reconcile)
		Expect(manager().Spec.Replicas).To(HaveValue(BeEquivalentTo(2)), "it is woken for a migration")
	})

	It("deletes in order, with today's configuration, and brings nothing back while it waits", func() {
		ready()
		crds, components := &corev1.ConfigMap{ObjectMeta: named("kube-system", "crds")}, &corev1.ConfigMap{ObjectMeta: named("kube-system", "shoot")}
		webhooks := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: named("", "sample")}
		hold(crds, held)
		hold(components, held)
		hold(webhooks, held)
		h.Edit(func(cp controlPlane) { cp.Spec.Region = "south" }).Delete().Advance(time.Second)
		Expect(standing()).To(ConsistOf("shoot", "seed", "configuration-seed", "shoot-webhooks"))
		Expect(read(h.Client(), &corev1.ConfigMap{ObjectMeta: named("default", "config")}).Data).To(HaveKeyWithValue("region", "south"))
		hold(crds, "null")
		h.Advance(10 * time.Second)
		Expect(standing()).To(ConsistOf("seed", "configuration-seed", "shoot-webhooks"))
		hold(components, "null")
		Expect(h.Advance(10 * time.Second)).To(beWaiting)
		Expect(standing()).To(BeEmpty())
		hold(webhooks, "null")
		Expect(h.Settle()).To(actuatortest.BeGone())
		Expect(secretsLeft()).NotTo(ContainElement(HaveField("Labels", Or(HaveKey("manager-identity"), HaveKey("resources.gardener.cloud/purpose")))))
	})

	It("can be deleted with a configuration that cannot be rendered", func() {
		ready()
		Expect(h.Apply(in("nowhere"))).To(actuatortest.HaveError(prefix + "configuration-seed: no such region"))
		Expect(h.Delete().Settle()).To(actuatortest.BeGone())
	})

	It("does not wait under force deletion", func() {
		ready()
		hold(&corev1.ConfigMap{ObjectMeta: named("kube-system", "crds")}, held)
		patchShoot(`{"metadata":{"annotations":{"confirmation.gardener.cloud/force-deletion":"true"}}}`)
		Expect(h.Delete()).To(actuatortest.BeGone())
		Expect(standing()).To(BeEmpty())
		Expect(secretsLeft()).To(ConsistOf(HaveField("Name", "cloudprovider")))
	})

	It("takes the shoot's webhooks away on Migrate, and leaves the CA", func() {
		ready()
		h.Migrate().Settle()
		var webhooks admissionregistrationv1.MutatingWebhookConfigurationList
		Expect(h.ShootClient().List(ctx, &webhooks)).To(Succeed())
		Expect(webhooks.Items).To(BeEmpty())
		Expect(secretsLeft()).To(ContainElement(HaveField("Labels", HaveKeyWithValue("manager-identity", "provider-sample-controlplane"))))
	})

	It("names the cure for webhooks under another name, and for a namespace without a Cluster", func() {
		p := provider()
		p.ShootWebhooks = func(context.Context, string) (managedresource.Resource, error) {
			return managedresource.Resource{Name: "other"}, nil
		}
		Expect(actuatortest.New(GinkgoT(), built(p), options).Apply(in("north"))).To(actuatortest.HaveError("set webhook.Options.ShootResource"))
		Expect(actuatortest.New(GinkgoT(), built(p), actuatortest.Options{}).Apply(in("north"))).To(actuatortest.HaveError("needs a Cluster"))
	})
})

var _ = It("A chart's part gets the namespace and the images of its target", func() {
	c, chartErr := chart.Load(fstest.MapFS{
		"c/Chart.yaml":       {Data: []byte("{apiVersion: v2, name: c, version: 1.0.0}")},
		"c/templates/a.yaml": {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: {{ .Release.Namespace }}}, data: {image: {{ quote .Values.images.main }}}}")},
	}, "c")
	images, imagesErr := imagevector.Read("images.yaml", []byte(`images:
- {name: main, repository: for-seed, runtimeVersion: 1.35.x}
- {name: main, repository: for-shoot, runtimeVersion: 1.33.x}`))
	Expect(errors.Join(chartErr, imagesErr)).To(Succeed())
	part, resource := controlplane.Chart[struct{}](c, nil, images, "main"), &extensionsv1alpha1.Cluster{}
	resource.Spec.Shoot.Raw, resource.Spec.CloudProfile.Raw = []byte(`{"spec":{"kubernetes":{"version":"1.33.1"}}}`), []byte("{}")
	resource.Spec.Seed = &runtime.RawExtension{Raw: []byte(`{"status":{"kubernetesVersion":"v1.35.0"}}`)}
	h := actuatortest.New(GinkgoT(), built(controlplane.Provider{Name: "sample", Seed: part, Shoot: part}),
		actuatortest.Options{ResourceManager: true, Objects: []client.Object{resource}})
	Expect(h.Apply(in("north"))).To(actuatortest.BeReady())
	Expect(read(h.Client(), &corev1.ConfigMap{ObjectMeta: named("default", "a")}).Data).To(ConsistOf("for-seed:v1.33.1"))
	Expect(read(h.ShootClient(), &corev1.ConfigMap{ObjectMeta: named("kube-system", "a")}).Data).To(ConsistOf("for-shoot:v1.33.1"))
})
