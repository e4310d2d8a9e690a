package health

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/readiness"
)

// ManagedResource checks that the current objects of a ManagedResource are applied and healthy.
// One that the target refuses as invalid gives the code ERR_CONFIGURATION_PROBLEM.
func ManagedResource(name string) Check {
	return of(resourcesv1alpha1.SchemeGroupVersion.WithKind("ManagedResource"), name, readiness.Healthy)
}

// Deployment checks that a Deployment is available, and neither stuck nor unable to create pods.
func Deployment(name string) Check {
	return of(appsv1.SchemeGroupVersion.WithKind("Deployment"), name, readiness.Deployment)
}

// StatefulSet checks that all the pods of a StatefulSet are ready.
func StatefulSet(name string) Check {
	return of(appsv1.SchemeGroupVersion.WithKind("StatefulSet"), name, readiness.StatefulSet)
}

// DaemonSet checks that a DaemonSet has an available pod on each of its nodes, but for those that a rollout replaces.
func DaemonSet(name string) Check {
	return of(appsv1.SchemeGroupVersion.WithKind("DaemonSet"), name, readiness.DaemonSet)
}

func of[T client.Object](kind schema.GroupVersionKind, name string, lacks func(T) string) Check {
	return func(ctx context.Context, s Subject) (actuator.Health, error) {
		obj, lacking := objects.New[T](), "it does not exist"
		if err := objects.GetLive(ctx, s.Reader, kind, client.ObjectKey{Namespace: s.Namespace, Name: name}, obj); err == nil {
			lacking = lacks(obj)
		} else if !apierrors.IsNotFound(err) {
			return actuator.Health{}, fmt.Errorf("reading the %s %s: %w", kind.Kind, name, err)
		}
		if lacking == "" {
			return actuator.Health{Status: gardencorev1beta1.ConditionTrue}, nil
		}
		return actuator.Health{Status: gardencorev1beta1.ConditionFalse, Message: fmt.Sprintf("%s %s: %s", kind.Kind, name, lacking), Codes: readiness.Codes(lacking)}, nil
	}
}
