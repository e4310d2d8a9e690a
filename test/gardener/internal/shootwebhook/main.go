// Command shootwebhook is an extension that has each ConfigMap in a shoot's kube-system annotated with the shoot's name.
package main

import (
	"context"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

type extension = *extensionsv1alpha1.Extension

func nameShoot(ctx context.Context, req webhook.Request[*corev1.ConfigMap]) error {
	shoot, err := req.Cluster(ctx)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&req.New.ObjectMeta, "example.test/shoot", shoot.ShootName())
	return nil
}

func main() {
	a := app.New("namer")
	server := webhook.ServeWith(a, webhook.Options{Period: 500 * time.Millisecond}, webhook.ForShoot(webhook.Mutate(nameShoot)))
	app.Serve(a, actuator.Funcs[extension]{
		ReconcileFunc: func(ctx context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) error {
			resource, err := server.ShootResource(ctx, obj.Namespace)
			if err != nil {
				return err
			}
			return resource.Apply(ctx, obj.Namespace)
		},
		DeleteFunc: func(ctx context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) error {
			return managedresource.Delete(ctx, obj.Namespace, server.ShootResourceName())
		},
	}, controller.Options{Types: []string{"namer"}})
	a.Main()
}
