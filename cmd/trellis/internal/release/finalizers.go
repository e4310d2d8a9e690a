package release

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
)

// NoFinalizer says that none of an object's finalizers is the extension's.
const NoFinalizer = "none"

// finalizers tells the extension's finalizer from those of other controllers.
type finalizers struct {
	// own is the extension's. The object need not have it.
	own string
	// suspects may be the extension's, under a name of its author's choice. They are not removed, and hold the deletion.
	suspects []string
	seen     []string
}

func finalizersOf(obj *inventory.Object, named string) finalizers {
	kind, traits := obj.GroupVersionKind(), contract.TraitsOf(obj)
	f := finalizers{own: contract.Finalizer(kind, traits, []string{obj.GetExtensionSpec().GetExtensionType()}), seen: obj.GetFinalizers()}
	switch {
	case slices.Contains(f.seen, f.own), named == NoFinalizer:
		return f
	case slices.Contains(f.seen, named):
		f.own = named
		return f
	}
	// For the kind Extension the name after the group is free, and is often not the object's type.
	likeOwn := func(name string) bool {
		return traits.Gardener && traits.Finalizer == "" && strings.HasPrefix(name, kind.Group+"/")
	}
	statusWriters := managersOf(obj, "f:lastOperation")
	var proven []string
	for _, name := range f.seen {
		writers := managersOf(obj, "v:"+strconv.Quote(name))
		sameWriter := slices.ContainsFunc(writers, func(writer string) bool { return slices.Contains(statusWriters, writer) })
		if sameWriter && likeOwn(name) {
			proven = append(proven, name)
		}
		// Those without a slash, such as foregroundDeletion, are Kubernetes' own.
		if unknown := len(writers) == 0 && obj.Last().Type != "" && strings.Contains(name, "/"); sameWriter || unknown || likeOwn(name) {
			f.suspects = append(f.suspects, name)
		}
	}
	if len(proven) == 1 {
		f.own, f.suspects = proven[0], nil
	}
	return f
}

// managersOf returns who has written a field, as far as the API server recalls.
func managersOf(obj *inventory.Object, field string) (managers []string) {
	for _, entry := range obj.GetManagedFields() {
		if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(strconv.Quote(field))) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// suspectsOn is empty once the extension has said that it is done with the object.
func (f finalizers) suspectsOn(obj *inventory.Object) []string {
	if len(f.suspects) == 0 || obj.Last().Is(typeDelete, gardencorev1beta1.LastOperationStateSucceeded) {
		return nil
	}
	return slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return !slices.Contains(f.suspects, name) })
}
