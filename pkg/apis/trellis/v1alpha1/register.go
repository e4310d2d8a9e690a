// Package v1alpha1 holds the kinds of the group trellis.dev: [Plant] and [Seed]. Both are extension objects, so they
// take requests, migrate and restore like Gardener's kinds. They have no spec.type.
//
// +kubebuilder:object:generate=true
// +groupName=trellis.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate controller-gen object crd paths=. output:crd:dir=../../../../charts/trellis-crds/crds

// SchemeGroupVersion is the group and version of these kinds.
var SchemeGroupVersion = schema.GroupVersion{Group: "trellis.dev", Version: "v1alpha1"}

// AddToScheme adds the kinds to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &Plant{}, &PlantList{}, &Seed{}, &SeedList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}

// KubeconfigReference names a Secret, in the object's own namespace, with a kubeconfig that gives access to a cluster.
type KubeconfigReference struct {
	// Name is the name of the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Key is the Secret's key that has the kubeconfig, by default kubeconfig. Cluster API's Secrets have the key value.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]*$`
	// +optional
	Key string `json:"key,omitempty"`
}
