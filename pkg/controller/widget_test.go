package controller_test

import (
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Widget is a provider author's own kind.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              extensionsv1alpha1.DefaultSpec `json:"spec"`
	Status            WidgetStatus                   `json:"status,omitzero"`
}

type WidgetStatus struct {
	extensionsv1alpha1.DefaultStatus `json:",inline"`
	Colour                           string `json:"colour,omitempty"`
}

type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Widget `json:"items"`
}

func (w *Widget) GetExtensionSpec() extensionsv1alpha1.Spec     { return &w.Spec }
func (w *Widget) GetExtensionStatus() extensionsv1alpha1.Status { return &w.Status.DefaultStatus }

func (w *Widget) DeepCopyObject() runtime.Object {
	out := *w
	out.ObjectMeta, out.Spec, out.Status.DefaultStatus = *w.ObjectMeta.DeepCopy(), *w.Spec.DeepCopy(), *w.Status.DeepCopy()
	return &out
}

func (l *WidgetList) DeepCopyObject() runtime.Object {
	out := &WidgetList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*Widget))
	}
	return out
}

var (
	widgets           = schema.GroupVersion{Group: "example.test", Version: "v1"}
	statuslessWidgets = schema.GroupVersion{Group: "statusless.example.test", Version: "v1"}
)

func addWidgets(scheme *runtime.Scheme, widgets schema.GroupVersion) {
	scheme.AddKnownTypes(widgets, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, widgets)
}

func widgetCRD(widgets schema.GroupVersion, hasStatus bool) *apiextensionsv1.CustomResourceDefinition {
	subresources := &apiextensionsv1.CustomResourceSubresources{}
	if hasStatus {
		subresources.Status = &apiextensionsv1.CustomResourceSubresourceStatus{}
	}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "widgets." + widgets.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: widgets.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "widgets", Kind: "Widget"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: widgets.Version, Served: true, Storage: true,
				Subresources: subresources,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}
