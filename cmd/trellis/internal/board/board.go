package board

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// Board holds the objects that were asked for.
type Board struct {
	session *kube.Session
	targets []kube.Target
	feeds   []*feed
	// namespaces and clusters only explain why objects wait, so a user need not be allowed to read them.
	namespaces, clusters *feed
	// Hidden are the kinds that the user may not list.
	Hidden []string
}

// feed is the objects of one resource.
type feed struct {
	kind      inventory.Kind
	resource  schema.GroupVersionResource
	namespace string
	filter    metav1.ListOptions
	objects   []*inventory.Object
	// refused is why the resource cannot be listed, if it cannot.
	refused error
}

// Read lists the targets, or without any all extension objects. A session without a namespace covers all.
func Read(ctx context.Context, s *kube.Session, targets []kube.Target, selector string) (*Board, error) {
	var own metav1.ListOptions
	if s.Namespace != "" {
		own.FieldSelector = "metadata.name=" + s.Namespace
	}
	b := &Board{session: s, targets: targets, namespaces: &feed{resource: kube.Namespaces, filter: own}, clusters: &feed{resource: inventory.Clusters, filter: own}}
	for _, kind := range s.Kinds {
		f := &feed{kind: kind, resource: kind.Resource(), filter: metav1.ListOptions{LabelSelector: selector}}
		if kind.Namespaced {
			f.namespace = s.Namespace
		}
		named := slices.ContainsFunc(targets, func(t kube.Target) bool { return t.Kind.Resource() == f.resource })
		if named || len(targets) == 0 && (kind.Namespaced || s.Namespace == "") {
			b.feeds = append(b.feeds, f)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range b.all() {
		group.Go(func() error { return b.list(ctx, f) })
	}
	if err := group.Wait(); err != nil {
		return nil, s.Blame(err)
	}
	return b, s.Blame(b.checkRefusals())
}

func (b *Board) all() []*feed { return append([]*feed{b.namespaces, b.clusters}, b.feeds...) }

func (b *Board) list(ctx context.Context, f *feed) error {
	list, err := b.session.Client.Resource(f.resource).Namespace(f.namespace).List(ctx, f.filter)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		f.refused = err
		return nil
	} else if err != nil {
		return fmt.Errorf("listing %s: %w", f.resource.GroupResource(), err)
	}
	for _, item := range list.Items {
		f.objects = append(f.objects, &inventory.Object{Unstructured: item})
	}
	return nil
}

func (b *Board) checkRefusals() error {
	var (
		forbidden error
		listed    bool
	)
	for _, f := range b.feeds {
		if listed = listed || f.refused == nil; apierrors.IsForbidden(f.refused) && !f.kind.Loose {
			forbidden, b.Hidden = f.refused, append(b.Hidden, f.resource.Resource)
		}
	}
	if forbidden != nil && !listed {
		return fmt.Errorf("%w; check -n and --context", forbidden)
	}
	return nil
}

// Missing returns an error if an object that was named does not exist.
func (b *Board) Missing(rows []Row) error {
	for _, t := range b.targets {
		if t.Name != "" && !slices.ContainsFunc(rows, func(r Row) bool { return r.Kind == t.Kind.Kind && r.Name == t.Name }) {
			return b.session.Blame(b.session.Missing(t))
		}
	}
	return nil
}

// Objects returns the extension objects of the kinds that were listed.
func (b *Board) Objects() (objects []*inventory.Object) {
	for _, f := range b.feeds {
		for _, obj := range f.objects {
			if f.kind.Includes(obj) {
				objects = append(objects, obj)
			}
		}
	}
	return objects
}

// Rows returns the rows by namespace, kind and name.
func (b *Board) Rows() []Row {
	places := b.places()
	var rows []Row
	for _, f := range b.feeds {
		for _, obj := range f.objects {
			if b.shows(f, obj) {
				rows = append(rows, rowOf(obj, places[obj.GetNamespace()]))
			}
		}
	}
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(a.key(), b.key()) })
	return rows
}

func (b *Board) shows(f *feed, obj *inventory.Object) bool {
	if len(b.targets) == 0 {
		return f.kind.Includes(obj)
	}
	return slices.ContainsFunc(b.targets, func(t kube.Target) bool {
		return t.Kind.Resource() == f.resource && (t.Name == "" || t.Name == obj.GetName())
	})
}

func (b *Board) places() map[string]operation.Namespace {
	clusters := map[string]*inventory.Object{}
	for _, cluster := range b.clusters.objects {
		clusters[cluster.GetName()] = cluster
	}
	places := map[string]operation.Namespace{}
	for _, namespace := range b.namespaces.objects {
		place := operation.NamespaceOf(inventory.Home(namespace, clusters[namespace.GetName()]))
		place.Shoot = place.Shoot && b.clusters.refused == nil // Unseen is not missing.
		places[namespace.GetName()] = place
	}
	return places
}
