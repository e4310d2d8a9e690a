package terraform_test

import (
	"context"
	"encoding/base64"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/terraform"
)

func TestTerraform(t *testing.T) { specs.Run(t, "Terraform") }

const version4 = `{"version":4,"outputs":{"vpc_id":{"type":"string","value":"vpc-1"},"zones":{"type":["list","string"],"value":["a"]}}}`

func remnant(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ours", Name: "web.infra." + suffix, Finalizers: []string{"gardener.cloud/terraformer"}}
}

func seedWith(objects ...client.Object) context.Context {
	return actuator.WithScope(context.Background(), actuator.Scope{Client: fake.NewClientBuilder().WithObjects(objects...).Build()})
}

func infrastructure(state string) *extensionsv1alpha1.Infrastructure {
	infra := &extensionsv1alpha1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "web"}}
	if state != "" {
		infra.Status.State = &runtime.RawExtension{Raw: []byte(state)}
	}
	return infra
}

func read(inConfigMap, inStatus string) (*terraform.State, error) {
	ctx := seedWith(&corev1.ConfigMap{ObjectMeta: remnant("tf-state"), Data: map[string]string{"terraform.tfstate": inConfigMap}})
	return terraform.Read(ctx, infrastructure(inStatus), "infra")
}

func encoded(state string) string {
	return `{"encoding":"base64","data":"` + base64.StdEncoding.EncodeToString([]byte(state)) + `"}`
}

var _ = Describe("Terraform's state", func() {
	both := map[string]string{"vpc_id": "vpc-1", "zones": `["a"]`}
	DescribeTable("is read",
		func(inConfigMap, inStatus string, outputs map[string]string) {
			Expect(read(inConfigMap, inStatus)).To(HaveField("Outputs", Equal(outputs)))
		},
		Entry("from the ConfigMap first", version4, encoded(`{"version":4}`), both),
		Entry("from status after a migration", "", encoded(version4), both),
		Entry("from status without an encoding", "", `{"encoding":"none","data":"{\"version\":4}"}`, map[string]string{}),
		Entry("in version 3", `{"version":3,"modules":[{"outputs":{"vpc_id":{"value":"vpc-1"}}}]}`, "", map[string]string{"vpc_id": "vpc-1"}),
	)

	DescribeTable("is neither read nor removed while a Terraformer may still write it",
		func(purpose string, phase corev1.PodPhase, waits bool) {
			ctx := seedWith(&corev1.Pod{Status: corev1.PodStatus{Phase: phase}, ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "apply", Labels: map[string]string{
				"terraformer.gardener.cloud/name": "web", "terraformer.gardener.cloud/purpose": purpose,
			}}}, &corev1.ConfigMap{ObjectMeta: remnant("tf-state")})
			outcome := Succeed()
			if waits {
				outcome = MatchError(ContainSubstring("Waiting for the Terraformer's pod apply"))
			}
			_, err := terraform.Read(ctx, infrastructure(""), "infra")
			Expect(err).To(outcome)
			Expect(terraform.Remove(ctx, infrastructure(""), "infra")).To(outcome)
		},
		Entry("that runs", "infra", corev1.PodRunning, true),
		Entry("that has yet to start", "infra", corev1.PodPending, true),
		Entry("but not one that has ended", "infra", corev1.PodFailed, false),
		Entry("nor one for another purpose", "backup", corev1.PodRunning, false),
	)

	It("is nil where Terraform never ran, or the provider keeps its own", func() {
		Expect(terraform.Read(seedWith(), infrastructure(""), "infra")).To(BeNil())
		Expect(read("", encoded(""))).To(BeNil())
		Expect(read("", `{"kind":"InfrastructureState","data":{"vpc":"vpc-1"}}`)).To(BeNil())
	})

	DescribeTable("is not taken for none when it is damaged",
		func(inConfigMap, inStatus, where string) {
			Expect(read(inConfigMap, inStatus)).Error().To(MatchError(ContainSubstring(where + " is damaged")))
		},
		Entry(nil, version4[:30], "", "web.infra.tf-state"),
		Entry(nil, `{"version":5}`, "", "web.infra.tf-state"),
		Entry(nil, "", `{"encoding":"base64","data":"!"}`, "status.state"),
		Entry(nil, "", `{"encoding":"gzip","data":""}`, "status.state"),
	)

	It("is removed with its configuration and variables, and another purpose's stays", func() {
		other := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "web.dns.tf-state"}}
		ctx := seedWith(other, &corev1.ConfigMap{ObjectMeta: remnant("tf-state")}, &corev1.ConfigMap{ObjectMeta: remnant("tf-config")}, &corev1.Secret{ObjectMeta: remnant("tf-vars")})
		Expect(actuator.Client(ctx).Delete(ctx, &corev1.Secret{ObjectMeta: remnant("tf-vars")})).To(Succeed())
		for range 2 {
			Expect(terraform.Remove(ctx, infrastructure(""), "infra")).To(Succeed())
		}
		configMaps, secrets := &corev1.ConfigMapList{}, &corev1.SecretList{}
		Expect(actuator.Client(ctx).List(ctx, configMaps)).To(Succeed())
		Expect(actuator.Client(ctx).List(ctx, secrets)).To(Succeed())
		Expect(configMaps.Items).To(ConsistOf(HaveField("Name", other.Name)))
		Expect(secrets.Items).To(BeEmpty())
	})
})
