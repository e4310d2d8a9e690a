package board

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const leasesTimeout = 15 * time.Second

// Board holds the objects that were asked for.
type Board struct {
	session *kube.Session
	targets []kube.Target
	feeds   []*feed
	// namespaces and clusters only explain why objects wait, so a user need not be allowed to read them.
	namespaces, clusters *feed
	// Hidden are the kinds that the user may not list.
	Hidden []string
	// Census is what the extensions announce on their Leases. It is empty if the Leases cannot be listed, and CensusErr then says why.
	Census    presence.Census
	CensusErr error

	// Context goes into the rows.
	Context string
	// Patience is how long work may stay unfinished before that is trouble.
	Patience time.Duration
	// OnlyTrouble has a watch show only the rows that have trouble, or have just lost it.
	OnlyTrouble bool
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

// Blank returns a board that knows the extensions, and no object.
func Blank(ctx context.Context, s *kube.Session) *Board {
	b := &Board{session: s}
	b.Census, b.CensusErr = b.readLeases(ctx)
	return b
}

func (b *Board) readLeases(ctx context.Context) (presence.Census, error) {
	api, err := coordinationclient.NewForConfig(b.session.Config)
	if err != nil {
		return presence.Census{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, leasesTimeout)
	defer cancel()
	return presence.Read(ctx, api)
}

// Outages returns the backends that running extensions say are down, of the types that the board has.
func (b *Board) Outages() (outages []presence.Outage) {
	for _, e := range b.Census.Extensions {
		for _, outage := range e.Down {
			if e.Live && slices.ContainsFunc(b.Objects(), func(obj *inventory.Object) bool { return obj.GetExtensionSpec().GetExtensionType() == outage.Type }) {
				outages = append(outages, outage)
			}
		}
	}
	return outages
}

// Namespaces returns those that the board covers, or why it may not.
func (b *Board) Namespaces() ([]*inventory.Object, error) {
	return b.namespaces.objects, b.namespaces.refused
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
	group.Go(func() error {
		b.Census, b.CensusErr = b.readLeases(ctx)
		return nil
	})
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

// Rows returns the row of each of [Board.Subjects].
func (b *Board) Rows() (rows []Row) {
	for _, s := range b.Subjects() {
		rows = append(rows, s.Row)
	}
	return rows
}

// Subjects returns the objects that were asked for, by namespace, kind and name.
func (b *Board) Subjects() (subjects []Subject) {
	places := b.places()
	for _, f := range b.feeds {
		for _, obj := range f.objects {
			if b.shows(f, obj) {
				subjects = append(subjects, b.SubjectOf(obj, places[obj.GetNamespace()]))
			}
		}
	}
	slices.SortFunc(subjects, func(a, b Subject) int { return cmp.Compare(a.Row.key(), b.Row.key()) })
	return subjects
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
		place.Shoot = place.Shoot && b.clusters.refused == nil // A Cluster that we may not read must not count as missing.
		places[namespace.GetName()] = place
	}
	return places
}
