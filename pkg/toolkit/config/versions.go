package config

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// convert reads a document in its own version, so that it gets that version's defaults, and makes a C of it.
func (f Format[C]) convert(document []byte, config *C, path *field.Path) field.ErrorList {
	target, ok := any(config).(runtime.Object)
	if !ok {
		return field.ErrorList{field.InternalError(path, fmt.Errorf("%T is no runtime.Object; leave out Format.Scheme", config))}
	}
	kinds, _, err := f.Scheme.ObjectKinds(target)
	if err != nil {
		return field.ErrorList{field.InternalError(path, fmt.Errorf("%T is not in Format.Scheme; add it", config))}
	}
	kind, errs := f.versionOf(document, kinds[0].GroupKind(), path)
	if len(errs) > 0 {
		return errs
	}
	versioned := target
	if !slices.Contains(kinds, kind) {
		versioned, _ = f.Scheme.New(kind) // versionOf returns only what the Scheme has.
	}
	if errs := unmarshal(document, versioned, f.Lenient, path); len(errs) > 0 {
		return errs
	}
	f.Scheme.Default(versioned)
	if versioned == target {
		return nil
	}
	// Generated conversions lead only to and from the internal version.
	if hub, missing := f.Scheme.New(kind.GroupKind().WithVersion(runtime.APIVersionInternal)); missing == nil && kinds[0].Version != runtime.APIVersionInternal {
		err, versioned = f.Scheme.Convert(versioned, hub, nil), hub
	}
	if err == nil {
		err = f.Scheme.Convert(versioned, target, nil)
	}
	if err != nil {
		return field.ErrorList{invalid(path, fmt.Sprintf("cannot be converted from %s: %v", kind.GroupVersion(), err))}
	}
	return nil
}

func (f Format[C]) versionOf(document []byte, kind schema.GroupKind, path *field.Path) (none schema.GroupVersionKind, errs field.ErrorList) {
	var stated metav1.TypeMeta
	if errs := unmarshal(document, &stated, true, path); len(errs) > 0 {
		return none, errs
	}
	if stated.Kind != "" && stated.Kind != kind.Kind {
		return none, field.ErrorList{field.NotSupported(path.Child("kind"), stated.Kind, []string{kind.Kind})}
	}
	var versions []string
	for _, version := range f.Scheme.PrioritizedVersionsForGroup(kind.Group) {
		if f.Scheme.Recognizes(version.WithKind(kind.Kind)) {
			versions = append(versions, version.String())
		}
	}
	switch {
	case len(versions) == 0:
		return none, field.ErrorList{field.InternalError(path, fmt.Errorf("no version of %s is in Format.Scheme; add one", kind))}
	case slices.Contains(versions, stated.APIVersion):
		return schema.FromAPIVersionAndKind(stated.APIVersion, kind.Kind), nil
	case stated.APIVersion != "":
		return none, field.ErrorList{field.NotSupported(path.Child("apiVersion"), stated.APIVersion, versions)}
	case len(versions) == 1 || string(document) == "{}":
		return schema.FromAPIVersionAndKind(versions[0], kind.Kind), nil
	}
	return none, field.ErrorList{field.Required(path.Child("apiVersion"), fmt.Sprintf("set it to one of %q", versions))}
}
