package controlplane

import (
	"context"
	"fmt"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

// PartHook is a [Hook] for a part of an OperatingSystemConfig.
type PartHook[T any] func(ctx context.Context, part Part[T]) error

// Part is a part of an OperatingSystemConfig, decoded.
type Part[T any] struct {
	// New is changed in place. It is never nil.
	New *T
	// Old is nil if the stored object has no such part that can be read, as in a create.
	Old *T
	// Request is for the whole object, which a hook may read.
	Request webhook.Request[*extensionsv1alpha1.OperatingSystemConfig]
}

// Cluster returns the shoot's Cluster, from the cache. It is nil outside a shoot's namespace.
func (p Part[T]) Cluster(ctx context.Context) (*cluster.Cluster, error) {
	return p.Request.Cluster(ctx)
}

// KubeletVersion returns the Kubernetes version of the worker pool that the object is for, which defaults to the Shoot's.
func (p Part[T]) KubeletVersion(ctx context.Context) (*semver.Version, error) {
	shoot, err := shootOf(ctx, p.Request)
	if err != nil {
		return nil, err
	}
	field, text := "spec.kubernetes.version", shoot.Spec.Kubernetes.Version
	for i, pool := range shoot.Spec.Provider.Workers {
		if pool.Name == p.Request.New.Labels[constants.LabelWorkerPool] && pool.Kubernetes != nil && pool.Kubernetes.Version != nil {
			field, text = fmt.Sprintf("spec.provider.workers[%d].kubernetes.version", i), *pool.Kubernetes.Version
		}
	}
	version, err := semver.NewVersion(text)
	if err != nil {
		return nil, fmt.Errorf("the Shoot's %s is %q: %w; give a version such as 1.34.2", field, text, err)
	}
	return version, nil
}

func shootOf[T client.Object](ctx context.Context, req webhook.Request[T]) (*gardencorev1beta1.Shoot, error) {
	c, err := req.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	shoot, err := c.Shoot()
	if err == nil && shoot == nil {
		err = fmt.Errorf("the namespace %s has no Cluster with a Shoot; create one, or narrow the webhook's NamespaceSelector", req.Admission.Namespace)
	}
	return shoot, err
}
