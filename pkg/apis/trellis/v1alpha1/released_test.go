package v1alpha1_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

// The fixtures set every field of the release. They stand for what users' clusters hold, and must never change.
func TestOpensReleasedObjects(t *testing.T) {
	for _, kind := range []string{"plant", "seed"} {
		text, err := os.ReadFile("testdata/" + kind + ".json")
		NewWithT(t).Expect(err).NotTo(HaveOccurred())

		t.Run(kind+" in the Go type", func(t *testing.T) {
			g, scheme := NewWithT(t), runtime.NewScheme()
			g.Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
			obj, _, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode(text, nil, nil)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(json.Marshal(obj)).To(MatchJSON(text))
		})

		t.Run(kind+" in the CRD", func(t *testing.T) {
			g, obj := NewWithT(t), &unstructured.Unstructured{}
			g.Expect(obj.UnmarshalJSON(text)).To(Succeed())
			served := servedSchema(g, kind+"s", obj.GroupVersionKind().Version)
			g.Expect(validate.AgainstSchema(served.ToKubeOpenAPI(), obj.Object, strfmt.Default)).To(Succeed())
			pruned := pruning.PruneWithOptions(obj.Object, served, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
			g.Expect(pruned).To(BeEmpty(), "the API server would drop these fields")
		})
	}
}

// servedSchema returns a version's schema in the form by which the API server validates and prunes.
func servedSchema(g Gomega, plural, version string) *schema.Structural {
	text, err := os.ReadFile("../../../../charts/trellis-crds/crds/trellis.dev_" + plural + ".yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var crd apiextensionsv1.CustomResourceDefinition
	g.Expect(yaml.Unmarshal(text, &crd)).To(Succeed())
	at := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version && v.Served })
	g.Expect(at).NotTo(Equal(-1), "the CRD no longer serves %s", version)

	var props apiextensions.JSONSchemaProps
	g.Expect(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[at].Schema.OpenAPIV3Schema, &props, nil)).To(Succeed())
	structural, err := schema.NewStructural(&props)
	g.Expect(err).NotTo(HaveOccurred())
	return structural
}
