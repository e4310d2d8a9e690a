package chart

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

const pollInterval = 2 * time.Second

// Apply creates or updates the objects through the call's client, in install order, and writes none that is as it
// should be. An object without a namespace goes into the release's. Fields that the chart has dropped are removed,
// and those that others have added stay. Objects that it has dropped stay too: a ManagedResource would remove them.
func (c *Chart) Apply(ctx context.Context, release Release) error {
	return c.each(ctx, release, slices.All, func(cl client.Client, obj *unstructured.Unstructured) error {
		if err := place(cl, obj, release); err != nil {
			return err
		}
		return objects.Retry(func() error { return apply(ctx, cl, obj) })
	})
}

// Delete deletes the objects that the release renders, last first. It returns [actuator.InProgress] until all are gone.
func (c *Chart) Delete(ctx context.Context, release Release) error {
	var left []string
	err := c.each(ctx, release, slices.Backward, func(cl client.Client, obj *unstructured.Unstructured) error {
		err := place(cl, obj, release)
		if err == nil {
			err = remove(ctx, cl, obj)
		}
		if err == nil {
			left = append(left, describe(obj))
		} else if !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return err
		}
		return nil
	})
	if err != nil || len(left) == 0 {
		return err
	}
	return actuator.InProgress(50, fmt.Sprintf("Waiting for %d of chart %s's objects to go, such as %s", len(left), c.Name(), left[0]), pollInterval)
}

type objectList = []*unstructured.Unstructured

// each renders all objects before it touches one, and goes on after a failure.
func (c *Chart) each(ctx context.Context, release Release, order func(objectList) iter.Seq2[int, *unstructured.Unstructured],
	do func(client.Client, *unstructured.Unstructured) error,
) error {
	cl, err := scope.Client(ctx)
	if err != nil {
		return err
	}
	rendered, err := c.objects(release)
	if err != nil {
		return fmt.Errorf("chart %s: %w", c.Name(), err)
	}
	var failures []error
	for _, obj := range order(rendered) {
		if err := do(cl, obj); err != nil {
			failures = append(failures, fmt.Errorf("chart %s: %s: %w", c.Name(), describe(obj), err))
		}
	}
	return errors.Join(failures...)
}

func (c *Chart) objects(release Release) (rendered objectList, err error) {
	manifests, err := c.manifests(release)
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		obj := &unstructured.Unstructured{}
		if err := utilyaml.Unmarshal([]byte(manifest.Content), &obj.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Name, err)
		}
		if len(obj.Object) == 0 {
			continue
		}
		if obj.GetName() == "" {
			return nil, fmt.Errorf("%s has an object whose metadata.name is missing or not text; write it with quote, in a document for each object", manifest.Name)
		}
		if err := prepare(obj); err != nil {
			return nil, fmt.Errorf("%s: %w; write text with quote", manifest.Name, err)
		}
		rendered = append(rendered, obj)
	}
	return rendered, nil
}

func describe(obj *unstructured.Unstructured) string {
	return obj.GetKind() + " " + path.Join(obj.GetNamespace(), obj.GetName())
}

// place gives an object the namespace that its kind calls for.
func place(cl client.Client, obj *unstructured.Unstructured, release Release) error {
	namespaced, err := cl.IsObjectNamespaced(obj)
	switch {
	case meta.IsNoMatchError(err): // The request will say so, unless a plan or a fake client knows the kind after all.
		namespaced = true
	case err != nil:
		return err
	}
	if !namespaced {
		obj.SetNamespace("")
	} else if obj.GetNamespace() == "" {
		obj.SetNamespace(release.namespace())
	}
	return nil
}

func apply(ctx context.Context, cl client.Client, wanted *unstructured.Unstructured) error {
	live := objects.Blank(wanted)
	switch err := cl.Get(ctx, client.ObjectKeyFromObject(wanted), live); {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return cl.Create(ctx, wanted.DeepCopy())
	case err != nil:
		return err
	case live.GetDeletionTimestamp() != nil:
		return actuator.InProgress(50, fmt.Sprintf("Waiting for the former %s to go", describe(live)), pollInterval)
	}
	wanted = withFinalizersOf(live, wanted)
	if covers(live.Object, wanted.Object) {
		return nil
	}
	if err := update(live, wanted); err != nil {
		return err
	}
	return cl.Update(ctx, live)
}

// withFinalizersOf returns a copy that has the live finalizers too, since whoever set one must get to clean up.
func withFinalizersOf(live, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	both := wanted.DeepCopy()
	both.SetFinalizers(live.GetFinalizers())
	for _, finalizer := range wanted.GetFinalizers() {
		controllerutil.AddFinalizer(both, finalizer)
	}
	return both
}

// remove returns nil if the object is still there.
func remove(ctx context.Context, cl client.Client, obj *unstructured.Unstructured) error {
	live, key := objects.Blank(obj), client.ObjectKeyFromObject(obj)
	if err := cl.Get(ctx, key, live); err != nil || live.GetDeletionTimestamp() != nil {
		return err
	}
	if err := cl.Delete(ctx, live, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
		return err
	}
	return cl.Get(ctx, key, live)
}
