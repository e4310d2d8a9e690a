package release

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/patch"
)

// secretUsers are the objects of one kind that may hold the Secrets of one namespace.
type secretUsers struct {
	leaving, staying []*inventory.Object
}

// freeSecrets does what an extension that is gone cannot: it takes its finalizer off the Secrets that only the
// released objects have held. The objects go even if that fails.
func (r *Release) freeSecrets(ctx context.Context) error {
	type place struct {
		kind      schema.GroupVersionKind
		namespace string
	}
	leaving := map[place][]*inventory.Object{}
	for _, s := range r.subjects {
		if namespace := secretNamespace(s.Object); s.err == nil && s.unanswered && namespace != "" {
			at := place{s.GroupVersionKind(), namespace}
			leaving[at] = append(leaving[at], s.Object)
		}
	}
	var failures []error
	for at, objects := range leaving {
		if err := r.freeIn(ctx, at.namespace, objects); err != nil {
			failures = append(failures, fmt.Errorf("a Secret in %s may still have the extension's finalizer: %w; if no object uses it, remove that with kubectl edit", at.namespace, err))
		}
	}
	return errors.Join(failures...)
}

func secretNamespace(obj *inventory.Object) string {
	if obj.GetNamespace() != "" || !contract.TraitsOf(obj).Gardener {
		return obj.GetNamespace()
	}
	namespace, _, _ := unstructured.NestedString(obj.Object, "spec", "secretRef", "namespace") // It is of a backup kind.
	return namespace
}

func (r *Release) freeIn(ctx context.Context, namespace string, leaving []*inventory.Object) error {
	all, err := inventory.List(ctx, r.Session.API(r.Session.KindOf(leaving[0])))
	if err != nil {
		return err
	}
	going := sets.New[string]()
	for _, s := range r.subjects {
		if s.err == nil {
			going.Insert(string(s.GetUID()))
		}
	}
	users := secretUsers{leaving: leaving, staying: slices.DeleteFunc(all, func(obj *inventory.Object) bool {
		return going.Has(string(obj.GetUID())) || len(obj.GetFinalizers()) == 0
	})}
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := r.Client.List(ctx, secrets, client.InNamespace(namespace)); err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		unneeded := func(finalizer string) bool { return users.canFree(secret.Name, finalizer) }
		if !slices.ContainsFunc(secret.Finalizers, unneeded) {
			continue
		}
		secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
		_, err := patch.Metadata(ctx, r.Client, &secret, func(secret *metav1.PartialObjectMetadata) error {
			secret.Finalizers = slices.DeleteFunc(secret.Finalizers, unneeded)
			return nil
		})
		if err != nil && !errors.Is(err, patch.ErrGone) {
			return err
		}
		r.Say("secret/%s is no longer held", secret.Name)
	}
	return nil
}

// canFree has to do without the actuator, which alone knows an object's Secrets. While the finalizer has other
// users, it frees only a Secret that a leaving object names, and none of them.
func (u secretUsers) canFree(secret, finalizer string) bool {
	sample := u.leaving[0]
	base := "trellis.dev/" + strings.ToLower(sample.GetKind())
	if sample.GetNamespace() == "" {
		base = contract.TraitsOf(sample).Finalizer
	}
	specType, typed := strings.CutPrefix(finalizer, base+".")
	if !typed && finalizer != base {
		return false
	}
	uses := func(obj *inventory.Object) bool {
		return !typed || obj.GetExtensionSpec().GetExtensionType() == specType
	}
	names := func(obj *inventory.Object) bool { return uses(obj) && mentions(obj, secret) }
	switch {
	case len(u.staying) == 0:
		return true
	case !slices.ContainsFunc(u.staying, uses):
		return slices.ContainsFunc(u.leaving, uses)
	}
	return slices.ContainsFunc(u.leaving, names) && !slices.ContainsFunc(u.staying, names)
}

func mentions(obj *inventory.Object, name string) bool {
	text, _ := json.Marshal([]any{obj.Object["spec"], obj.Object["status"]}) // It was read as JSON.
	return bytes.Contains(text, []byte(strconv.Quote(name)))
}
