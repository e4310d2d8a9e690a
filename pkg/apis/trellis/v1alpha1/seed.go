package v1alpha1

import (
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// AnnotationCopiedFrom marks a Seed or Secret as a copy. Its value is the --seed-name of the hub that keeps it.
	AnnotationCopiedFrom = "trellis.dev/copied-from"
	// AnnotationSecretType has a Secret copied to every Seed of its namespace, whatever its value.
	AnnotationSecretType = "trellis.dev/secret-type"
)

// Seed describes a cluster of the fleet. The cluster gets a copy of it, and of the Secrets that are synced.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Expose,type=string,JSONPath=`.spec.exposeStrategy`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.lastOperation.state`
// +kubebuilder:printcolumn:name="Copied from",type=string,JSONPath=`.metadata.annotations.trellis\.dev/copied-from`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Secret,type=string,JSONPath=`.spec.secretRef.name`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.lastOperation.description`,priority=1
type Seed struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec SeedSpec `json:"spec"`
	// +optional
	Status SeedStatus `json:"status,omitzero"`
}

// GetExtensionSpec returns an empty spec, since a Seed has no type, class or providerConfig.
func (s *Seed) GetExtensionSpec() extensionsv1alpha1.Spec { return &extensionsv1alpha1.DefaultSpec{} }

// GetExtensionStatus returns the part of the status that all extension objects have.
func (s *Seed) GetExtensionStatus() extensionsv1alpha1.Status { return &s.Status.DefaultStatus }

// SeedSpec describes the cluster.
type SeedSpec struct {
	// SecretRef names the Secret, on the hub, with the cluster's kubeconfig.
	SecretRef KubeconfigReference `json:"secretRef"`
	// ExposeStrategy tells readers of the copy how the seed exposes its control planes: NodePort, LoadBalancer,
	// Tunneling, or empty for their default.
	// +optional
	ExposeStrategy ExposeStrategy `json:"exposeStrategy,omitempty"`
}

// ExposeStrategy is a way to expose control planes.
type ExposeStrategy string

// The valid strategies.
const (
	ExposeNodePort     ExposeStrategy = "NodePort"
	ExposeLoadBalancer ExposeStrategy = "LoadBalancer"
	ExposeTunneling    ExposeStrategy = "Tunneling"
)

// SeedStatus says whether the copy is in place. A copy has none.
type SeedStatus struct {
	extensionsv1alpha1.DefaultStatus `json:",inline"`
}

// SeedList is a list of Seeds.
//
// +kubebuilder:object:root=true
type SeedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Seed `json:"items"`
}

// DefaultNamespace is where Seeds and synced Secrets are, unless --namespace says otherwise.
const DefaultNamespace = "trellis-system"
