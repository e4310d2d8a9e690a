package fastjson_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"

	"github.com/trellis-kit/trellis/internal/fastjson"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestFastJSON(t *testing.T) { specs.Run(t, "Fast JSON") }

func expectAsKubernetes(goType reflect.Type, text []byte) {
	GinkgoHelper()
	decode := fastjson.Unmarshal
	if fastjson.Handles(reflect.New(goType).Interface().(runtime.Object)) {
		decode = fastjson.UnmarshalInOnePass
	}
	ours, theirs := reflect.New(goType).Interface(), reflect.New(goType).Interface()
	if kubejson.Unmarshal(text, theirs) != nil {
		Expect(decode(text, ours)).NotTo(Succeed())
		return
	}
	Expect(decode(text, ours)).To(Succeed(), "%s", text)
	Expect(reflect.DeepEqual(ours, theirs)).To(BeTrue(), "%s came out otherwise from %s", goType, text)
}

func expectStatusOf(obj runtime.Object, text []byte) {
	GinkgoHelper()
	parts := struct{ Status json.RawMessage }{[]byte("{}")}
	Expect(json.Unmarshal(text, &parts)).To(Succeed())
	Expect(fastjson.Status(obj)).To(BeEquivalentTo(parts.Status))
}

var _ = Describe("Decoding", func() {
	It("gives what Kubernetes' decoder gives, for random objects of every kind", func() {
		goTypes := []reflect.Type{
			reflect.TypeFor[gardencorev1beta1.Shoot](), reflect.TypeFor[gardencorev1beta1.Seed](), reflect.TypeFor[gardencorev1beta1.CloudProfile](),
		}
		for _, goType := range testenv.Scheme().KnownTypes(extensionsv1alpha1.SchemeGroupVersion) {
			if goType.PkgPath() == reflect.TypeFor[extensionsv1alpha1.Cluster]().PkgPath() {
				Expect(fastjson.Handles(reflect.New(goType).Interface().(runtime.Object))).To(BeTrue(), "%s", goType)
				goTypes = append(goTypes, goType)
			}
		}
		Expect(len(goTypes)).To(BeNumerically(">", 25))
		for _, goType := range goTypes {
			random := randfill.NewWithSeed(GinkgoRandomSeed()).NilChance(0.2).NumElements(0, 2).Funcs(
				func(raw *runtime.RawExtension, c randfill.Continue) {
					raw.Raw = fmt.Appendf(nil, `{"a":[%d,null]}`, c.Int())
				},
				func(raw *apiextensionsv1.JSON, _ randfill.Continue) { raw.Raw = []byte(`[1]`) },
				func(fields *metav1.FieldsV1, _ randfill.Continue) {
					Expect(fields.UnmarshalJSON([]byte(`{"f:a":{}}`))).To(Succeed())
				},
			)
			for range 10 {
				obj := reflect.New(goType).Interface()
				random.Fill(obj)
				text, err := json.Marshal(obj)
				Expect(err).NotTo(HaveOccurred())
				expectAsKubernetes(goType, text)
				expectStatusOf(obj.(runtime.Object), text)
			}
		}
	})

	It("leaves a kind to client-go if a tag anywhere in it needs encoding/json's lenience", func() {
		type lax struct {
			metav1.LabelSelector `json:",omitzero"`
		}
		Expect(fastjson.WellTagged(reflect.TypeFor[struct{ A []map[string]*lax }]())).To(BeFalse())
		Expect(fastjson.WellTagged(reflect.TypeFor[struct {
			A []map[string]*metav1.LabelSelector
		}]())).To(BeTrue())
	})

	DescribeTable("agrees with it on", func(text string) {
		expectAsKubernetes(reflect.TypeFor[extensionsv1alpha1.Bastion](), []byte(text))
	},
		Entry("a name in another case", `{"Spec":{"type":"a"},"spec":{"Type":"b","user_data":"YQ=="}}`),
		Entry("a field from the future", `{"spec":{"novel":{"a":[1]},"type":"a"}}`),
		Entry("nulls", `{"metadata":{"creationTimestamp":null,"labels":{"a":null}},"spec":{"providerConfig":null,"ingress":[null]},"status":null}`),
		Entry("a repeated name", `{"spec":{"type":"a"},"spec":{"userData":"YQ=="}}`),
		Entry("text that is not Unicode", "{\"spec\":{\"type\":\"\xff \\ud800\"}}"),
		Entry("base64 in lines", `{"spec":{"userData":"YWJj\r\nZA=="}}`),
		Entry("a time with a zone, a fraction and an escape", `{"metadata":{"creationTimestamp":"2026-01-02T03:04:05.678\u002b05:30"}}`),
		Entry("an empty time", `{"metadata":{"deletionTimestamp":""}}`),
		Entry("a time that is a number", `{"metadata":{"creationTimestamp":3}}`),
		Entry("a wrong type", `{"spec":{"type":3}}`),
		Entry("a cut", `{"spec":{"type":"a"`),
	)
})
