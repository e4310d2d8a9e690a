package managedresource

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/toolkit/kube"
)

// Keep has the objects left standing when their ManagedResources are deleted. Migrate calls it for those of the
// shoot, and then [Delete]. A ManagedResource that does not exist is skipped.
func Keep(ctx context.Context, namespace string, names ...string) error {
	return each(ctx, namespace, names, func(api api, name string) error {
		mr, err := api.get(ctx, name)
		if mr == nil || ptr.Deref(mr.Spec.KeepObjects, false) {
			return err
		}
		return client.IgnoreNotFound(api.Patch(ctx, api.named(name), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"keepObjects":true}}`))))
	})
}

// Delete deletes ManagedResources and their Secrets, and is in progress until they are gone. Their objects go with
// them, unless [Keep] came first. To go on without waiting, as a force deletion must, use [Discard].
func Delete(ctx context.Context, namespace string, names ...string) error {
	if err := Discard(ctx, namespace, names...); err != nil {
		return err
	}
	return await(ctx, namespace, names, gone)
}

// Discard is [Delete] without the wait.
func Discard(ctx context.Context, namespace string, names ...string) error {
	return each(ctx, namespace, names, func(api api, name string) error { return api.discard(ctx, name) })
}

func (a api) discard(ctx context.Context, name string) error {
	mr, err := a.get(ctx, name)
	if err != nil || mr != nil && mr.DeletionTimestamp != nil {
		return err
	}
	secrets, err := a.secretsOf(ctx, mr)
	if err != nil {
		return err
	}
	// Before Secrets were immutable, Gardener's library used this name.
	doomed := []client.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: secretPrefix + name}}}
	for _, secret := range secrets {
		doomed = append(doomed, secret)
	}
	if mr != nil {
		doomed = append(doomed, a.named(name))
	}
	if err := kube.Delete(ctx, doomed...); err != nil {
		return err
	}
	if mr != nil && !ptr.Deref(mr.Spec.KeepObjects, false) {
		noteChanges(ctx, targetOf(mr), dataOf(secrets), nil)
	}
	return nil
}

func each(ctx context.Context, namespace string, names []string, do func(api, string) error) error {
	api, err := apiFor(ctx, namespace)
	for _, name := range names {
		if err == nil {
			err = about(name, do(api, name))
		}
	}
	return err
}
