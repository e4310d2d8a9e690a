package webhook_test

import (
	"context"
	"fmt"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/toolkit/addon"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

func labelWithShoot(ctx context.Context, req webhook.Request[*appsv1.Deployment]) error {
	cluster, err := req.Cluster(ctx)
	if err != nil {
		return err
	}
	metav1.SetMetaDataLabel(&req.New.ObjectMeta, "example.com/shoot", cluster.ShootName())
	return nil
}

func ExampleMutate() {
	hook := webhook.ForControlPlane("example", webhook.Mutate(labelWithShoot))

	t := new(testing.T) // A test passes its own.
	mutated, err := webhooktest.Call(t, hook, webhooktest.Request[*appsv1.Deployment]{
		New:   &appsv1.Deployment{},
		Shoot: &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Name: "web"}},
	})
	fmt.Println(mutated.Labels, err)
	// Output: map[example.com/shoot:web] <nil>
}

func ExampleServe() {
	a := app.New("provider-example")
	webhook.Serve(a, webhook.ForControlPlane("example", webhook.Mutate(labelWithShoot)))
	a.Main()
}

func ExampleServeWith() {
	a := app.New("admission-example")
	webhook.ServeWith(a, webhook.Options{Admission: true}, webhook.Webhook{
		Name:           "validator",
		ObjectSelector: webhook.GardenObjects("provider", "example"),
		Handlers: []webhook.Handler{webhook.Validate(func(_ context.Context, req webhook.Request[*gardencorev1beta1.Shoot]) error {
			if req.New.Spec.Region == "moon" {
				return field.Invalid(field.NewPath("spec", "region"), req.New.Spec.Region, "choose one on Earth")
			}
			return nil
		})},
	})
	a.Main()
}

func ExampleServer_ShootResource() {
	type extension = *extensionsv1alpha1.Extension
	a := app.New("example")
	server := webhook.Serve(a, webhook.ForShoot(webhook.Mutate(labelWithShoot)))
	webhooks := addon.Resource[extension]{
		Name: server.ShootResourceName(),
		Fill: func(ctx context.Context, req addon.Request[extension], r *managedresource.Resource) (err error) {
			*r, err = server.ShootResource(ctx, req.Object.Namespace)
			return err
		},
	}
	_ = addon.Addon[extension]{Name: "example", Resources: []addon.Resource[extension]{webhooks}}
	fmt.Println(webhooks.Name)
	// Output: extension-example-shoot-webhooks
}
