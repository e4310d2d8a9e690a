package migration

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/trellis-kit/trellis/internal/contract"
)

// Selection sorts the namespaces that a label selector matches, each list by name. An empty selector matches all.
// A namespace is in no list if it has no extension object, which a fleet's copies are not, and has not moved.
type Selection struct {
	// Due are those for which there is something to do.
	Due []string
	// Done are those that this very move or abort has finished with.
	Done []string
	// Elsewhere are those that have moved to another cluster. Nothing acts on the objects that they still have.
	Elsewhere []string
	// Notes say what may be missing from the lists.
	Notes []string
}

// SelectBackups finds the namespaces of which [TakeBackup] would save something.
func SelectBackups(ctx context.Context, from Cluster, selector labels.Selector) (*Selection, error) {
	s, err := open(ctx, from)
	if err != nil {
		return nil, err
	}
	saved := func(obj *object) bool {
		return movable(obj) && obj.GetDeletionTimestamp() == nil && !contract.Releasing(obj)
	}
	return s.sort(ctx, selector, saved, func(found *Selection, home *object, occupied bool) *[]string {
		switch {
		case isMarked(home) && (!occupied || !entryOf(home).unfinished()):
			return &found.Elsewhere
		case occupied:
			return &found.Due
		}
		return nil
	})
}

// SelectMoves finds the namespaces for [PlanMove]: those with extension objects, and those whose move was cut short.
func SelectMoves(ctx context.Context, from, to Cluster, selector labels.Selector) (*Selection, error) {
	source, target, err := openBoth(ctx, from, to)
	if err != nil {
		return nil, err
	}
	// One that a move has deleted is only kept by others' finalizers.
	present := func(obj *object) bool { return obj.GetDeletionTimestamp() == nil || provenanceOf(obj).Move == 0 }
	return source.sort(ctx, selector, present, func(found *Selection, home *object, occupied bool) *[]string {
		switch gone, marked := movedTo(home); {
		case entryOf(home).unfinished() && (occupied || entryOf(home).between(source.id, target.id)):
			return &found.Due
		case marked && gone != target.id:
			return &found.Elsewhere
		case occupied:
			return &found.Due
		case marked:
			return &found.Done
		}
		return nil
	})
}

// SelectAborts finds the namespaces for [PlanAbort]: those whose latest move, finished or not and however old, went
// from the one cluster to the other. The arguments are those of its [SelectMoves].
func SelectAborts(ctx context.Context, from, to Cluster, selector labels.Selector) (*Selection, error) {
	source, target, err := openBoth(ctx, from, to)
	if err != nil {
		return nil, err
	}
	return source.sort(ctx, selector, nil, func(found *Selection, home *object, _ bool) *[]string {
		switch last := entryOf(home); {
		case !last.between(source.id, target.id), last.Abort == (last.From == source.id):
			return nil
		case last.Abort && last.Done:
			return &found.Done
		}
		return &found.Due
	})
}

// sort puts each namespace into the list that listFor returns, if any. It is occupied if one of its objects counts.
// The Namespaces are read last: a move marks one before it deletes anything there, so none slips through.
func (s *site) sort(ctx context.Context, selector labels.Selector, counts func(*object) bool,
	listFor func(found *Selection, home *object, occupied bool) *[]string,
) (*Selection, error) {
	found, occupied := &Selection{}, map[string]bool{}
	if counts != nil {
		hidden, err := s.eachExtensionObject(ctx, selector, func(namespace string, obj *object) { occupied[namespace] = occupied[namespace] || counts(obj) })
		if err != nil {
			return nil, err
		}
		found.Notes = hiddenNotes(s, hidden)
	}
	err := eachObject(ctx, s.client.Resource(namespaceResource), selector, func(home *object) error {
		if list := listFor(found, home, occupied[home.GetName()]); list != nil {
			at, _ := slices.BinarySearch(*list, home.GetName())
			*list = slices.Insert(*list, at, home.GetName())
		}
		return nil
	})
	if err != nil {
		return nil, s.errorf("listing the namespaces: %w", err)
	}
	return found, nil
}

// eachExtensionObject visits the extension objects of at least the matching namespaces, and returns the loose kinds that it may not list.
func (s *site) eachExtensionObject(ctx context.Context, selector labels.Selector, visit func(namespace string, obj *object)) (hidden []string, err error) {
	for _, kind := range s.kinds {
		list := func(namespace string) error {
			return eachObject(ctx, s.client.Resource(kind.Resource()).Namespace(namespace), labels.Everything(), func(obj *object) error {
				if s.isExtension(obj) {
					visit(namespaceOf(obj), obj)
				}
				return nil
			})
		}
		if err = list(metav1.NamespaceAll); apierrors.IsForbidden(err) && !kind.Namespaced {
			continue // The plan or backup of each shoot's namespace says so.
		} else if apierrors.IsForbidden(err) { // The credentials may be good for the matching ones.
			err = eachObject(ctx, s.client.Resource(namespaceResource), selector, func(home *object) error { return list(home.GetName()) })
			if kind.Loose && apierrors.IsForbidden(err) {
				hidden, err = append(hidden, kind.GroupKind().String()), nil
			}
		}
		if err != nil {
			return nil, s.errorf("looking for namespaces that have %s: %w", kind.Plural, err)
		}
	}
	return hidden, nil
}

// eachObject holds only a page or two at a time.
func eachObject(ctx context.Context, api dynamic.ResourceInterface, selector labels.Selector, visit func(*object) error) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) { return api.List(ctx, page) })
	pages.PageSize, pages.PageBufferSize = 250, 0
	return pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector.String()}, func(item runtime.Object) error {
		return visit(&object{Unstructured: *item.(*unstructured.Unstructured)})
	})
}
