package migration

import (
	"context"
	"fmt"
	"slices"
	"sync"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/operation"
)

type object = inventory.Object

var (
	namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	secretKind    = corev1.SchemeGroupVersion.WithKind("Secret")
	configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	clusterKind   = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.ClusterResource)

	plurals = map[schema.GroupVersionKind]string{
		namespaceKind: "namespaces", secretKind: "secrets", configMapKind: "configmaps", clusterKind: inventory.Clusters.Resource,
		backupBucketKind: "backupbuckets",
	}
)

// site is a namespace in a cluster that has answered.
type site struct {
	Cluster
	*connection
	namespace string
	// home is the Namespace as last read, or nil if there is none.
	home *object
	// dryRun is set in a rehearsal.
	dryRun []string
}

func connect(ctx context.Context, c Cluster, namespace string) (*site, error) {
	if findings := validation.IsDNS1123Label(namespace); len(findings) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace; kubectl get namespaces lists them", namespace)
	}
	s, err := open(ctx, c)
	if err != nil {
		return nil, err
	}
	s.namespace = namespace
	return s, s.readHome(ctx)
}

// blame says in which cluster something went wrong.
func (s *site) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in %s: %w", s.Name, err)
}

func (s *site) errorf(format string, args ...any) error { return s.blame(fmt.Errorf(format, args...)) }

func (s *site) kind(name schema.GroupKind) (inventory.Kind, bool) {
	i := slices.IndexFunc(s.kinds, func(k inventory.Kind) bool { return k.GroupKind() == name })
	if i < 0 {
		return inventory.Kind{}, false
	}
	return s.kinds[i], true
}

// resourceOf asks the API server only about kinds that were named by [Options.Include].
func (s *site) resourceOf(kind schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	if known, ok := s.kind(kind.GroupKind()); ok {
		return kind.GroupVersion().WithResource(known.Plural), nil
	}
	if plural, ok := plurals[kind]; ok {
		return kind.GroupVersion().WithResource(plural), nil
	}
	mapping, err := s.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return schema.GroupVersionResource{}, fmt.Errorf("%w; install its CRD", err)
	}
	return mapping.Resource, nil
}

func clusterScoped(kind schema.GroupVersionKind) bool {
	return kind == namespaceKind || kind == clusterKind || kind == backupEntryKind || kind == backupBucketKind
}

// in returns the site of another namespace of the cluster. For no namespace it returns this one.
func (s *site) in(namespace string) *site {
	if namespace == "" || namespace == s.namespace {
		return s
	}
	return &site{Cluster: s.Cluster, connection: s.connection, namespace: namespace, dryRun: s.dryRun}
}

func (s *site) api(kind schema.GroupVersionKind) (dynamic.ResourceInterface, error) {
	resource, err := s.resourceOf(kind)
	if clusterScoped(kind) {
		return s.client.Resource(resource), err
	}
	return s.client.Resource(resource).Namespace(s.namespace), err
}

// get returns nil for an object that does not exist.
func (s *site) get(ctx context.Context, name ref) (*object, error) {
	api, err := s.api(name.kind)
	if err != nil {
		return nil, s.blame(err)
	}
	content, err := api.Get(ctx, name.name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, s.errorf("reading %s: %w", name, err)
	}
	return &object{Unstructured: *content}, nil
}

func (s *site) readHome(ctx context.Context) error {
	home, err := s.get(ctx, ref{namespaceKind, s.namespace})
	if err == nil {
		s.home = home
	}
	return err
}

// list returns the objects of some kinds, in the order of the kinds and then by name.
func (s *site) list(ctx context.Context, kinds []schema.GroupVersionKind) ([]*object, error) {
	lists := make([][]*object, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		group.Go(func() error {
			api, err := s.api(kind)
			if err == nil && kind == backupEntryKind {
				lists[i], err = s.backupEntries(ctx, api)
			} else if err == nil {
				lists[i], err = inventory.List(ctx, api)
			}
			if err != nil {
				return s.errorf("listing %s: %w", kind.GroupKind(), err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(lists...), err
}

// scan lists every extension kind, in the version that a kind among those preferred has. It also returns the
// loose kinds that may not be listed: most have nothing to do with extensions, so they must not stop a move.
func (s *site) scan(ctx context.Context, preferred []schema.GroupVersionKind) (found []*object, hidden []string, err error) {
	var mu sync.Mutex
	lists := make([][]*object, len(s.kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, kind := range s.kinds {
		for _, other := range preferred {
			if other.GroupKind() == kind.GroupKind() && slices.Contains(kind.Versions, other.Version) {
				kind.Version = other.Version
			}
		}
		group.Go(func() (err error) {
			if s.shared != nil && s.vacancies.at(kind.GroupKind()).holds(ctx, s.client.Resource(kind.Resource())) {
				return nil
			}
			optional := kind.Loose || !kind.Namespaced
			if lists[i], err = s.list(ctx, []schema.GroupVersionKind{kind.GroupVersionKind}); optional && apierrors.IsForbidden(err) {
				mu.Lock()
				defer mu.Unlock()
				hidden = append(hidden, kind.GroupKind().String())
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	slices.Sort(hidden)
	return slices.Concat(lists...), hidden, err
}

// isExtension reports whether an object that scan has found is an extension's.
func (s *site) isExtension(obj *object) bool {
	kind, _ := s.kind(obj.GroupVersionKind().GroupKind())
	return kind.Includes(obj) || provenanceOf(obj).Move > 0
}

func (s *site) place(ctx context.Context) (operation.Namespace, error) {
	clusterObject, err := s.get(ctx, ref{clusterKind, s.namespace})
	return operation.NamespaceOf(inventory.Home(s.home, clusterObject)), err
}
