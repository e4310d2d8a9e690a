package playground

import (
	"errors"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

const (
	fleetFile = "fleet.yaml"
	nodeFile  = "node.yaml"

	sharedSecret = "shared-password"
)

// writeFleetSamples writes what makes seed-a the hub of seed-b, and a node for a Plant to find there.
func (p *Playground) writeFleetSamples() error {
	kubeconfig, err := os.ReadFile(p.B.Kubeconfig())
	if err != nil {
		return err
	}
	core := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	ours := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}
	}
	name, ref := metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: p.B.Name}, v1alpha1.KubeconfigReference{Name: p.B.Name}
	return errors.Join(
		p.writeManifest(fleetFile,
			&corev1.Secret{TypeMeta: core("Secret"), ObjectMeta: name, Data: map[string][]byte{clientmap.SecretKey: kubeconfig}},
			&v1alpha1.Plant{TypeMeta: ours("Plant"), ObjectMeta: name, Spec: v1alpha1.PlantSpec{SecretRef: ref}},
			&v1alpha1.Seed{TypeMeta: ours("Seed"), ObjectMeta: name, Spec: v1alpha1.SeedSpec{SecretRef: ref, ExposeStrategy: v1alpha1.ExposeNodePort}},
			&corev1.Secret{TypeMeta: core("Secret"), Data: map[string][]byte{"password": []byte("example")}, ObjectMeta: metav1.ObjectMeta{
				Namespace: v1alpha1.DefaultNamespace, Name: sharedSecret, Annotations: map[string]string{v1alpha1.AnnotationSecretType: "helm"},
			}},
		),
		p.writeManifest(nodeFile, &corev1.Node{
			TypeMeta:   core("Node"),
			ObjectMeta: metav1.ObjectMeta{Name: "pretend", Labels: map[string]string{corev1.LabelTopologyRegion: "local"}},
			Spec:       corev1.NodeSpec{ProviderID: "sandbox://pretend"},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}),
	)
}

// fleetSuggestions returns commands for those fleet extensions that are running.
func (p *Playground) fleetSuggestions(kubectl string) string {
	hub, seed := kubectl+" --context seed-a -n "+v1alpha1.DefaultNamespace, kubectl+" --context seed-b -n "+v1alpha1.DefaultNamespace
	byExtension := map[string][]string{
		"trellis-plant":      {hub + " wait --for=condition=EveryNodeReady plant/seed-b", hub + " get plants"},
		"trellis-seedsync":   {hub + " wait --for=condition=Ready seed/seed-b", seed + " get seeds"},
		"trellis-secretsync": {seed + " wait --for=create secret/" + sharedSecret, seed + " get secrets"},
	}
	var lines []string
	for _, extension := range p.opts.Extensions {
		lines = append(lines, byExtension[extension.Name]...)
	}
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(append([]string{
		"\nThen make seed-a the hub of seed-b:",
		kubectl + " --context seed-b apply -f " + tether.Quote(p.tether.Path(nodeFile)),
		kubectl + " --context seed-a apply -f " + tether.Quote(p.tether.Path(fleetFile)),
	}, lines...), "\n  ") + "\n"
}
