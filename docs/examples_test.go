package docs_test

import (
	"context"
	"regexp"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// This file holds the code that only a page shows, so that it is compiled.

type network struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Ready   bool   `json:"-"`
}

type networkActuator struct {
	actuator.Actuator[*extensionsv1alpha1.Infrastructure]
	ensureNetwork func(ctx context.Context, credentials *corev1.Secret, name string) (network, error)
}

var knownErrors = actuator.Classifier{
	gardencorev1beta1.ErrorInfraUnauthenticated: regexp.MustCompile(`InvalidAccessKey|SignatureDoesNotMatch`),
	gardencorev1beta1.ErrorInfraQuotaExceeded:   regexp.MustCompile(`LimitExceeded`),
}

func (a *networkActuator) Reconcile(ctx context.Context, _ logr.Logger, infra *extensionsv1alpha1.Infrastructure, c *cluster.Cluster) error {
	if c.Hibernated() {
		return nil
	}
	secret, err := actuator.Secret(ctx, infra.Spec.SecretRef)
	if err != nil {
		return err
	}
	network, err := a.ensureNetwork(ctx, secret, infra.Namespace)
	if err != nil {
		return knownErrors.Classify(err)
	}
	if !network.Ready {
		return actuator.InProgress(50, "Waiting for the network", 10*time.Second)
	}
	return actuator.SetState(infra, network)
}

func Example_bothLibraries() {
	var addGardenerControllers func(context.Context, manager.Manager) error

	a := app.New("provider-acme")
	app.Serve(a, &networkActuator{}, controller.Options{Types: []string{"acme"}})
	a.Setup(addGardenerControllers)
	a.Main()
}

type widgetActuator struct{}

var _ actuator.InputWatcher[*extensionsv1alpha1.Extension] = widgetActuator{}

func (widgetActuator) Inputs(obj *extensionsv1alpha1.Extension, _ *cluster.Cluster) []actuator.Input {
	return []actuator.Input{
		actuator.OwnedInput(appsv1.SchemeGroupVersion.WithKind("Deployment"), obj).IgnoringStatus(),
		actuator.LabelInput(corev1.SchemeGroupVersion.WithKind("ConfigMap"), "example.com/widget", obj.Name),
	}
}
