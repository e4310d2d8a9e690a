package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

// workerSuite has the Worker of the folder manifests, amid the other objects there.
func workerSuite(t *testing.T) actuatortest.Suite[*extensionsv1alpha1.Worker] {
	g, scheme := NewWithT(t), testenv.Scheme()
	act, err := newWorker()
	g.Expect(err).NotTo(HaveOccurred())
	suite := actuatortest.Suite[*extensionsv1alpha1.Worker]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[*extensionsv1alpha1.Worker] { return act },
		Change:      func(w *extensionsv1alpha1.Worker) { w.Spec.Pools[0].NodeAgentSecretName = new("another") },
		Options:     actuatortest.Options{MachineController: true},
		MaxFaults:   40,
	}
	names, _ := filepath.Glob("manifests/*.yaml")
	files := map[string][]byte{}
	for _, name := range names {
		files[name], err = os.ReadFile(name)
		g.Expect(err).NotTo(HaveOccurred())
	}
	decoded, err := manifests.Decode(files)
	g.Expect(err).NotTo(HaveOccurred())
	for _, loose := range decoded {
		obj, err := scheme.New(loose.GroupVersionKind())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(scheme.Convert(loose, obj, nil)).To(Succeed())
		if w, isWorker := obj.(*extensionsv1alpha1.Worker); isWorker {
			suite.Object = w
		} else {
			suite.Options.Objects = append(suite.Options.Objects, obj.(client.Object))
		}
	}
	return suite
}

func TestWorkerConformance(t *testing.T) {
	suite := workerSuite(t)
	actuatortest.Conformance(t, suite)
	actuatortest.Sweep(t, suite)
}

func TestWorkerDescribesItsMachines(t *testing.T) {
	g, suite := NewWithT(t), workerSuite(t)
	h := actuatortest.New(t, suite.NewActuator(t.Context(), nil), suite.Options).Apply(suite.Object).Settle()
	g.Expect(h).To(actuatortest.BeReady())
	var classes machinev1alpha1.MachineClassList
	g.Expect(h.Client().List(t.Context(), &classes)).To(Succeed())
	g.Expect(classes.Items).To(ContainElement(And(HaveField("Name", HavePrefix("shoot--dev--cloud-general-z2-")), HaveField("ProviderSpec.Raw",
		MatchJSON(`{"type":"small","zone":"north-b","image":"images/linux/1.0.0/amd64","networkID":"net-example","diskGiB":50}`)))))
}
