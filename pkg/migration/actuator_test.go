package migration_test

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/cloud"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

const servedType = "cloud"

type machineState struct {
	Serial int64 `json:"serial"`
}

func nameOf(obj client.Object) string { return client.ObjectKeyFromObject(obj).String() }

// cloudActuator hands each call to the world, with the name of its seed.
func cloudActuator[T actuator.Object]() actuator.Funcs[T] {
	method := func(name string) actuator.Func[T] {
		return func(ctx context.Context, _ logr.Logger, obj T, _ *cluster.Cluster) error {
			return callCloud(ctx, name, obj)
		}
	}
	return actuator.Funcs[T]{
		ReconcileFunc: method("Reconcile"), RestoreFunc: method("Restore"), MigrateFunc: method("Migrate"), DeleteFunc: method("Delete"),
		OrphanFunc: func(_ context.Context, _ logr.Logger, obj T, _ *cluster.Cluster) error { return takeMarksOff(obj) },
		InputsFunc: func(obj T, _ *cluster.Cluster) []actuator.Input {
			if widget, ok := any(obj).(*Widget); ok && widget.Spec.SecretRef.Name != "" {
				return []actuator.Input{actuator.SecretInput(widget.Spec.SecretRef)}
			}
			return nil
		},
	}
}

func callCloud(ctx context.Context, method string, obj actuator.Object) error {
	state, err := actuator.State[machineState](obj)
	if err != nil {
		return err
	}
	switch reply := world.Do(ctx, cloud.Call{Method: method, Name: nameOf(obj), Seed: actuator.SeedName(ctx), Serial: state.Serial}); {
	case reply.Error != "":
		return actuator.WithCodes(errors.New(reply.Error), gardencorev1beta1.ErrorInfraQuotaExceeded)
	case reply.Serial != 0:
		return actuator.SetState(obj, machineState{Serial: reply.Serial})
	}
	return nil
}

// fail makes one method fail in one seed with the text, or work again without one.
func (t *team) fail(s *seed, method, text string) {
	world.Behave(t.namespace, func(_ context.Context, call cloud.Call, carryOut func() cloud.Reply) cloud.Reply {
		if text != "" && call.Seed == s.name && call.Method == method {
			return cloud.Reply{Error: text}
		}
		return carryOut()
	})
}

// orphan stands for the death of the seed that made the team's machines.
func (t *team) orphan() {
	for _, obj := range t.objects {
		world.Orphan(nameOf(obj))
	}
}
