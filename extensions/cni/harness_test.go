package cni_test

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/controller"
)

const period = 5 * time.Minute

type harness = actuatortest.Harness[*network]

var (
	beReady, beGone = actuatortest.BeReady, actuatortest.BeGone
	haveError       = actuatortest.HaveError
)

// setup is the actuator in the real reconciler, with the seed in memory and a real shoot.
type setup struct {
	// shoot is the Shoot as YAML. Without it there is no Cluster.
	shoot string
	flags []string
	// objects default to the Secret gardener.
	objects []client.Object
	// healthPeriod defaults to that of resyncs.
	healthPeriod time.Duration
}

func (s setup) options() actuatortest.Options {
	opts := actuatortest.Options{Controller: controller.Options{ResyncPeriod: period, HealthPeriod: cmp.Or(s.healthPeriod, period)}, Objects: s.objects, Log: GinkgoLogr}
	if s.objects == nil {
		opts.Objects = []client.Object{kubeconfigSecret("gardener", door.Kubeconfig())}
	}
	if s.shoot != "" {
		Expect(yaml.UnmarshalStrict([]byte(s.shoot), &gardencorev1beta1.Shoot{})).To(Succeed())
		cluster := &extensionsv1alpha1.Cluster{}
		cluster.Spec.Shoot.Raw = must(yaml.YAMLToJSON([]byte(s.shoot)))
		opts.Objects = append(opts.Objects, cluster)
	}
	return opts
}

func (s setup) actuator(ctx context.Context) actuator.Actuator[*network] {
	return must(cni.NewActuator(ctx, slices.Concat(chartFlags(repository.HTTP()), s.flags)...))
}

func (s setup) apply(obj *network) *harness {
	ctx, cancel := context.WithCancel(context.Background())
	DeferCleanup(cancel)
	return actuatortest.New(GinkgoT(), s.actuator(ctx), s.options()).Apply(obj)
}

func (s setup) install(obj *network) *harness {
	GinkgoHelper()
	h := s.apply(obj)
	Expect(h).To(beReady())
	return h
}

var plain, gardener = setup{}, setup{shoot: "{}"}

// describeShoot replaces the Shoot in the Cluster, and lets the reconciler notice.
func describeShoot(h *harness, shoot string) *harness {
	cluster := &extensionsv1alpha1.Cluster{}
	Expect(h.Client().Get(context.Background(), client.ObjectKey{Name: h.Object().Namespace}, cluster)).To(Succeed())
	cluster.Spec.Shoot.Raw = must(yaml.YAMLToJSON([]byte(shoot)))
	Expect(h.Client().Update(context.Background(), cluster)).To(Succeed())
	return h.Advance(0)
}

func annotate(key, value string) func(*network) {
	return func(obj *network) {
		if obj.Annotations == nil {
			obj.Annotations = map[string]string{}
		}
		obj.Annotations[key] = value
	}
}

func beWaitingFor(text string) types.GomegaMatcher {
	return WithTransform((*harness).Object, And(
		HaveField("Status.LastOperation.State", gardencorev1beta1.LastOperationStateProcessing),
		HaveField("Status.LastOperation.Description", ContainSubstring(text)),
		HaveField("Status.LastError", BeNil()),
	))
}

func haveHealth(status gardencorev1beta1.ConditionStatus, text string) types.GomegaMatcher {
	return WithTransform(func(h *harness) *gardencorev1beta1.Condition { return actuator.Condition(h.Object(), healthy) },
		And(HaveField("Status", status), HaveField("Message", ContainSubstring(text))))
}

func haveUnapplied(text string) types.GomegaMatcher {
	return WithTransform(func(h *harness) *gardencorev1beta1.Condition { return actuator.Condition(h.Object(), settingsApplied) },
		And(Not(BeNil()), HaveField("Status", gardencorev1beta1.ConditionFalse), HaveField("Message", ContainSubstring(text))))
}

func haveProviderStatus(text string) types.GomegaMatcher {
	return WithTransform(func(h *harness) []byte { return must(json.Marshal(h.Object().Status.ProviderStatus)) }, MatchJSON(must(yaml.YAMLToJSON([]byte(text)))))
}

func planOf(h *harness, obj *network) []actuator.Change {
	GinkgoHelper()
	return must(h.Plan(obj)).Changes
}

// beChange takes an action and a target, such as "update DaemonSet kube-system/cilium".
func beChange(what string, more ...types.GomegaMatcher) types.GomegaMatcher {
	return And(append(more, WithTransform(func(c actuator.Change) string { return string(c.Action) + " " + c.Target }, Equal(what)))...)
}

// podTemplate changes whenever the pods roll.
func podTemplate(workload thing) any { return workload.field("spec.template") }
