package health_test

import (
	"context"
	"errors"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/standin"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/health"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

func TestHealth(t *testing.T) { specs.Run(t, "Health") }

type extension = *extensionsv1alpha1.Extension

// clusterWith holds the object "it" at generation 2.
func clusterWith(kind, namespace, content string) client.WithWatch {
	obj := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte("{kind: "+kind+", "+content+"}"), obj)).To(Succeed())
	if obj.SetAPIVersion("apps/v1"); kind == "ManagedResource" {
		obj.SetAPIVersion("resources.gardener.cloud/v1alpha1")
	}
	obj.SetNamespace(namespace)
	obj.SetName("it")
	obj.SetGeneration(2)
	return fake.NewClientBuilder().WithObjects(obj).Build()
}

func findingOf(ctx context.Context, c client.Client, checks ...health.Check) actuator.Health {
	obj := &extensionsv1alpha1.Extension{}
	obj.Namespace = "ours"
	act := health.With(actuator.Funcs[extension]{}, health.Checks{"Well": checks})
	findings, err := act.CheckHealth(actuator.WithScope(ctx, actuator.Scope{Client: c}), logr.Discard(), obj, nil)
	Expect(err).NotTo(HaveOccurred())
	Expect(act.HealthConditions()).To(ConsistOf(findings[0].Type))
	return findings[0]
}

func saying(finding actuator.Health) health.Check {
	return func(context.Context, health.Subject) (actuator.Health, error) { return finding, nil }
}

const (
	available = "{type: Available, status: 'True'}"
	applied   = "{type: ResourcesApplied, status: 'True'}"
	rolling   = "spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}}, "
	fourNodes = "observedGeneration: 2, desiredNumberScheduled: 4, currentNumberScheduled: 4, "
)

var _ = DescribeTable("The check of a",
	func(ctx context.Context, kind, content, fault string) {
		check := map[string]func(string) health.Check{
			"Deployment": health.Deployment, "StatefulSet": health.StatefulSet, "DaemonSet": health.DaemonSet, "ManagedResource": health.ManagedResource,
		}[kind]
		finding := findingOf(ctx, clusterWith(kind, "ours", content), check("it"))
		if fault == "" {
			Expect(finding.Status).To(Equal(gardencorev1beta1.ConditionTrue), finding.Message)
		} else {
			Expect(finding).To(And(HaveField("Status", gardencorev1beta1.ConditionFalse), HaveField("Message", And(HavePrefix(kind+" it: "), ContainSubstring(fault)))))
		}
	},
	EntryDescription("%s with %s finds %q"),
	Entry(nil, "Deployment", "status: {observedGeneration: 2, conditions: ["+available+"]}", ""),
	Entry(nil, "Deployment", "status: {observedGeneration: 1, conditions: ["+available+"]}", "latest change"),
	Entry(nil, "Deployment", "status: {observedGeneration: 2}", "Available has not been reported"),
	Entry(nil, "Deployment", "status: {observedGeneration: 2, conditions: ["+available+", {type: Progressing, status: 'False', message: stuck}]}", "stuck"),
	Entry(nil, "Deployment", "status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: 'True', message: quota}, "+available+"]}", "quota"),
	Entry(nil, "StatefulSet", "spec: {replicas: 0}, status: {observedGeneration: 2}", ""),
	Entry(nil, "StatefulSet", "spec: {replicas: 3}, status: {observedGeneration: 2, readyReplicas: 2}", "2 of 3"),
	Entry(nil, "StatefulSet", "status: {observedGeneration: 1, readyReplicas: 1}", "latest change"),
	Entry(nil, "DaemonSet", rolling+"status: {"+fourNodes+"updatedNumberScheduled: 3, numberUnavailable: 1}", ""),
	Entry(nil, "DaemonSet", rolling+"status: {"+fourNodes+"updatedNumberScheduled: 3, numberUnavailable: 2}", "2 of 4 pods are unavailable"),
	Entry(nil, "DaemonSet", rolling+"status: {"+fourNodes+"updatedNumberScheduled: 4, numberUnavailable: 1}", "1 of 4 pods are unavailable"),
	Entry(nil, "DaemonSet", "status: {"+fourNodes+"numberMisscheduled: 1}", "should not"),
	Entry(nil, "DaemonSet", "status: {observedGeneration: 2, desiredNumberScheduled: 4, currentNumberScheduled: 3}", "3 of 4 pods are scheduled"),
	Entry(nil, "ManagedResource", "status: {observedGeneration: 2, conditions: ["+applied+", {type: ResourcesHealthy, status: 'True'}]}", ""),
	Entry(nil, "ManagedResource", "status: {observedGeneration: 1, conditions: ["+applied+", {type: ResourcesHealthy, status: 'True'}]}", "yet to apply"),
	Entry(nil, "ManagedResource", "status: {observedGeneration: 2, conditions: ["+applied+", {type: ResourcesHealthy, status: 'False', message: down}]}", "down"),
)

var _ = Describe("A condition", func() {
	It("blames the configuration for an invalid object", func(ctx context.Context) {
		c := clusterWith("ManagedResource", "ours", `status: {conditions: [{type: ResourcesApplied, status: 'False', message: 'error during apply of object "a": "a" is invalid: data'}]}`)
		Expect(findingOf(ctx, c, health.ManagedResource("it")).Codes).To(ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))
	})

	It("is False for a missing object, and Unknown if another cannot be read", func(ctx context.Context) {
		c := interceptor.NewClient(clusterWith("StatefulSet", "ours", "spec: {}"), interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
				if key.Name == "hidden" {
					return errors.New("forbidden")
				}
				return c.Get(ctx, key, obj)
			},
		})
		Expect(findingOf(ctx, c, health.Deployment("absent")).Status).To(Equal(gardencorev1beta1.ConditionFalse))
		Expect(findingOf(ctx, c, health.Deployment("hidden"), health.Deployment("absent"))).To(And(
			HaveField("Status", gardencorev1beta1.ConditionUnknown), HaveField("Message", MatchRegexp("hidden: forbidden; .*absent: it does not exist"))))
	})

	It("is Progressing, within the shortest limit, unless a check is False", func(ctx context.Context) {
		slow := saying(actuator.Health{Status: gardencorev1beta1.ConditionProgressing, ProgressingLimit: time.Hour})
		quick := saying(actuator.Health{Status: gardencorev1beta1.ConditionProgressing, ProgressingLimit: time.Minute})
		Expect(findingOf(ctx, nil, quick, slow)).To(And(HaveField("Status", gardencorev1beta1.ConditionProgressing), HaveField("ProgressingLimit", time.Minute)))
		Expect(findingOf(ctx, nil, saying(actuator.Health{Status: gardencorev1beta1.ConditionFalse}), slow).Status).To(Equal(gardencorev1beta1.ConditionFalse))
		Expect(findingOf(ctx, nil, saying(actuator.Health{})).Status).To(Equal(gardencorev1beta1.ConditionUnknown))
	})

	It("passes a check whose precondition does not hold", func(ctx context.Context) {
		for holds, status := range map[bool]gardencorev1beta1.ConditionStatus{true: gardencorev1beta1.ConditionFalse, false: gardencorev1beta1.ConditionTrue} {
			check := health.Deployment("absent").If(func(actuator.Object, *cluster.Cluster) bool { return holds })
			Expect(findingOf(ctx, fake.NewFakeClient(), check).Status).To(Equal(status))
		}
	})

	It("can be about the shoot's kube-system", func(ctx context.Context) {
		ctx = standin.WithShoot(ctx, clusterWith("StatefulSet", "kube-system", "status: {observedGeneration: 2, readyReplicas: 1}"))
		Expect(findingOf(ctx, fake.NewFakeClient(), health.StatefulSet("it").InShoot(&shoot.Clients{})).Status).To(Equal(gardencorev1beta1.ConditionTrue))
	})
})

var _ = It("A Config reads the customary fields, and its copy shares nothing", func() {
	var config, copied health.Config
	Expect(yaml.UnmarshalStrict([]byte("{syncPeriod: 45s, shootRESTOptions: {qps: 5}}"), &config)).To(Succeed())
	config.DeepCopyInto(&copied)
	*config.ShootRESTOptions.QPS = 6
	Expect(copied).To(And(HaveField("SyncPeriod.Duration", 45*time.Second), HaveField("ShootRESTOptions.QPS", HaveValue(BeEquivalentTo(5)))))
})
