package conformance

import (
	"context"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var _ = Describe("Our CRDs", Ordered, ContinueOnFailure, func() {
	// Neither has admission webhooks, so that only the CRDs judge.
	var ours, gardeners *testenv.Seed

	BeforeAll(func(ctx context.Context) {
		ours, gardeners = testenv.StartSeed(ctx), testenv.StartSeed(ctx, gardenerCRDs...)
	})

	It("are Gardener's, but for descriptions", func(ctx context.Context) {
		Expect(extensionCRDs(ctx, ours)).To(HaveLen(len(gardenerCRDs)))
		Expect(extensionCRDs(ctx, ours)).To(BeComparableTo(extensionCRDs(ctx, gardeners)))
	})

	for _, kind := range append(slices.Clone(allKinds), extensionsv1alpha1.ClusterResource) {
		It("accept, prune and reject what Gardener's do: "+kind, func(ctx context.Context) {
			valid := sampleOf(schemaOf(crdOf(kind)).Properties["spec"], allFields)
			Expect(tryCreate(ctx, gardeners, kind, valid).Causes).To(BeEmpty())

			rejected := 0
			for _, v := range append(variantsOf("spec", valid), variant{"nothing has changed", valid}) {
				theirs := tryCreate(ctx, gardeners, kind, v.value)
				Expect(tryCreate(ctx, ours, kind, v.value)).To(Equal(theirs), "when %s", v.change)
				rejected += min(len(theirs.Causes), 1)
			}
			Expect(rejected).To(BeNumerically(">", 3))
		})
	}

	It("refuse a change of class, as Gardener's do", func(ctx context.Context) {
		for _, seed := range []*testenv.Seed{gardeners, ours} {
			obj := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: seed.Namespace(ctx), Name: "classy"}}
			obj.Spec.Class = new(extensionsv1alpha1.ExtensionClassSeed)
			Expect(seed.Client.Create(ctx, obj)).To(Succeed())
			change := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"class":"shoot"}}`))
			Expect(seed.Client.Patch(ctx, obj, change)).To(MatchError(ContainSubstring("immutable")))
		}
	})
})

// verdict is what an API server makes of an object: the spec that it would store, or why it would not.
type verdict struct {
	Spec   any
	Causes []string
}

func tryCreate(ctx context.Context, seed *testenv.Seed, kind string, spec any) verdict {
	GinkgoHelper()
	obj := &unstructured.Unstructured{Object: document{"spec": runtime.DeepCopyJSONValue(spec)}}
	obj.SetGroupVersionKind(extensionsv1alpha1.SchemeGroupVersion.WithKind(kind))
	obj.SetNamespace(metav1.NamespaceDefault)
	obj.SetName("sample")
	err := seed.Client.Create(ctx, obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationIgnore))
	if err == nil {
		return verdict{Spec: obj.Object["spec"]}
	}
	Expect(err).To(MatchError(apierrors.IsInvalid, "IsInvalid"))
	var causes []string
	for _, cause := range err.(apierrors.APIStatus).Status().Details.Causes {
		causes = append(causes, cause.Field+": "+cause.Message)
	}
	slices.Sort(causes)
	return verdict{Causes: causes}
}

// extensionCRDs returns the specs that a seed serves in Gardener's group, without descriptions.
func extensionCRDs(ctx context.Context, seed *testenv.Seed) map[string]apiextensionsv1.CustomResourceDefinitionSpec {
	GinkgoHelper()
	list := &apiextensionsv1.CustomResourceDefinitionList{}
	Expect(seed.Client.List(ctx, list)).To(Succeed())
	specs := map[string]apiextensionsv1.CustomResourceDefinitionSpec{}
	for _, c := range list.Items {
		if c.Spec.Group == extensionsv1alpha1.SchemeGroupVersion.Group {
			dropDescriptions(schemaOf(&c))
			specs[c.Name] = c.Spec
		}
	}
	return specs
}

func dropDescriptions(s *schema) {
	s.Description = ""
	for name, property := range s.Properties {
		dropDescriptions(&property)
		s.Properties[name] = property
	}
	if s.Items != nil {
		dropDescriptions(s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		dropDescriptions(s.AdditionalProperties.Schema)
	}
}
