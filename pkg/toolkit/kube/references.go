package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

var (
	secretKind           = corev1.SchemeGroupVersion.WithKind("Secret")
	internalSecretKind   = gardencorev1beta1.SchemeGroupVersion.WithKind("InternalSecret")
	workloadIdentityKind = securityv1alpha1.SchemeGroupVersion.WithKind("WorkloadIdentity")
)

// Referenced reads the copy that gardenlet keeps in a shoot's namespace of the entry called name in resources, which is
// the Shoot's spec.resources. A WorkloadIdentity arrives as a Secret. Secrets are read by [actuator.Secret], and so masked.
// A name that is not listed, or stands for another kind than into, is a configuration problem.
func Referenced(ctx context.Context, namespace string, resources []gardencorev1beta1.NamedResourceReference, name string, into client.Object) error {
	c, err := scope.Client(ctx)
	if err != nil {
		return err
	}
	wanted, err := c.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	copyName, err := nameOfCopy(resources, name, wanted.Kind)
	if err != nil {
		return actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	if secret, ok := into.(*corev1.Secret); ok {
		err = readSecret(ctx, client.ObjectKey{Namespace: namespace, Name: copyName}, secret)
	} else {
		err = c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: copyName}, into)
	}
	if status := notFound(err); status != nil {
		return fmt.Errorf("resource %q of the Shoot has not been copied to namespace %s: %w; reconcile the Shoot", name, namespace, status)
	}
	return err
}

func nameOfCopy(resources []gardencorev1beta1.NamedResourceReference, name, wantedKind string) (string, error) {
	i := slices.IndexFunc(resources, func(r gardencorev1beta1.NamedResourceReference) bool { return r.Name == name })
	if i < 0 {
		return "", fmt.Errorf("spec.resources of the Shoot has no entry named %q; add one, or correct the reference to it", name)
	}
	ref := resources[i].ResourceRef
	prefix, kind := constants.ReferencedResourcesPrefix, ref.Kind
	if ref.Kind == workloadIdentityKind.Kind && ref.APIVersion == workloadIdentityKind.GroupVersion().String() {
		prefix, kind = constants.ReferencedWorkloadIdentityPrefix, secretKind.Kind
	}
	if kind != wantedKind {
		return "", fmt.Errorf("spec.resources[%d] of the Shoot, named %q, has the kind %q; let it refer to a %s", i, name, ref.Kind, wantedKind)
	}
	return prefix + ref.Name, nil
}

// Credentials reads what a credentialsRef in the garden refers to: a *corev1.Secret, an InternalSecret or a
// WorkloadIdentity. The client's scheme must know the kind.
func Credentials(ctx context.Context, ref corev1.ObjectReference) (client.Object, error) {
	c, err := scope.Client(ctx)
	if err != nil {
		return nil, err
	}
	var credentials client.Object
	key := client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
	switch ref.GroupVersionKind() {
	case secretKind:
		secret := &corev1.Secret{}
		credentials, err = secret, readSecret(ctx, key, secret)
	case internalSecretKind:
		credentials = &gardencorev1beta1.InternalSecret{}
		err = c.Get(ctx, key, credentials)
	case workloadIdentityKind:
		credentials = &securityv1alpha1.WorkloadIdentity{}
		err = c.Get(ctx, key, credentials)
	default:
		err = fmt.Errorf("credentialsRef has the kind %q of %q; refer to a Secret of v1, a WorkloadIdentity of %s or an InternalSecret of %s",
			ref.Kind, ref.APIVersion, workloadIdentityKind.GroupVersion(), internalSecretKind.GroupVersion())
		return nil, actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	if status := notFound(err); status != nil {
		err = fmt.Errorf("credentialsRef: %w in namespace %q; create it, or correct credentialsRef.name", status, ref.Namespace)
		return nil, actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	if err != nil {
		return nil, err
	}
	return credentials, nil
}

func readSecret(ctx context.Context, key client.ObjectKey, into *corev1.Secret) error {
	secret, err := actuator.Secret(ctx, corev1.SecretReference{Namespace: key.Namespace, Name: key.Name})
	if err == nil {
		*into = *secret
	}
	return err
}

// notFound returns the API server's own NotFound, without the advice on secretRef that actuator.Secret puts round it.
func notFound(err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(status) {
		return status
	}
	return nil
}
