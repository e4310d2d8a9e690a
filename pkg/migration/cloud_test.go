package migration_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

const servedType = "cloud"

// cloud is what both seeds' extensions act on. It notes each call that a move should have made impossible.
type cloud struct {
	mu       sync.Mutex
	machines map[client.ObjectKey]*machine
	// faults are by namespace, and failures by namespace, seed and method.
	faults   map[string][]string
	failures map[[3]string]string
}

type machine struct {
	// manager is empty between a Migrate and a Restore.
	manager string
	// serial rises with each Migrate and Restore, so only the very last state has it.
	serial int64
}

type machineState struct {
	Serial int64 `json:"serial"`
}

// firstSerial does not survive a trip through a float.
const firstSerial = 1<<53 + 1

func newCloud() *cloud {
	return &cloud{machines: map[client.ObjectKey]*machine{}, faults: map[string][]string{}, failures: map[[3]string]string{}}
}

func actuatorFor[T actuator.Object](c *cloud) actuator.Funcs[T] {
	method := func(name string) actuator.Func[T] {
		return func(ctx context.Context, _ logr.Logger, obj T, _ *cluster.Cluster) error {
			return c.call(actuator.SeedName(ctx), name, obj)
		}
	}
	return actuator.Funcs[T]{
		ReconcileFunc: method("Reconcile"), RestoreFunc: method("Restore"), MigrateFunc: method("Migrate"), DeleteFunc: method("Delete"),
		InputsFunc: func(obj T, _ *cluster.Cluster) []actuator.Input {
			if widget, ok := any(obj).(*Widget); ok && widget.Spec.SecretRef.Name != "" {
				return []actuator.Input{actuator.SecretInput(widget.Spec.SecretRef)}
			}
			return nil
		},
	}
}

func (c *cloud) call(seed, method string, obj actuator.Object) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := client.ObjectKeyFromObject(obj)
	if text := c.failures[[3]string{key.Namespace, seed, method}]; text != "" {
		return actuator.WithCodes(errors.New(text), gardencorev1beta1.ErrorInfraQuotaExceeded)
	}
	state, err := actuator.State[machineState](obj)
	m := c.machines[key]
	fault := func(what string) error {
		c.faults[key.Namespace] = append(c.faults[key.Namespace], fmt.Sprintf("%s of %s in %s: %s", method, key.Name, seed, what))
		return nil
	}
	switch {
	case err != nil:
		return err
	case method == "Delete":
		return fault("destroyed")
	case method == "Migrate" && (m == nil || m.manager != seed):
		return nil
	case m == nil:
		m = &machine{manager: seed, serial: firstSerial}
		c.machines[key] = m
	case m.manager != seed && (m.manager != "" || method != "Restore"):
		return fault("managed by " + m.manager)
	case state.Serial != m.serial:
		return fault(fmt.Sprintf("state %d, where %d is the last", state.Serial, m.serial))
	case method == "Migrate":
		m.manager, m.serial = "", m.serial+2
	case method == "Restore":
		m.manager, m.serial = seed, m.serial+2
	}
	return actuator.SetState(obj, machineState{Serial: m.serial})
}

// fail makes a method fail with the text, or work again without one.
func (c *cloud) fail(namespace string, s *seed, method, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures[[3]string{namespace, s.name, method}] = text
}

// orphan stands for the death of the seed that manages the namespace's machines.
func (c *cloud) orphan(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, m := range c.machines {
		if key.Namespace == namespace {
			m.manager = ""
		}
	}
}

// bequeath stands for machines that a seed made, and then died.
func (c *cloud) bequeath(all ...actuator.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, obj := range all {
		c.machines[client.ObjectKeyFromObject(obj)] = &machine{serial: firstSerial}
	}
}

func (c *cloud) managerOf(obj client.Object) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.machines[client.ObjectKeyFromObject(obj)]; m != nil {
		return m.manager
	}
	return ""
}

func (c *cloud) faultsIn(namespace string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.faults[namespace])
}
