// Package fleet is what the extensions plant, seedsync and secretsync share: their clients, and the rules for copies.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

// NewClients returns a map whose clients know the fleet's kinds, and so never need discovery.
func NewClients(opts clientmap.Options) *clientmap.Map {
	opts.Scheme = runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(opts.Scheme), v1alpha1.AddToScheme(opts.Scheme)))
	kinds := meta.NewDefaultRESTMapper([]schema.GroupVersion{corev1.SchemeGroupVersion, v1alpha1.SchemeGroupVersion})
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	kinds.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	kinds.Add(v1alpha1.SchemeGroupVersion.WithKind("Seed"), meta.RESTScopeNamespace)
	opts.RESTMapper, opts.LimitValues = kinds, true
	return clientmap.New(opts)
}

// Connect returns, during a call, the cluster of a Plant or Seed. A missing or bad kubeconfig is terminal, since
// only a change to the Secret, which is an input, can cure it.
func Connect(ctx context.Context, clients *clientmap.Map, obj client.Object, ref v1alpha1.KubeconfigReference) (*clientmap.Remote, error) {
	remote, err := clients.ForKey(ctx, obj, corev1.SecretReference{Name: ref.Name}, ref.Key)
	if slices.Contains(actuator.Codes(err), gardencorev1beta1.ErrorConfigurationProblem) {
		return nil, actuator.Terminal(err)
	}
	return remote, err
}

// Kubeconfig is the input that [Connect] reads.
func Kubeconfig(ref v1alpha1.KubeconfigReference) actuator.Input {
	return actuator.SecretInput(corev1.SecretReference{Name: ref.Name})
}

// WithCodes adds Gardener's code to another cluster's refusal.
func WithCodes(err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return actuator.WithCodes(err, gardencorev1beta1.ErrorInfraUnauthenticated)
	case apierrors.IsForbidden(err):
		return actuator.WithCodes(err, gardencorev1beta1.ErrorInfraUnauthorized)
	}
	return err
}

// Create creates an object, and its namespace if that is missing.
func Create(ctx context.Context, c client.Client, obj client.Object) error {
	err := c.Create(ctx, obj)
	if status, ok := errors.AsType[*apierrors.StatusError](err); !ok || !lacksNamespace(status.Status()) {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: obj.GetNamespace()}}
	if err := c.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating the namespace %s: %w", namespace.Name, err)
	}
	return c.Create(ctx, obj)
}

func lacksNamespace(status metav1.Status) bool {
	return status.Reason == metav1.StatusReasonNotFound && status.Details != nil && status.Details.Kind == "namespaces"
}

// Delete deletes just the version of the object that was read: any other may not be a copy of ours.
func Delete(ctx context.Context, c client.Client, obj client.Object) error {
	return client.IgnoreNotFound(c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}))
}

// SecretMetadata returns an empty list with which to list or watch Secrets without their data.
func SecretMetadata() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	return list
}
