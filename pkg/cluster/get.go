package cluster

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Get reads the Cluster of a shoot's namespace. Actuators and webhooks are handed theirs, and need not call it.
// If there is none, the error is one that apierrors.IsNotFound knows.
func Get(ctx context.Context, reader client.Reader, namespace string) (*Cluster, error) {
	resource := &extensionsv1alpha1.Cluster{}
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, resource); err != nil {
		return nil, fmt.Errorf("reading the Cluster of namespace %q: %w", namespace, err)
	}
	return New(resource), nil
}
