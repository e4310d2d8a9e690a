package managedresource

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
)

const (
	labelCollectable = "resources.gardener.cloud/garbage-collectable-reference"
	referencePrefix  = "reference.resources.gardener.cloud/"
	kindSecret       = "secret"
	kindConfigMap    = "configmap"
)

// MakeUnique makes a Secret or ConfigMap immutable and appends a checksum of its data to its name, so that new data
// replaces the pods that use it. The resource manager deletes it once no workload refers to it; see [Refer].
func MakeUnique[T interface {
	*corev1.Secret | *corev1.ConfigMap
	metav1.Object
}](obj T) {
	data := map[string][]byte{}
	collect := func(texts map[string]string, binary map[string][]byte) {
		for key, text := range texts {
			data[key] = []byte(text)
		}
		maps.Copy(data, binary)
	}
	switch obj := metav1.Object(obj).(type) {
	case *corev1.Secret:
		obj.Immutable = new(true)
		collect(obj.StringData, obj.Data)
	case *corev1.ConfigMap:
		obj.Immutable = new(true)
		collect(obj.Data, obj.BinaryData)
	}
	obj.SetName(strings.TrimSuffix(obj.GetName(), "-") + "-" + checksum.OfValues(data)[:8])
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{labelCollectable: "true"}))
}

// Refer annotates a workload and its pod template with the Secrets and ConfigMaps that its pods use, which keeps the
// resource manager's garbage collector from them. Call it when the template is complete. Like Gardener it skips the
// environment of init containers, since other annotations would replace the pods when an extension changes over.
func Refer(workload metav1.Object, template *corev1.PodTemplateSpec) {
	refs := references{}
	for _, pull := range template.Spec.ImagePullSecrets {
		refs.add(kindSecret, pull.Name)
	}
	for _, container := range template.Spec.Containers {
		refs.addEnvironment(container)
	}
	for _, volume := range template.Spec.Volumes {
		refs.addVolume(volume)
	}
	setReferences(workload, refs)
	setReferences(template, refs)
}

// references are annotations.
type references map[string]string

func (r references) add(kind, name string) references {
	sum := sha256.Sum256([]byte(name))
	r[fmt.Sprintf("%s%s-%x", referencePrefix, kind, sum[:4])] = name
	return r
}

func (r references) addEnvironment(container corev1.Container) {
	for _, all := range container.EnvFrom {
		if all.SecretRef != nil {
			r.add(kindSecret, all.SecretRef.Name)
		}
		if all.ConfigMapRef != nil {
			r.add(kindConfigMap, all.ConfigMapRef.Name)
		}
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			r.add(kindSecret, from.SecretKeyRef.Name)
		} else if from != nil && from.ConfigMapKeyRef != nil {
			r.add(kindConfigMap, from.ConfigMapKeyRef.Name)
		}
	}
}

func (r references) addVolume(volume corev1.Volume) {
	switch {
	case volume.Secret != nil:
		r.add(kindSecret, volume.Secret.SecretName)
	case volume.ConfigMap != nil:
		r.add(kindConfigMap, volume.ConfigMap.Name)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				r.add(kindSecret, source.Secret.Name)
			} else if source.ConfigMap != nil {
				r.add(kindConfigMap, source.ConfigMap.Name)
			}
		}
	}
}

func setReferences(obj metav1.Object, refs references) {
	annotations := maps.Clone(refs)
	for key, value := range obj.GetAnnotations() {
		if !strings.HasPrefix(key, referencePrefix) {
			annotations[key] = value
		}
	}
	obj.SetAnnotations(annotations)
}
