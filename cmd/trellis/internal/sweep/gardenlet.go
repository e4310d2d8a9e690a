package sweep

import (
	"context"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
)

// The methods in this file play gardenlet's part, and judge where each operation has left things.

// live takes the object from its creation to its deletion.
func (l *life) live(ctx context.Context) (err error) {
	if l.empty, err = l.observe(ctx); err != nil {
		return err
	}
	if err := l.open(ctx); err != nil {
		return err
	}
	steps := map[Operation]func(context.Context) error{create: l.create, reconcile: l.reconcile, remove: l.delete, migrate: l.migrate, restore: l.restore}
	for _, op := range l.story.operation.course() {
		if err := steps[op](ctx); err != nil {
			return err
		}
	}
	return nil
}

// open creates the other manifests and starts the extension before the object exists. What the extension writes at its
// start is thus counted as part of no operation.
func (l *life) open(ctx context.Context) error {
	return l.do(ctx, "", "", func() error { return l.seed.populate(ctx) })
}

func (l *life) do(ctx context.Context, op Operation, line string, change func() error) error {
	if err := l.act(ctx, op, line, change); err != nil {
		return err
	}
	return l.settle(ctx)
}

func (l *life) create(ctx context.Context) error {
	err := l.do(ctx, create, "create "+l.seed.sample.String(), func() error { return l.put(ctx, constants.GardenerOperationReconcile) })
	if err != nil {
		return err
	}
	return l.judgeApplied(ctx, create)
}

func (l *life) reconcile(ctx context.Context) error {
	err := l.do(ctx, reconcile, "request reconcile", func() error {
		if l.Change != nil {
			if err := l.seed.Patch(ctx, l.seed.blank(), merge(map[string]any{"spec": l.Change})); err != nil {
				return fmt.Errorf("--change cannot be applied to the spec: %w", err)
			}
		}
		return l.request(ctx, constants.GardenerOperationReconcile, nil)
	})
	if err != nil {
		return err
	}
	return l.judgeApplied(ctx, reconcile)
}

func (l *life) migrate(ctx context.Context) error {
	l.report.moved = true
	return l.do(ctx, migrate, "request migrate", func() error { return l.request(ctx, constants.GardenerOperationMigrate, nil) })
}

// restore finishes a move. It deletes the migrated object, empties the cluster so that it stands for a new seed, and
// restores the object there. After each step, all that the object had made outside must still be there.
func (l *life) restore(ctx context.Context) error {
	saved := l.stored()
	status, _, _ := unstructured.NestedMap(saved.Object, "status")
	for _, step := range []func() error{
		func() error { return l.expectKept(ctx, "The Migrate has destroyed or changed things.") },
		func() error { return l.deleteObject(ctx, true) },
		func() error {
			return l.expectKept(ctx, "Deleting the migrated object has destroyed or changed things.")
		},
		func() error { return l.stop(ctx, staysBehind(status)) },
		func() error { return l.open(ctx) },
		func() error {
			return l.do(ctx, "", "create it in a new seed, to wait for its state", func() error { return l.put(ctx, constants.GardenerOperationWaitForState) })
		},
		func() error {
			return l.do(ctx, restore, "bring state and resources, and request restore", func() error {
				return l.request(ctx, constants.GardenerOperationRestore, map[string]any{"state": status["state"], "resources": status["resources"]})
			})
		},
		func() error { return l.expectKept(ctx, "The Restore has destroyed or changed things.") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return l.expect(ctx, func(now world) error {
		if more := now.without(l.made); len(more) > 0 {
			return broken(noLeak, "The Restore has made things that the object did not have.", "Find what exists by status.state, or by a name that does not depend on the seed.", more...)
		}
		return auditSuccess(l.stored())
	})
}

func (l *life) delete(ctx context.Context) error {
	if err := l.deleteObject(ctx, l.story.operation == remove); err != nil {
		return err
	}
	err := l.expect(ctx, func(now world) error {
		if lost := l.empty.without(now); len(lost) > 0 { // No finding, since the next story could destroy more.
			return fmt.Errorf("things that were there before the story %s are changed or gone, so the sweep stops here; "+
				"if another program did that, leave them out of --observe:\n%s", l.story, indent(lost[:min(len(lost), maxThings)]))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.expectNothingNew(ctx, "The object is gone, and things are left.", "Remove the finalizer only when all that any attempt may have made is gone.")
}

// deleteObject deletes the object and waits for the extension. With last set, the bystander's finalizer is removed
// first, so that the object goes with the extension's. Otherwise it stays, and the extension must leave it alone.
func (l *life) deleteObject(ctx context.Context, last bool) error {
	obj := l.stored()
	if obj == nil {
		return nil
	}
	err := l.do(ctx, remove, "delete", func() error {
		if last {
			if err := l.stepAside(ctx); err != nil {
				return err
			}
		}
		return client.IgnoreNotFound(l.seed.Delete(ctx, l.seed.blank()))
	})
	if err != nil {
		return err
	}
	return l.act(ctx, "", "", func() error {
		if err := l.stepAside(ctx); err != nil {
			return err
		}
		return l.seed.purge(ctx, func(dependent *unstructured.Unstructured) bool { // A sandbox collects no garbage.
			return slices.ContainsFunc(dependent.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == obj.GetUID() })
		})
	})
}

// stepAside removes the bystander's finalizer.
func (l *life) stepAside(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		obj, err := l.seed.subject(ctx)
		if obj == nil || !controllerutil.RemoveFinalizer(obj, bystander) {
			return err
		}
		return l.seed.Update(ctx, &obj.Unstructured)
	})
}

// put creates the object with the bystander's marks.
func (l *life) put(ctx context.Context, request string) error {
	obj, mark := l.seed.sample.DeepCopy(), labels.Set{bystander: "here"}
	obj.SetLabels(labels.Merge(obj.GetLabels(), mark))
	obj.SetAnnotations(labels.Merge(labels.Merge(obj.GetAnnotations(), mark), asking(request)))
	obj.SetFinalizers([]string{bystander})
	return l.seed.add(ctx, obj)
}

// request writes the given fields and the bystander's condition to the status, and then sets the request's annotations.
func (l *life) request(ctx context.Context, request string, status map[string]any) error {
	condition, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&gardencorev1beta1.Condition{
		Type: bystanderCondition, Status: gardencorev1beta1.ConditionTrue, Reason: "Watching", Message: "Another controller has written this.",
		LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now(),
	})
	if err != nil {
		return err
	}
	conditions, _, _ := unstructured.NestedSlice(l.object.Object, "status", "conditions")
	fields := map[string]any{"conditions": append(conditions, condition)}
	for name, value := range status {
		if value != nil {
			fields[name] = value
		}
	}
	if err := l.seed.Status().Patch(ctx, l.seed.blank(), merge(map[string]any{"status": fields})); err != nil {
		return err
	}
	return l.seed.Patch(ctx, l.seed.blank(), merge(map[string]any{"metadata": map[string]any{"annotations": asking(request)}}))
}

// staysBehind selects what a move leaves in the old seed. That is everything but the resources that the status names,
// and the persisted Secrets.
func staysBehind(status map[string]any) func(*unstructured.Unstructured) bool {
	var saved extensionsv1alpha1.DefaultStatus
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"resources": status["resources"]}, &saved) // Another shape names none.
	return func(obj *unstructured.Unstructured) bool { return !contract.MovesAlong(obj, saved.Resources) }
}

func (l *life) stored() *inventory.Object {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.object
}

// judgeApplied checks the status at the end of a create or reconcile, and notes what then exists outside.
func (l *life) judgeApplied(ctx context.Context, op Operation) (err error) {
	if err := auditSuccess(l.stored()); err != nil {
		return err
	}
	l.made, err = l.observe(ctx)
	if op == l.story.operation {
		l.ending = l.made.without(l.empty)
	}
	return err
}

func (l *life) expectKept(ctx context.Context, cause string) error {
	return l.expect(ctx, func(now world) error {
		if lost := l.made.without(now); len(lost) > 0 {
			return broken(nothingMovedIsDestroyed, cause, "From the request to migrate on, leave all things as they are.", lost...)
		}
		return nil
	})
}
