package managedresource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

var kind = resourcesv1alpha1.SchemeGroupVersion.WithKind("ManagedResource")

// api reads and writes the ManagedResources of one namespace, and their Secrets. It never reads a ManagedResource
// from a cache, where the version before our own write would look applied.
type api struct {
	client.Client
	namespace string
}

func apiFor(ctx context.Context, namespace string) (api, error) {
	c, err := scope.Client(ctx)
	return api{c, namespace}, err
}

// about adds the ManagedResource's name to a failure. An InProgress is left alone, since its message has the name.
func about(name string, err error) error {
	switch _, waits := errors.AsType[*actuator.InProgressError](err); {
	case err == nil, waits:
		return err
	case meta.IsNoMatchError(err):
		return fmt.Errorf("ManagedResource %s: %w; install gardener-resource-manager and its CRD", name, err)
	}
	return fmt.Errorf("ManagedResource %s: %w", name, err)
}

func (a api) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: a.namespace, Name: name}
}

func (a api) named(name string) *unstructured.Unstructured { return objects.Named(kind, a.key(name)) }

func (a api) blank(name string) *resourcesv1alpha1.ManagedResource {
	mr := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: name}}
	mr.SetGroupVersionKind(kind)
	return mr
}

// get returns nil for one that does not exist.
func (a api) get(ctx context.Context, name string) (*resourcesv1alpha1.ManagedResource, error) {
	mr := &resourcesv1alpha1.ManagedResource{}
	if err := objects.GetLive(ctx, a, kind, a.key(name), mr); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return mr, nil
}

// put creates the ManagedResource if live is nil, and otherwise patches the difference under a lock.
func (a api) put(ctx context.Context, live, wanted *resourcesv1alpha1.ManagedResource) error {
	if live == nil {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
		if err != nil {
			return err
		}
		return a.Create(ctx, &unstructured.Unstructured{Object: content})
	}
	difference, err := client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}).Data(wanted)
	if err != nil {
		return err
	}
	return a.Patch(ctx, a.named(live.Name), client.RawPatch(types.MergePatchType, difference))
}

// ensureSecret creates the Secret that holds a ManagedResource's content, unless it is there with that content.
func (a api) ensureSecret(ctx context.Context, wanted *corev1.Secret) error {
	live := &corev1.Secret{}
	err := a.Get(ctx, a.key(wanted.Name), live)
	if err == nil && maps.EqualFunc(live.Data, wanted.Data, bytes.Equal) {
		return nil
	}
	if err == nil { // A key was renamed, which leaves the Secret's name as it was. It is immutable, so it is replaced.
		err = a.Delete(ctx, live)
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreAlreadyExists(a.Create(ctx, wanted.DeepCopy()))
}

// releaseSecrets lets the garbage collector have a ManagedResource's Secrets once nothing refers to them, and returns
// their data.
func (a api) releaseSecrets(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (data map[string][]byte, err error) {
	secrets, err := a.secretsOf(ctx, mr)
	for _, secret := range secrets {
		if err == nil && secret.Labels[labelCollectable] != "true" {
			labelled := secret.DeepCopy()
			metav1.SetMetaDataLabel(&labelled.ObjectMeta, labelCollectable, "true")
			err = client.IgnoreNotFound(a.Patch(ctx, labelled, client.MergeFrom(secret)))
		}
	}
	return dataOf(secrets), err
}

// secretsOf leaves out those that are gone. The ManagedResource may be nil.
func (a api) secretsOf(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (secrets []*corev1.Secret, err error) {
	if mr == nil {
		return nil, nil
	}
	for _, ref := range mr.Spec.SecretRefs {
		secret := &corev1.Secret{}
		if err := a.Get(ctx, a.key(ref.Name), secret); err == nil {
			secrets = append(secrets, secret)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return secrets, nil
}

func dataOf(secrets []*corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	for _, secret := range secrets {
		for key, value := range secret.Data {
			data[secret.Name+"/"+key] = value
		}
	}
	return data
}
