package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

var (
	inShoot      = client.ObjectKey{Namespace: "kube-system", Name: "addon"}
	surroundings = actuatortest.Options{
		ResourceManager: true,
		Shoot:           &gardencorev1beta1.Shoot{Spec: gardencorev1beta1.ShootSpec{Kubernetes: gardencorev1beta1.Kubernetes{Version: "1.35.2"}}},
	}
)

func greeting(text string) extension {
	obj := &extensionsv1alpha1.Extension{}
	raw, _ := json.Marshal(settings{Greeting: text})
	obj.Name, obj.Spec.Type, obj.Spec.ProviderConfig = "addon", "addon", &runtime.RawExtension{Raw: raw}
	return obj
}

func started(t *testing.T) actuator.Actuator[extension] {
	act, err := newActuator()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return act
}

func TestConformance(t *testing.T) {
	act := started(t)
	suite := actuatortest.Suite[extension]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[extension] { return act },
		Object:      greeting("Hello"),
		Change:      func(obj extension) { obj.Spec = greeting("Good evening").Spec },
		Options:     surroundings,
		MaxFaults:   40,
	}
	actuatortest.Conformance(t, suite)
	actuatortest.Sweep(t, suite)
}

func TestGreetingStaysText(t *testing.T) {
	g, h := NewWithT(t), actuatortest.New(t, started(t), surroundings)
	for _, text := range []string{"Hello", "true", "{{ fail \"ran\" }}", "a\n---\nkind: Secret", `"quoted" \ 'twice'`, "Grüß dich 🌱\r\n"} {
		g.Expect(h.Apply(greeting(text)).Settle()).To(actuatortest.BeReady())
		var served corev1.ConfigMap
		g.Expect(h.ShootClient().Get(t.Context(), inShoot, &served)).To(Succeed())
		g.Expect(served.Data).To(HaveKeyWithValue("greeting", text))
	}
}

func TestPlanShowsTheShootsObjects(t *testing.T) {
	g, h := NewWithT(t), actuatortest.New(t, started(t), surroundings)
	plan, err := h.Apply(greeting("Hello")).Settle().Plan(greeting("Good evening"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Changes).To(ContainElements(
		And(HaveField("Target", "ConfigMap kube-system/addon on the shoot"),
			HaveField("Before", ContainSubstring("greeting: Hello")), HaveField("After", ContainSubstring("greeting: Good evening"))),
		And(HaveField("Target", "Deployment kube-system/addon on the shoot"), HaveField("Disruption", "its pods are replaced"))))
	g.Expect(plan.Changes).NotTo(ContainElement(HaveField("Target", HavePrefix("Role"))))
}

func TestOperatorChoosesTheImage(t *testing.T) {
	g, file := NewWithT(t), filepath.Join(t.TempDir(), "mirror.yaml")
	t.Setenv("IMAGEVECTOR_OVERWRITE", file)
	g.Expect(newActuator()).Error().To(MatchError(ContainSubstring(file)))

	g.Expect(os.WriteFile(file, []byte("images: [{name: server, repository: mirror.example.test/busybox}]"), 0o600)).To(Succeed())
	h := actuatortest.New(t, started(t), surroundings).Apply(greeting("Hello")).Settle()
	var server appsv1.Deployment
	g.Expect(h.ShootClient().Get(t.Context(), inShoot, &server)).To(Succeed())
	g.Expect(server.Spec.Template.Spec.Containers[0].Image).To(Equal("mirror.example.test/busybox:1.37.0"))
}
