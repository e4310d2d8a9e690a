package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/objects"
)

var (
	leases      = schema.GroupResource{Group: "coordination.k8s.io", Resource: "leases"}
	clusterKind = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.ClusterResource)
)

// seed is the cluster, which is made like new for each story.
type seed struct {
	client.Client
	// sample is the extension object as the user wrote it, and given are the other manifests.
	sample   *inventory.Object
	resource schema.GroupResource
	given    []*unstructured.Unstructured

	mu sync.Mutex
	// created are the objects that we and the extension have created.
	created map[objectRef]bool
}

type objectRef struct {
	kind schema.GroupVersionKind
	key  client.ObjectKey
}

func newSeed(ctx context.Context, config *rest.Config, manifests []*unstructured.Unstructured) (*seed, error) {
	c, clientErr := client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict})
	kinds, err := inventory.Kinds(ctx, config)
	if err := cmp.Or(clientErr, err); err != nil {
		return nil, err
	}
	s := &seed{Client: c, created: map[objectRef]bool{}}
	var found []string
	for _, manifest := range manifests {
		obj, err := s.cleaned(manifest)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(kinds, func(k inventory.Kind) bool { return k.GroupKind() == obj.GroupVersionKind().GroupKind() })
		if at < 0 {
			s.given = append(s.given, obj)
			continue
		}
		if manifest.GetUID() != "" {
			return nil, fmt.Errorf("the %s %s comes from a cluster, and a sweep would delete what it has made there; "+
				"give it a name, a spec and an account of its own, and remove metadata.uid", obj.GetKind(), obj.GetName())
		}
		s.sample, s.resource = &inventory.Object{Unstructured: *obj}, kinds[at].Resource().GroupResource()
		found = append(found, s.sample.String())
	}
	switch {
	case len(found) == 0:
		return nil, errors.New("-f has no extension object; add one that the extension serves")
	case len(found) > 1:
		return nil, fmt.Errorf("-f has %d extension objects (%s); sweep one at a time", len(found), strings.Join(found[:2], ", "))
	}
	s.addCluster()
	return s, s.createNamespaces(ctx)
}

// cleaned leaves what a user would write, so that the output of "kubectl get -o yaml" works too.
func (s *seed) cleaned(manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	namespaced, err := s.IsObjectNamespaced(manifest)
	if err != nil {
		return nil, fmt.Errorf("%w; correct its apiVersion and kind, or give its CRD with --crds", err)
	}
	obj := manifest.DeepCopy()
	delete(obj.Object, "status")
	delete(obj.Object, "metadata")
	obj.SetName(cmp.Or(manifest.GetName(), manifest.GetGenerateName()+"sweep"))
	obj.SetLabels(manifest.GetLabels())
	obj.SetAnnotations(manifest.GetAnnotations())
	if namespaced {
		obj.SetNamespace(cmp.Or(manifest.GetNamespace(), metav1.NamespaceDefault))
	}
	return obj, nil
}

// addCluster stands in for gardenlet, since Gardener's library does nothing for most kinds without a Cluster.
func (s *seed) addCluster() {
	name := s.sample.GetNamespace()
	if name == "" || slices.ContainsFunc(s.given, func(obj *unstructured.Unstructured) bool {
		return obj.GroupVersionKind() == clusterKind && obj.GetName() == name
	}) {
		return
	}
	part := func(kind string, spec map[string]any) map[string]any {
		return map[string]any{"apiVersion": "core.gardener.cloud/v1beta1", "kind": kind, "metadata": map[string]any{"name": "sweep"}, "spec": spec}
	}
	cluster := objects.Named(clusterKind, client.ObjectKey{Name: name})
	cluster.Object["spec"] = map[string]any{
		"cloudProfile": part("CloudProfile", map[string]any{}), "seed": part("Seed", map[string]any{}),
		"shoot": part("Shoot", map[string]any{"kubernetes": map[string]any{"version": "1.34.0"}}),
	}
	s.given = append(s.given, cluster)
}

// createNamespaces runs once, since a sandbox cannot delete one.
func (s *seed) createNamespaces(ctx context.Context) error {
	wanted := map[string]*unstructured.Unstructured{}
	for _, obj := range append(slices.Clip(s.given), &s.sample.Unstructured) {
		if name := obj.GetNamespace(); name != "" && wanted[name] == nil {
			wanted[name] = objects.Named(corev1.SchemeGroupVersion.WithKind("Namespace"), client.ObjectKey{Name: name})
		} else if isNamespace(obj) {
			wanted[obj.GetName()] = obj
		}
	}
	s.given = slices.DeleteFunc(s.given, isNamespace)
	for name, namespace := range wanted {
		if err := s.Apply(ctx, client.ApplyConfigurationFromUnstructured(namespace), client.FieldOwner("trellis-sweep")); err != nil {
			return fmt.Errorf("creating the namespace %s: %w", name, err)
		}
	}
	return nil
}

func isNamespace(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "Namespace"}
}

// populate creates what the extension reads, unless it has stayed through a move.
func (s *seed) populate(ctx context.Context) error {
	for _, obj := range s.given {
		if err := s.add(ctx, obj.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

func (s *seed) add(ctx context.Context, obj *unstructured.Unstructured) error {
	if err := s.Create(ctx, obj); err != nil {
		return fmt.Errorf("creating the %s %s: %w", obj.GetKind(), obj.GetName(), err)
	}
	s.register(obj)
	return nil
}

func (s *seed) register(obj *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !isNamespace(obj) && obj.GetKind() != "CustomResourceDefinition" {
		s.created[objectRef{obj.GroupVersionKind(), client.ObjectKeyFromObject(obj)}] = true
	}
}

// purge removes the chosen objects among those that were created, whatever finalizers they have.
func (s *seed) purge(ctx context.Context, chosen func(*unstructured.Unstructured) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range s.created {
		obj := objects.Named(r.kind, r.key)
		err := s.Get(ctx, r.key, obj)
		if err == nil && !chosen(obj) {
			continue
		}
		if err == nil {
			err = s.Delete(ctx, obj, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		if err == nil { // Once it is being deleted, nobody can put a finalizer back.
			err = s.Patch(ctx, obj, merge(map[string]any{"metadata": map[string]any{"finalizers": nil}}))
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing the %s %s: %w", r.kind.Kind, r.key.Name, err)
		}
		delete(s.created, r)
	}
	return nil
}

// subject returns the stored extension object, or nil.
func (s *seed) subject(ctx context.Context) (*inventory.Object, error) {
	obj := s.blank()
	if err := s.Get(ctx, client.ObjectKeyFromObject(obj), obj); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &inventory.Object{Unstructured: *obj}, nil
}

func (s *seed) blank() *unstructured.Unstructured {
	return objects.Named(s.sample.GroupVersionKind(), client.ObjectKeyFromObject(s.sample))
}

func merge(fields map[string]any) client.Patch {
	body, _ := json.Marshal(fields) // It has come from JSON, or is as plain.
	return client.RawPatch(types.MergePatchType, body)
}

// asking returns the annotations of a request.
func asking(request string) map[string]string {
	return map[string]string{constants.GardenerOperation: request, constants.GardenerTimestamp: metav1.NowMicro().UTC().Format(metav1.RFC3339Micro)}
}
