package controller

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// place is what an object's namespace means for it. That of a cluster-scoped object is zero.
type place struct {
	shoot   bool
	moved   bool
	cluster *cluster.Cluster
}

func placeOf(namespace *corev1.Namespace) place {
	_, moved := namespace.Annotations[operation.AnnotationMovedTo]
	return place{shoot: namespace.Labels[constants.GardenRole] == constants.GardenRoleShoot, moved: moved}
}

func (r *Reconciler[T]) locate(ctx context.Context, name string) (place, error) {
	if name == "" {
		return place{}, nil
	}
	namespace, key := &corev1.Namespace{}, client.ObjectKey{Name: name}
	err := r.env.Cache.Get(ctx, key, namespace, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) { // The object's event has overtaken that of its namespace.
		err = client.IgnoreNotFound(r.env.Live.Get(ctx, key, namespace))
	}
	found := placeOf(namespace)
	if err == nil && found.shoot {
		found.cluster, err = r.clusters.get(ctx, r.env.Cache, name)
	}
	if err != nil {
		return place{}, fmt.Errorf("reading namespace %s and its Cluster: %w", name, err)
	}
	return found, nil
}
