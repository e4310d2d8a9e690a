package migration_test

import (
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Widget is a provider author's own kind.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		extensionsv1alpha1.DefaultSpec `json:",inline"`
		SecretRef                      corev1.SecretReference `json:"secretRef,omitzero"`
	} `json:"spec"`
	Status extensionsv1alpha1.DefaultStatus `json:"status,omitzero"`
}

type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Widget `json:"items"`
}

func (w *Widget) GetExtensionSpec() extensionsv1alpha1.Spec     { return &w.Spec }
func (w *Widget) GetExtensionStatus() extensionsv1alpha1.Status { return &w.Status }

func (w *Widget) DeepCopyObject() runtime.Object {
	out := *w
	out.ObjectMeta, out.Spec.DefaultSpec, out.Status = *w.ObjectMeta.DeepCopy(), *w.Spec.DeepCopy(), *w.Status.DeepCopy()
	return &out
}

func (l *WidgetList) DeepCopyObject() runtime.Object {
	out := &WidgetList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for _, item := range l.Items {
		out.Items = append(out.Items, *item.DeepCopyObject().(*Widget))
	}
	return out
}

var exampleGroup = schema.GroupVersion{Group: "example.test", Version: "v1"}

func addWidgets(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(exampleGroup, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, exampleGroup)
}

// looseCRD has no schema to tell that the kind is an extension's.
func looseCRD(kind string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + exampleGroup.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: exampleGroup.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Kind: kind},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: exampleGroup.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}
