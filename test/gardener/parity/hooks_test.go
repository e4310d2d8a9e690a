package parity_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/coreos/go-systemd/v22/unit"
	druidv1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	theirs "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencontext "github.com/gardener/gardener/extensions/pkg/webhook/context"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane/genericmutator"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/original/components"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/original/components/kubelet"
	oscutils "github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/utils"
	"github.com/gardener/gardener/pkg/component/nodemanagement/machinecontrollermanager"
	"github.com/gardener/gardener/pkg/utils/imagevector"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	logsv1 "k8s.io/component-base/logs/api/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

type (
	hookContext = gardencontext.GardenContext
	hookFiles   = []extensionsv1alpha1.File
	hookUnits   = []extensionsv1alpha1.Unit
)

// hookEnsurer is a provider on Gardener's library, and providerHooks is the same on Trellis.
type hookEnsurer struct{ genericmutator.NoopEnsurer }

func providerHooks() controlplane.Hooks {
	sidecar := controlplane.Sidecar{Provider: "cloud", Image: "image"}
	return controlplane.Hooks{
		APIServer: signHook[*appsv1.Deployment]("api"), ControllerManager: signHook[*appsv1.Deployment]("kcm"),
		ResourceManager: signHook[*appsv1.Deployment]("grm"), Scheduler: signHook[*appsv1.Deployment]("scheduler"),
		ClusterAutoscaler: signHook[*appsv1.Deployment]("ca"), VPNServer: signHook[*appsv1.Deployment]("vpn"),
		VPNServerSet: signHook[*appsv1.StatefulSet]("set"), Etcd: signHook[*druidv1alpha1.Etcd]("etcd"),
		MachineController: sidecar.Add, MachineControllerVPA: sidecar.AddPolicy,
		KubeletUnit: func(ctx context.Context, part controlplane.Part[[]*unit.UnitOption]) error {
			version, err := part.KubeletVersion(ctx)
			edit.Command(*part.New, func(words *[]string) { edit.Set(words, fmt.Sprint("--v=", version), "--cloud-provider=external") })
			edit.AddOption(part.New, "Service", "ExecStartPre", "/bin/true")
			return err
		},
		KubeletConfig: partHook(changeKubelet), KernelSettings: partHook(changeKernel), CloudProviderConfig: partHook(changeKernel),
		Files: partHook(addFile("later")), Units: partHook(addUnit("later")),
		ProvisionFiles: partHook(addFile("first")), ProvisionUnits: partHook(addUnit("first")),
		CRI: partHook(func(cri *extensionsv1alpha1.CRIConfig) error { cri.Name = "changed"; return nil }),
	}
}

func signHook[T client.Object](name string) controlplane.Hook[T] {
	return func(_ context.Context, req webhook.Request[T]) error { return signObject(req.New, name) }
}

func partHook[T any](change func(*T) error) controlplane.PartHook[T] {
	return func(_ context.Context, part controlplane.Part[T]) error { return change(part.New) }
}

func signObject(obj client.Object, name string) error { obj.SetGenerateName(name); return nil }
func changeKernel(text *string) error                 { *text += "a = 1\n"; return nil }

func changeKubelet(config *kubeletv1beta1.KubeletConfiguration) error {
	config.EnableControllerAttachDetach, config.MaxPods, config.EvictionSoft = new(true), 0, nil
	config.RegisterWithTaints = append([]corev1.Taint{{Key: "first"}}, config.RegisterWithTaints...)
	return nil
}

func addFile(path string) func(*hookFiles) error {
	return func(files *hookFiles) error { *files = append(*files, extensionsv1alpha1.File{Path: path}); return nil }
}

func addUnit(name string) func(*hookUnits) error {
	return func(units *hookUnits) error { *units = append(*units, extensionsv1alpha1.Unit{Name: name}); return nil }
}

func (*hookEnsurer) EnsureKubeAPIServerDeployment(_ context.Context, _ hookContext, obj, _ *appsv1.Deployment) error {
	return signObject(obj, "api")
}

func (*hookEnsurer) EnsureKubeControllerManagerDeployment(_ context.Context, _ hookContext, obj, _ *appsv1.Deployment) error {
	return signObject(obj, "kcm")
}

func (*hookEnsurer) EnsureGardenerResourceManagerDeployment(_ context.Context, _ hookContext, obj, _ *appsv1.Deployment) error {
	return signObject(obj, "grm")
}

func (*hookEnsurer) EnsureKubeSchedulerDeployment(_ context.Context, _ hookContext, obj, _ *appsv1.Deployment) error {
	return signObject(obj, "scheduler")
}

func (*hookEnsurer) EnsureClusterAutoscalerDeployment(_ context.Context, _ hookContext, obj, _ *appsv1.Deployment) error {
	return signObject(obj, "ca")
}

func (*hookEnsurer) EnsureVPNSeedServerDeployment(_ context.Context, _ hookContext, obj, _ *appsv1.Deployment) error {
	return signObject(obj, "vpn")
}

func (*hookEnsurer) EnsureVPNSeedServerStatefulSet(_ context.Context, _ hookContext, obj, _ *appsv1.StatefulSet) error {
	return signObject(obj, "set")
}

func (*hookEnsurer) EnsureETCD(_ context.Context, _ hookContext, obj, _ *druidv1alpha1.Etcd) error {
	return signObject(obj, "etcd")
}

func (*hookEnsurer) EnsureMachineControllerManagerDeployment(ctx context.Context, g hookContext, obj, _ *appsv1.Deployment) error {
	cluster, err := g.GetCluster(ctx)
	if err == nil {
		pod := &obj.Spec.Template.Spec
		pod.Containers = theirs.EnsureContainerWithName(pod.Containers, machinecontrollermanager.ProviderSidecarContainer(cluster.Shoot, obj.Namespace, "cloud", "image"))
	}
	return err
}

func (*hookEnsurer) EnsureMachineControllerManagerVPA(_ context.Context, _ hookContext, obj, _ *vpav1.VerticalPodAutoscaler) error {
	obj.Spec.ResourcePolicy = &vpav1.PodResourcePolicy{
		ContainerPolicies: []vpav1.ContainerResourcePolicy{machinecontrollermanager.ProviderSidecarVPAContainerPolicy("cloud")},
	}
	return nil
}

func (*hookEnsurer) EnsureKubeletServiceUnitOptions(_ context.Context, _ hookContext, version *semver.Version, options, _ []*unit.UnitOption) ([]*unit.UnitOption, error) {
	start := theirs.UnitOptionWithSectionAndName(options, "Service", "ExecStart")
	words := theirs.EnsureStringWithPrefix(theirs.DeserializeCommandLine(start.Value), "--v=", version.String())
	start.Value = theirs.SerializeCommandLine(theirs.EnsureStringWithPrefix(words, "--cloud-provider=", "external"), 1, " \\\n    ")
	return theirs.EnsureUnitOption(options, unit.NewUnitOption("Service", "ExecStartPre", "/bin/true")), nil
}

func (*hookEnsurer) EnsureKubeletConfiguration(_ context.Context, _ hookContext, _ *semver.Version, config, _ *kubeletv1beta1.KubeletConfiguration) error {
	return changeKubelet(config)
}

func (*hookEnsurer) EnsureKubernetesGeneralConfiguration(_ context.Context, _ hookContext, text, _ *string) error {
	return changeKernel(text)
}

func (*hookEnsurer) ShouldProvisionKubeletCloudProviderConfig(context.Context, hookContext, *semver.Version) bool {
	return true
}

func (*hookEnsurer) EnsureKubeletCloudProviderConfig(_ context.Context, _ hookContext, _ *semver.Version, text *string, _ string) error {
	return changeKernel(text)
}

func (*hookEnsurer) EnsureAdditionalFiles(_ context.Context, _ hookContext, files, _ *hookFiles) error {
	return addFile("later")(files)
}

func (*hookEnsurer) EnsureAdditionalUnits(_ context.Context, _ hookContext, units, _ *hookUnits) error {
	return addUnit("later")(units)
}

func (*hookEnsurer) EnsureAdditionalProvisionFiles(_ context.Context, _ hookContext, files, _ *hookFiles) error {
	return addFile("first")(files)
}

func (*hookEnsurer) EnsureAdditionalProvisionUnits(_ context.Context, _ hookContext, units, _ *hookUnits) error {
	return addUnit("first")(units)
}

func (*hookEnsurer) EnsureCRIConfig(_ context.Context, _ hookContext, cri, _ *extensionsv1alpha1.CRIConfig) error {
	cri.Name = "changed"
	return nil
}

type hookManager struct {
	manager.Manager
	client client.Client
}

func (m hookManager) GetClient() client.Client { return m.client }

// compareHooks has both libraries mutate an object of a random Shoot.
func compareHooks[T client.Object](t *testing.T, seed int, hooks controlplane.Hooks, ensurer genericmutator.Ensurer, obj, old T) {
	t.Helper()
	g, d := NewWithT(t), newEditDice(seed)
	shoot := &gardencorev1beta1.Shoot{TypeMeta: metav1.TypeMeta{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Shoot"}}
	shoot.Spec.Kubernetes.Version = "1.34.2"
	shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{{Name: "a"}, {Name: "b", Kubernetes: &gardencorev1beta1.WorkerKubernetes{Version: new("1.33.1")}}}
	if d.Intn(2) == 0 {
		shoot.Spec.Provider.Workers[0].ControlPlane = &gardencorev1beta1.WorkerControlPlane{}
	}
	obj.SetNamespace(d.of("kube-system", "shoot--a--b"))
	obj.SetLabels(map[string]string{"worker.gardener.cloud/pool": d.name()})
	if d.Intn(10) == 0 {
		obj.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1, 0)})
	}
	got, err := webhooktest.Call(t, webhook.ForControlPlane("cloud", hooks.Handlers()...), webhooktest.Request[T]{New: obj, Old: old, Shoot: shoot})
	g.Expect(err).NotTo(HaveOccurred(), "seed %d", seed)

	cluster, scheme := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: obj.GetNamespace()}}, runtime.NewScheme()
	cluster.Spec.Shoot.Raw, _ = json.Marshal(shoot)
	g.Expect(extensionsv1alpha1.AddToScheme(scheme)).To(Succeed())
	codec := oscutils.NewFileContentInlineCodec()
	mutator := genericmutator.NewMutator(hookManager{client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(cluster).Build()},
		ensurer, oscutils.NewUnitSerializer(), kubelet.NewConfigCodec(codec), codec, logr.Discard())
	g.Expect(mutator.Mutate(t.Context(), obj, old)).To(Succeed(), "seed %d", seed)
	g.Expect(got).To(BeComparableTo(obj), "seed %d", seed)
}

func TestHooksOnControlPlanes(t *testing.T) {
	seed := 0
	for _, name := range []string{
		"kube-apiserver", "kube-controller-manager", "gardener-resource-manager", "kube-scheduler", "cluster-autoscaler",
		"machine-controller-manager", "machine-controller-manager-vpa", "vpn-seed-server", "etcd-main", "etcd-events", "other",
	} {
		for _, prefix := range []string{"", "", "", "", "", "", "", "", "virtual-garden-", "virtual-garden-"} {
			seed++
			meta := metav1.ObjectMeta{Name: prefix + name}
			compareHooks(t, seed, providerHooks(), &hookEnsurer{}, &appsv1.Deployment{ObjectMeta: meta}, &appsv1.Deployment{})
			compareHooks(t, seed, providerHooks(), &hookEnsurer{}, &appsv1.StatefulSet{ObjectMeta: meta}, &appsv1.StatefulSet{})
			compareHooks(t, seed, providerHooks(), &hookEnsurer{}, &vpav1.VerticalPodAutoscaler{ObjectMeta: meta}, &vpav1.VerticalPodAutoscaler{})
			etcd := &druidv1alpha1.Etcd{ObjectMeta: meta}
			if seed%2 == 0 {
				etcd.Spec.ExternallyManagedMemberAddresses = []string{"192.0.2.1"}
			}
			compareHooks(t, seed, providerHooks(), &hookEnsurer{}, etcd, &druidv1alpha1.Etcd{Spec: druidv1alpha1.EtcdSpec{StorageClass: new("old")}})
		}
	}
}

// generatedNode has gardenlet's own kubelet, and for most seeds a configuration file with random values in every field.
func generatedNode(t *testing.T, seed int) *extensionsv1alpha1.OperatingSystemConfig {
	g, d := NewWithT(t), newEditDice(seed)
	config := &extensionsv1alpha1.OperatingSystemConfig{}
	config.Spec.Purpose = extensionsv1alpha1.OperatingSystemConfigPurpose(d.of("reconcile", "reconcile", "reconcile", "provision"))
	config.Spec.CRIConfig = &extensionsv1alpha1.CRIConfig{}
	var err error
	config.Spec.Units, config.Spec.Files, err = kubelet.New().Config(components.Context{
		KubernetesVersion: semver.MustParse("1.34.2"), CRIName: "containerd", ClusterDNSAddresses: []string{"192.0.2.10"}, KubeletCABundle: []byte("ca"),
		NodeLabels: map[string]string{"a": d.value()}, Images: map[string]*imagevector.Image{"hyperkube": {Ref: new("image")}},
	})
	g.Expect(err).NotTo(HaveOccurred())
	setFile := func(path string, data []byte) {
		inline, err := osconfig.Encode(data, d.of("", "b64"))
		g.Expect(err).NotTo(HaveOccurred())
		edit.Set(&config.Spec.Files, extensionsv1alpha1.File{Path: path, Content: extensionsv1alpha1.FileContent{Inline: inline}})
	}
	setFile("/etc/sysctl.d/99-k8s-general.conf", []byte("# a comment\nb = 2\n"))
	if seed%5 == 0 {
		return config
	}
	var settings kubeletv1beta1.KubeletConfiguration
	randfill.NewWithSeed(int64(seed)).NilChance(.4).NumElements(0, 2).Funcs(
		func(s *string, c randfill.Continue) {
			*s = d.of(c.String(0), c.String(0), "", "true", "1e3", "0755", "~", "a: b", "<&>", "two\nlines", "10%")
		},
		func(q *resource.Quantity, _ randfill.Continue) { *q = resource.MustParse(d.of("0", "1024Mi", "1.5")) },
		func(t *logsv1.TimeOrMetaDuration, c randfill.Continue) {
			t.Duration.Duration, t.SerializeAsString = time.Duration(c.Int31()), c.Bool()
		},
	).Fill(&settings)
	settings.TypeMeta = metav1.TypeMeta{APIVersion: d.of("", "kubelet.config.k8s.io/v1beta1"), Kind: d.of("", "KubeletConfiguration")}
	settings.ReadOnlyPort = 0
	data, err := yaml.Marshal(settings)
	g.Expect(err).NotTo(HaveOccurred())
	setFile(kubelet.PathKubeletConfig, append(data, d.of("", "readOnlyPort: 0 # known, and left out when empty\n")...))
	return config
}

func TestHooksOnNodes(t *testing.T) {
	for seed := range 150 {
		compareHooks(t, seed, providerHooks(), &hookEnsurer{}, generatedNode(t, seed), generatedNode(t, seed+1))
	}
}

// Gardener's library writes the kubelet's unit and file anew even for an extension that cares for neither.
func TestHooksOnNodesWithNoKubeletHook(t *testing.T) {
	hooks := controlplane.Hooks{Files: partHook(func(*hookFiles) error { return nil })}
	for seed := range 50 {
		compareHooks(t, seed, hooks, &genericmutator.NoopEnsurer{}, generatedNode(t, seed), generatedNode(t, seed+1))
	}
}
