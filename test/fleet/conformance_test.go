package fleet_test

import (
	"context"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/plant"
	"github.com/trellis-kit/trellis/extensions/seedsync"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/controller"
)

var _ = Describe("The conformance suite", func() {
	const namespace = "conformance"
	surroundings := func() actuatortest.Options {
		return actuatortest.Options{
			AddToScheme: v1alpha1.AddToScheme, Controller: controller.Options{FollowSpec: true},
			Objects: []client.Object{newKubeconfig(namespace, "west", west.Config())},
		}
	}

	It("passes the actuator for Plants", func() {
		actuatortest.Conformance(GinkgoT(), actuatortest.Suite[*v1alpha1.Plant]{
			NewActuator: func(context.Context, client.Client) actuator.Actuator[*v1alpha1.Plant] {
				return plant.NewActuator(clientmap.Options{})
			},
			Object: newPlant(namespace, "west", "west"),
			Change: func(p *v1alpha1.Plant) {
				p.Spec.Endpoints = []v1alpha1.Endpoint{{Name: "ui", URL: "https://example.test"}}
			},
			ReadOnly: true,
			Options:  surroundings(),
		})
	})

	It("has a Plant checked although its namespace's shoot sleeps", func() {
		opts := surroundings()
		opts.Shoot = &gardencorev1beta1.Shoot{}
		opts.Shoot.Spec.Hibernation, opts.Shoot.Status.IsHibernated = &gardencorev1beta1.Hibernation{Enabled: new(true)}, true
		opts.Objects = []client.Object{newKubeconfig(namespace, "dead", silentCluster(afterSpec))}
		h := actuatortest.New(GinkgoT(), plant.NewActuator(clientmap.Options{Timeout: 100 * time.Millisecond}), opts)
		Expect(h.Apply(newPlant(namespace, "dead", "dead")).Advance(time.Second)).To(actuatortest.HaveCondition(v1alpha1.PlantAPIServerAvailable, "False"))
	})

	It("passes the actuator for Seeds, as does a sample of the fault sweep", func() {
		suite := actuatortest.Suite[*v1alpha1.Seed]{
			NewActuator: func(context.Context, client.Client) actuator.Actuator[*v1alpha1.Seed] {
				return seedsync.NewActuator(clientmap.Options{})
			},
			Object: newSeed(namespace, "west", "west"),
			Change: func(s *v1alpha1.Seed) { s.Spec.ExposeStrategy = v1alpha1.ExposeNodePort },
			Observe: func(ctx context.Context, _ client.Client) (actuatortest.World, error) {
				var copies v1alpha1.SeedList
				err := west.Client.List(ctx, &copies, client.InNamespace(namespace))
				world := actuatortest.World{}
				for _, copied := range copies.Items {
					world[copied.Name], world[copied.Name+" UID"] = fmt.Sprint(copied.Spec), string(copied.UID)
				}
				return world, err
			},
			MaxFaults: 12,
			Options:   surroundings(),
		}
		actuatortest.Conformance(GinkgoT(), suite)
		actuatortest.Sweep(GinkgoT(), suite)
	})
})
