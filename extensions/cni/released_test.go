package cni

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// The fixture stands for the ConfigMaps in users' clusters, and must never change.
func TestFindsAndReadsReleasedValues(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile("testdata/values-v1.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	stored := &corev1.ConfigMap{}
	g.Expect(yaml.UnmarshalStrict(text, stored)).To(Succeed())

	p := &pass{cniType: &cniType{Plugin: plugin.Plugin{Type: "cilium"}}}
	g.Expect(p.valuesConfigMap()).To(Equal(client.ObjectKeyFromObject(stored)))
	g.Expect(stored.Annotations).To(HaveKey(annotationFormat))
	g.Expect(textOf("the fixture", stored)).To(Equal(stored.Data[valuesKey]))
	g.Expect(values.Parse(stored.Data[valuesKey])).To(Equal(values.Values{"hooks": true}))
}
