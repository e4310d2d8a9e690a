package managedresource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const secretPrefix = "managedresource-"

// secret returns the same Secret for the same content, in whatever order the objects come.
func (r Resource) secret(scheme *runtime.Scheme, namespace string) (*corev1.Secret, error) {
	data, err := r.data(scheme)
	if err != nil {
		return nil, actuator.Terminal(err)
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: r.Name}, Type: corev1.SecretTypeOpaque, Data: data}
	if !r.NoSecretPrefix {
		secret.Name = secretPrefix + r.Name
	}
	MakeUnique(secret)
	return secret, nil
}

func (r Resource) data(scheme *runtime.Scheme) (map[string][]byte, error) {
	data := map[string][]byte{}
	maps.Copy(data, r.Manifests)
	text, err := encode(scheme, r.Objects)
	if err == nil && len(text) > 0 {
		err = addCompressed(data, "data.yaml", text)
	}
	for _, key := range slices.Sorted(maps.Keys(r.Manifests)) {
		if err == nil && sizeOf(data) > corev1.MaxSecretSize && !manifests.IsCompressed(key) {
			delete(data, key)
			err = addCompressed(data, key, r.Manifests[key])
		}
	}
	if err == nil && sizeOf(data) > corev1.MaxSecretSize {
		err = fmt.Errorf("its content is %d KiB even when compressed, and a Secret holds 1024; split it among several ManagedResources", sizeOf(data)>>10)
	}
	return data, err
}

func addCompressed(data map[string][]byte, key string, text []byte) error {
	key += resourcesv1alpha1.BrotliCompressionSuffix
	if _, taken := data[key]; taken {
		return fmt.Errorf("the key %s of Manifests is needed for compressed content; give it another name", key)
	}
	if len(text) > manifests.MaxSize {
		return fmt.Errorf("its content is over the limit of %d MiB; split it among several ManagedResources", manifests.MaxSize>>20)
	}
	data[key] = manifests.Compress(text)
	return nil
}

func sizeOf(data map[string][]byte) (size int) {
	for _, value := range data {
		size += len(value)
	}
	return size
}

// encode sorts as Gardener's library does, so that most Secrets keep their name when an extension changes over.
func encode(scheme *runtime.Scheme, list []client.Object) ([]byte, error) {
	type document struct {
		order string
		text  []byte
	}
	var documents []document
	for _, obj := range list {
		if obj == nil || reflect.ValueOf(obj).IsNil() {
			continue
		}
		obj, err := withKind(scheme, obj)
		if err != nil {
			return nil, err
		}
		text, err := yaml.Marshal(obj)
		if err != nil {
			return nil, fmt.Errorf("encoding the %T %s: %w", obj, obj.GetName(), err)
		}
		kind, name := obj.GetObjectKind().GroupVersionKind(), strings.ReplaceAll(obj.GetName(), ":", "_")
		documents = append(documents, document{strings.ToLower(kind.String()) + "__" + obj.GetNamespace() + "__" + name + ".yaml", text})
	}
	slices.SortStableFunc(documents, func(a, b document) int { return strings.Compare(a.order, b.order) })
	texts := make([][]byte, len(documents))
	for i, d := range documents {
		texts[i] = d.text
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

func withKind(scheme *runtime.Scheme, obj client.Object) (client.Object, error) {
	if kind := obj.GetObjectKind().GroupVersionKind(); kind.Kind != "" && kind.Version != "" {
		return obj, nil
	}
	kind, err := apiutil.GVKForObject(obj, scheme)
	if err != nil {
		return nil, fmt.Errorf("the kind of the %T %s is not known; set its TypeMeta, or add its package to the App's Scheme", obj, obj.GetName())
	}
	obj = objects.Copy(obj)
	obj.GetObjectKind().SetGroupVersionKind(kind)
	return obj, nil
}

// decode parses the content, and refuses an object that is there twice, since only one of the two would count.
func decode(data map[string][]byte) ([]*unstructured.Unstructured, error) {
	list, err := manifests.Decode(data)
	seen := sets.New[writes.Target]()
	for _, obj := range list {
		id := identify(Shoot, obj)
		if seen.Has(id) {
			err = errors.Join(err, fmt.Errorf("it has the %s %s twice; leave one out", obj.GetKind(), strings.TrimPrefix(id.String(), "/")))
		}
		seen.Insert(id)
	}
	return list, actuator.Terminal(err)
}

func identify(target Target, obj client.Object) writes.Target {
	return writes.Target{Cluster: target.describe(), Kind: obj.GetObjectKind().GroupVersionKind().GroupKind(), ObjectKey: client.ObjectKeyFromObject(obj)}
}

// noteChanges shows a plan or a report the objects themselves, where it would otherwise see only an opaque Secret.
func noteChanges(ctx context.Context, target Target, former map[string][]byte, wanted []*unstructured.Unstructured) {
	if !writes.Logged(ctx) {
		return
	}
	before, _ := manifests.Decode(former) // What cannot be read was never applied.
	left := map[writes.Target][]byte{}
	for _, obj := range before {
		left[identify(target, obj)], _ = obj.MarshalJSON()
	}
	for _, obj := range wanted {
		id := identify(target, obj)
		after, _ := obj.MarshalJSON()
		writes.Delegated(ctx, writes.Write{Target: id, Before: left[id], After: after})
		delete(left, id)
	}
	for _, obj := range before {
		if id := identify(target, obj); left[id] != nil && !manifests.IsKept(obj) {
			writes.Delegated(ctx, writes.Write{Target: id, Before: left[id]})
		}
	}
}
