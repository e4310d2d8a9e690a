package edit

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

// SecretChecksum reads a Secret and sets the annotation checksum/secret-NAME, so that other data makes new pods.
func SecretChecksum(ctx context.Context, template *corev1.PodTemplateSpec, namespace, name string) error {
	secret := &corev1.Secret{}
	if err := read(ctx, namespace, name, secret); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "checksum/secret-"+name, checksum.Of(secret.Data))
	return nil
}

// ConfigMapChecksum does the same with checksum/configmap-NAME. As in Gardener, binaryData does not count.
func ConfigMapChecksum(ctx context.Context, template *corev1.PodTemplateSpec, namespace, name string) error {
	configMap := &corev1.ConfigMap{}
	if err := read(ctx, namespace, name, configMap); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "checksum/configmap-"+name, checksum.Of(configMap.Data))
	return nil
}

func read(ctx context.Context, namespace, name string, into client.Object) error {
	c, err := scope.Client(ctx)
	if err != nil {
		return err
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into); err != nil {
		return fmt.Errorf("the pods' checksum needs %s/%s: %w", namespace, name, err)
	}
	return nil
}
