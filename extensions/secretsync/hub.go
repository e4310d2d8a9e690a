package secretsync

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/controller"
)

// hub is the cluster with the sources. What it returns is shared with the cache, and must not be changed.
type hub struct {
	opts   controller.Options
	cache  client.Reader
	events events.EventRecorder
}

func (h *hub) name() string { return h.opts.SeedName }

func (h *hub) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: h.opts.Namespace, Name: name}
}

// secret returns nil if there is none of that name.
func (h *hub) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := h.cache.Get(ctx, h.key(name), secret, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return secret, err
}

func (h *hub) secrets(ctx context.Context) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := h.cache.List(ctx, &list, client.InNamespace(h.opts.Namespace), client.UnsafeDisableDeepCopy)
	return list.Items, err
}
