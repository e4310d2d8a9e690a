package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/cloud"
)

// cloudActuator is written as Gardener's providers are, and knows nothing of Trellis.
type cloudActuator[T extensionsv1alpha1.Object] struct {
	client client.Client
	url    string
}

func (a cloudActuator[T]) Reconcile(ctx context.Context, _ logr.Logger, obj T, cluster *extensionscontroller.Cluster) error {
	return a.call(ctx, "Reconcile", obj, cluster)
}

func (a cloudActuator[T]) Restore(ctx context.Context, _ logr.Logger, obj T, cluster *extensionscontroller.Cluster) error {
	return a.call(ctx, "Restore", obj, cluster)
}

func (a cloudActuator[T]) Migrate(ctx context.Context, _ logr.Logger, obj T, cluster *extensionscontroller.Cluster) error {
	return a.call(ctx, "Migrate", obj, cluster)
}

func (a cloudActuator[T]) Delete(ctx context.Context, _ logr.Logger, obj T, cluster *extensionscontroller.Cluster) error {
	return a.call(ctx, "Delete", obj, cluster)
}

func (a cloudActuator[T]) ForceDelete(ctx context.Context, _ logr.Logger, obj T, cluster *extensionscontroller.Cluster) error {
	return a.call(ctx, "ForceDelete", obj, cluster)
}

func (a cloudActuator[T]) call(ctx context.Context, method string, obj T, cluster *extensionscontroller.Cluster) error {
	call, err := describe(method, obj, cluster)
	if err != nil {
		return err
	}
	reply, err := cloud.Send(ctx, a.url, call)
	if err != nil {
		return err
	}
	if err := failureOf(reply); err != nil || reply.ID == "" || reply.ID == call.ID {
		return err
	}
	return a.saveID(ctx, obj, reply.ID)
}

// describe reads the address from spec.providerConfig or a DNSRecord's values, and the ID from status.state.
func describe(method string, obj extensionsv1alpha1.Object, cluster *extensionscontroller.Cluster) (cloud.Call, error) {
	call := cloud.Call{Method: method, Name: obj.GetName(), At: time.Now()}
	if cluster != nil {
		call.Cluster = []string{cluster.Shoot.Name, cluster.Seed.Name, cluster.CloudProfile.Name}
	}
	if record, ok := obj.(*extensionsv1alpha1.DNSRecord); ok {
		call.Address = record.Spec.Values[0]
	}
	for _, part := range []*runtime.RawExtension{obj.GetExtensionSpec().GetProviderConfig(), obj.GetExtensionStatus().GetState()} {
		if part != nil {
			if err := json.Unmarshal(part.Raw, &call); err != nil {
				return call, err
			}
		}
	}
	return call, nil
}

func failureOf(reply cloud.Reply) error {
	if reply.Panic {
		panic(reply.Error)
	}
	if reply.Error == "" {
		return nil
	}
	err := v1beta1helper.NewErrorWithCodes(errors.New(reply.Error), reply.Codes...)
	if reply.RequeueAfter > 0 {
		return &reconcilerutils.RequeueAfterError{Cause: err, RequeueAfter: reply.RequeueAfter}
	}
	return err
}

func (a cloudActuator[T]) saveID(ctx context.Context, obj extensionsv1alpha1.Object, id string) error {
	if _, isWorker := obj.(*extensionsv1alpha1.Worker); isWorker {
		return nil // Its state is gardenlet's.
	}
	patch := client.MergeFrom(obj.DeepCopyObject().(client.Object))
	obj.GetExtensionStatus().SetState(&runtime.RawExtension{Raw: fmt.Appendf(nil, `{"id":%q}`, id)})
	return a.client.Status().Patch(ctx, obj, patch)
}

// extensionActuator is a cloudActuator in the shape that Gardener gives the kind Extension.
type extensionActuator struct {
	cloudActuator[*extensionsv1alpha1.Extension]
}

func (a extensionActuator) Reconcile(ctx context.Context, _ logr.Logger, obj *extensionsv1alpha1.Extension) error {
	return a.call(ctx, "Reconcile", obj, nil)
}

func (a extensionActuator) Restore(ctx context.Context, _ logr.Logger, obj *extensionsv1alpha1.Extension) error {
	return a.call(ctx, "Restore", obj, nil)
}

func (a extensionActuator) Migrate(ctx context.Context, _ logr.Logger, obj *extensionsv1alpha1.Extension) error {
	return a.call(ctx, "Migrate", obj, nil)
}

func (a extensionActuator) Delete(ctx context.Context, _ logr.Logger, obj *extensionsv1alpha1.Extension) error {
	return a.call(ctx, "Delete", obj, nil)
}

func (a extensionActuator) ForceDelete(ctx context.Context, _ logr.Logger, obj *extensionsv1alpha1.Extension) error {
	return a.call(ctx, "ForceDelete", obj, nil)
}
