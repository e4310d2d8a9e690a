package actuatortest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/resourcemanager"
	"github.com/trellis-kit/trellis/internal/standin"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// ShootClient returns a client for the shoot that [Options.ResourceManager] keeps in memory. The shoot stays when
// the object moves to another seed.
func (h *Harness[T]) ShootClient() client.Client {
	h.t.Helper()
	if h.shoot == nil {
		h.must(errors.New("there is no shoot; set Options.ResourceManager"))
	}
	return h.shoot.WithWatch
}

func newShoot(scheme *runtime.Scheme) *seed { return &seed{WithWatch: inMemory(scheme)()} }

const shootName = "the shoot in memory"

// withShoot hands the shoot to package shoot. Its writes are disturbed like those to the seed.
func (h *Harness[T]) withShoot(ctx context.Context, admit func(context.Context) error, pass func(context.Context, write) error) context.Context {
	if h.shoot == nil {
		return ctx
	}
	return standin.WithShoot(ctx, writes.Recording(gated(h.shoot, admit, pass), shootName))
}

// manageResources gives the resource managers of the shoot and of the seed their turn.
func (h *Harness[T]) manageResources() error {
	if h.shoot == nil || h.key.Namespace == "" {
		return nil
	}
	err := resourcemanager.Manager{Source: h.seed, Target: h.seed.registering(), Class: constants.SeedResourceManagerClass}.Sync(h.ctx, h.key.Namespace)
	if err == nil && !h.asleep() {
		err = resourcemanager.Manager{Source: h.seed, Target: h.shoot.registering()}.Sync(h.ctx, h.key.Namespace)
	}
	if err != nil {
		return fmt.Errorf("the resource manager failed: %w", err)
	}
	return nil
}

// asleep reports whether the shoot's resource manager is scaled down. Gardener wakes it to delete the shoot.
func (h *Harness[T]) asleep() bool {
	resource := &extensionsv1alpha1.Cluster{}
	if h.seed.Get(h.ctx, client.ObjectKey{Name: h.key.Namespace}, resource) != nil {
		return false
	}
	c := cluster.New(resource)
	return c.Hibernated() && !c.Deleting()
}

// registering returns a client that notes what it creates.
func (s *seed) registering() client.Client {
	return gated(s, context.Context.Err, func(_ context.Context, w write) error { return w.send() })
}

// observeShoot adds the shoot's objects to a world.
func (h *Harness[T]) observeShoot(world World) error {
	if h.shoot == nil {
		return nil
	}
	for _, r := range h.shoot.registered() {
		if strings.HasSuffix(r.kind.Kind, "WebhookConfiguration") { // It names a seed and its CA, so a move may replace it.
			continue
		}
		obj := r.blank()
		if err := h.shoot.Get(h.ctx, r.key, obj); client.IgnoreNotFound(err) != nil {
			return err
		} else if err != nil {
			continue
		}
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
			unstructured.RemoveNestedField(obj.Object, "metadata", field)
		}
		content, _ := json.Marshal(obj.Object) // It was JSON a moment ago.
		world[fmt.Sprintf("the shoot's %s %s", r.kind.Kind, r.key)] = string(content)
	}
	return nil
}

// expectNoManagedResource is for an object that is gone or migrated.
func (l *life[T]) expectNoManagedResource(when string) {
	if l.shoot == nil {
		return
	}
	var list resourcesv1alpha1.ManagedResourceList
	l.must(l.seed.List(l.ctx, &list, client.InNamespace(l.key.Namespace)))
	var findings []string
	for _, mr := range list.Items {
		if mr.DeletionTimestamp == nil {
			findings = append(findings, fmt.Sprintf("the ManagedResource %s is still there; delete it, or Gardener may wait for it for ever", mr.Name))
		}
	}
	l.expectNo(when, findings)
}
