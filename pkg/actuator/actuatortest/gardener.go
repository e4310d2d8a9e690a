package actuatortest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// The methods in this file play Gardener's part. They only change the cluster, so a fault can use them mid-pass.

const firstSeed, secondSeed = "seed-a", "seed-b"

func (h *Harness[T]) apply(obj T) error {
	wanted, err := manifestOf(obj)
	if err != nil {
		return err
	}
	live, exists, err := h.read()
	switch {
	case err != nil:
		return err
	case !exists:
		h.story.tell("create %s", wanted.GetName())
		return h.create(wanted)
	case client.ObjectKeyFromObject(wanted) != h.key:
		return fmt.Errorf("this harness runs %s; make another for %s", h.key, client.ObjectKeyFromObject(wanted))
	}
	h.story.tell("apply a spec")
	if err := h.replaceSpec(live, wanted); err != nil {
		return err
	}
	if err := h.request(operation.Reconcile); !errors.Is(err, operation.ErrOtherRequest) {
		return err
	}
	return nil // The pending request will see the new spec.
}

func (h *Harness[T]) replaceSpec(live, wanted T) error {
	next, err := withSpec(live, wanted)
	if err != nil {
		return err
	}
	return h.seed.Update(h.ctx, next)
}

// asApplied returns what apply would store, and stores only the object's surroundings.
func (h *Harness[T]) asApplied(obj T) (T, error) {
	wanted, err := manifestOf(obj)
	live, exists, readErr := h.read()
	if err := cmp.Or(err, readErr); err != nil {
		return wanted, err
	}
	if !exists {
		wanted.SetUID(uuid.NewUUID())
		wanted.SetGeneration(1)
		return wanted, h.populate(wanted)
	}
	next, err := withSpec(objects.Copy(live), wanted)
	if err == nil && !sameSpec(live, next) {
		next.SetGeneration(live.GetGeneration() + 1)
		next.SetAnnotations(labels.Merge(labels.Set{constants.GardenerOperation: string(operation.Reconcile)}, next.GetAnnotations()))
	}
	return next, err
}

func withSpec[T actuator.Object](live, wanted T) (T, error) {
	annotations := wanted.GetAnnotations()
	delete(annotations, constants.GardenerOperation)
	delete(annotations, constants.GardenerTimestamp)
	live.SetAnnotations(labels.Merge(live.GetAnnotations(), annotations))
	live.SetLabels(labels.Merge(live.GetLabels(), wanted.GetLabels()))
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return live, err
	}
	return reshape(live, func(whole map[string]any) { whole["spec"] = fields["spec"] })
}

// populate creates the object's namespace and Options.Objects, once for each cluster.
func (h *Harness[T]) populate(obj T) error {
	if h.populated {
		return nil
	}
	h.populated = true
	h.serve(obj)
	if h.first != nil {
		h.opts.Objects = rehomed(h.given.Objects, h.first.key.Namespace, obj.GetNamespace())
		if h.first.key.Namespace == obj.GetNamespace() {
			h.shoot = h.first.shoot
		}
	}
	return h.seed.populate(h.ctx, obj.GetNamespace(), h.opts)
}

// rehomed returns the objects with those of one namespace, and its Cluster, moved to another.
func rehomed(given []client.Object, from, to string) (moved []client.Object) {
	for _, obj := range given {
		obj = objects.Copy(obj)
		if _, isCluster := obj.(*extensionsv1alpha1.Cluster); isCluster && obj.GetName() == from {
			obj.SetName(to)
		} else if from != "" && obj.GetNamespace() == from {
			obj.SetNamespace(to)
		}
		moved = append(moved, obj)
	}
	return moved
}

func (h *Harness[T]) create(obj T) error {
	if err := h.populate(obj); err != nil {
		return err
	}
	if err := h.seed.Create(h.ctx, obj); err != nil {
		return fmt.Errorf("creating the object: %w", err)
	}
	h.key = client.ObjectKeyFromObject(obj)
	h.seed.register(obj)
	return nil
}

// serve makes the reconciler's defaults fit the object.
func (h *Harness[T]) serve(obj T) {
	opts, spec := &h.opts.Controller, obj.GetExtensionSpec()
	if len(opts.Types) == 0 && spec.GetExtensionType() != "" {
		opts.Types = []string{spec.GetExtensionType()}
	}
	if class := spec.GetExtensionClass(); len(opts.Classes) == 0 && class != nil {
		opts.Classes = []extensionsv1alpha1.ExtensionClass{*class}
	}
	opts.WorkerName = cmp.Or(opts.WorkerName, obj.GetLabels()[operation.LabelWorkerName])
	opts.SeedName = cmp.Or(opts.SeedName, firstSeed)
}

func (h *Harness[T]) edit(change func(T)) error {
	obj, err := h.get()
	if err != nil {
		return err
	}
	h.story.tell("edit")
	change(obj)
	return h.seed.Update(h.ctx, obj)
}

func (h *Harness[T]) request(name operation.Name) error {
	obj, err := h.get()
	if err == nil {
		time.Sleep(time.Microsecond) // Two requests must differ in their timestamps, on synctest's clock too.
		err = operation.Request(h.ctx, h.seed, obj, name)
	}
	if err == nil {
		h.story.tell("request %s", name)
	}
	return err
}

func (h *Harness[T]) delete() error {
	obj, err := h.get()
	if err != nil {
		return err
	}
	h.story.tell("delete")
	return h.seed.Delete(h.ctx, obj)
}

func (h *Harness[T]) move(saved T) error {
	obj, err := manifestOf(saved)
	if err != nil {
		return err
	}
	status := saved.GetExtensionStatus()
	state, err := h.stateToMove(saved)
	if err != nil {
		return err
	}
	if err := h.leave(status.GetResources()); err != nil {
		return err
	}
	obj.SetFinalizers(nil)
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{constants.GardenerOperation: string(operation.WaitForState)}))
	if err := h.create(obj); err != nil {
		return err
	}
	h.story.tell("bring state and resources to %s", h.opts.Controller.SeedName)
	obj.GetExtensionStatus().SetState(state)
	obj.GetExtensionStatus().SetResources(slices.Clone(status.GetResources()))
	if err := h.seed.Status().Update(h.ctx, obj); err != nil {
		return err
	}
	return h.request(operation.Restore)
}

// leave makes the harness's one cluster stand for the seed that the object moves to. It stops the process, switches the
// seed's name, and removes everything but the given resources and the persisted Secrets.
func (h *Harness[T]) leave(resources []gardencorev1beta1.NamedResourceReference) error {
	old, exists, err := h.read()
	switch {
	case err != nil || h.key.Name == "":
		return err
	case exists && !contract.Migrated(old):
		return errors.New("the object has not been migrated; call Migrate, and Settle if that takes a while, before Restore")
	}
	if err := h.stopProcess(); err != nil {
		return err
	}
	if seedName := &h.opts.Controller.SeedName; *seedName == secondSeed {
		*seedName = firstSeed
	} else {
		*seedName = secondSeed
	}
	h.key, h.populated = client.ObjectKey{}, false
	h.stale.Store(nil)
	return h.seed.purge(h.ctx, func(obj *unstructured.Unstructured) bool {
		return h.isGiven(obj) || !contract.MovesAlong(obj, resources)
	})
}

// isGiven reports whether the object comes from the options, and so is about to be created anew.
func (h *Harness[T]) isGiven(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(h.opts.Objects, func(given client.Object) bool {
		kind, _ := h.seed.GroupVersionKindFor(given)
		return kind == obj.GroupVersionKind() && given.GetName() == obj.GetName()
	})
}

// manifestOf returns what a user would write of an object: no status, and nothing that a server fills in.
func manifestOf[T actuator.Object](obj T) (T, error) {
	manifest, err := reshape(obj, func(whole map[string]any) {
		delete(whole, "status")
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields"} {
			unstructured.RemoveNestedField(whole, "metadata", field)
		}
	})
	if _, clusterScoped := contract.BackupSecret(manifest); contract.TraitsOf(manifest).Gardener && !clusterScoped {
		manifest.SetNamespace(cmp.Or(manifest.GetNamespace(), metav1.NamespaceDefault))
	}
	return manifest, err
}

// reshape returns a copy of the object with a change to its JSON, which reaches fields that only its kind has.
func reshape[T actuator.Object](obj T, change func(whole map[string]any)) (T, error) {
	result := objects.New[T]()
	whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return result, fmt.Errorf("the object cannot be encoded: %w", err)
	}
	change(whole)
	return result, runtime.DefaultUnstructuredConverter.FromUnstructured(whole, result)
}
