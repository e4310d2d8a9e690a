package migration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// mention is an object that an extension object names.
type mention struct {
	ref
	namespace string
	// inState is set for what status.resources names, which is part of the state.
	inState bool
	// fallback is set for a default that need not exist, and of which the target may well have its own.
	fallback bool
}

// mentions finds references by the conventions of Kubernetes' APIs, since a kind's Go type is not at hand.
func mentions(obj *object) []mention {
	resources, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "resources")
	state, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "state")
	found := mentionsIn("resources", resources)
	for i := range found {
		found[i].inState = true
	}
	// Elsewhere a kind and a name may be anything, such as a manifest for another cluster.
	others := slices.DeleteFunc(slices.Concat(mentionsIn("spec", obj.Object["spec"]), mentionsIn("state", state)),
		func(m mention) bool { return !m.copiable() })
	return slices.Concat(found, others, implied(obj))
}

func (m mention) copiable() bool { return m.kind == secretKind || m.kind == configMapKind }

func mentionsIn(field string, value any) (found []mention) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, mentionsIn(strings.TrimSuffix(field, "s"), item)...)
		}
	case string:
		if kind, ok := kindNamedBy(field, "name", "ref"); ok && value != "" {
			found = append(found, mention{ref: ref{kind, value}})
		}
	case map[string]any:
		text := func(key string) string { s, _ := value[key].(string); return s }
		kind, ok := kindNamedBy(field, "", "ref", "keyref", "reference")
		if text("kind") != "" {
			kind, ok = schema.FromAPIVersionAndKind(cmp.Or(text("apiVersion"), "v1"), text("kind")), true
		}
		if ok && text("name") != "" {
			found = append(found, mention{ref: ref{kind, text("name")}, namespace: text("namespace")})
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, mentionsIn(key, value[key])...)
		}
	}
	return found
}

// kindNamedBy knows fields such as secretRef, userDataSecretRef and configMapName.
func kindNamedBy(field string, endings ...string) (schema.GroupVersionKind, bool) {
	for _, kind := range []schema.GroupVersionKind{secretKind, configMapKind} {
		for _, ending := range endings {
			if strings.HasSuffix(strings.ToLower(field), strings.ToLower(kind.Kind)+ending) {
				return kind, true
			}
		}
	}
	return schema.GroupVersionKind{}, false
}

// included returns the objects that [Options.Include] names.
func (s *site) included(ctx context.Context, patterns []string) ([]*object, error) {
	var found []*object
	for _, pattern := range patterns {
		resource, name, one := strings.Cut(pattern, "/")
		kind, err := s.includable(resource)
		if err != nil {
			return nil, s.errorf("cannot include %q: %w", pattern, err)
		}
		all, err := s.list(ctx, []schema.GroupVersionKind{kind})
		if err != nil {
			return nil, err
		}
		if all = slices.DeleteFunc(all, func(obj *object) bool { return one && obj.GetName() != name }); one && len(all) == 0 {
			return nil, s.errorf("cannot include %q: the namespace %s has no such object", pattern, s.namespace)
		}
		// Extension objects move by the protocol, and never as plain copies. The target has built-in ones of its own.
		_, mixed := s.kind(kind.GroupKind())
		found = append(found, slices.DeleteFunc(all, func(obj *object) bool { return mixed && s.isExtension(obj) || builtIn(obj.String()) })...)
	}
	return found, nil
}

func (s *site) includable(resource string) (schema.GroupVersionKind, error) {
	kind, err := s.mapper.KindFor(schema.ParseGroupResource(strings.ToLower(resource)).WithVersion(""))
	if err != nil || resource == "" {
		return kind, fmt.Errorf("there is no resource %q; kubectl api-resources lists them", resource)
	}
	mapping, err := s.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err == nil && mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		err = fmt.Errorf("%s is not part of a namespace; copy it with kubectl", kind.Kind)
	}
	return kind, err
}
