package health_test

import (
	"context"
	"fmt"
	"log"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/health"
)

func ExampleWith() {
	act := health.With(actuator.Funcs[*extensionsv1alpha1.Extension]{}, health.Checks{
		gardencorev1beta1.ShootControlPlaneHealthy: {health.Deployment("proxy")},
	})

	// The controller makes this call periodically. Here the seed is empty.
	ctx := actuator.WithScope(context.Background(), actuator.Scope{Client: fake.NewClientBuilder().Build()})
	obj := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: "shoot--dev--a"}}
	findings, err := act.CheckHealth(ctx, logr.Discard(), obj, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s is %s. %s\n", findings[0].Type, findings[0].Status, findings[0].Message)
	// Output: ControlPlaneHealthy is False. Deployment proxy: it does not exist
}
