// Package inventory finds a cluster's extension objects, of whatever kind, for code that has no Go type for them.
package inventory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/charts"
)

// Kind is a kind of extension object.
type Kind struct {
	// GroupVersionKind has the stored version, if that is served.
	schema.GroupVersionKind
	Plural     string
	ShortNames []string
	Versions   []string
	Namespaced bool
	// Loose kinds have no schema for their status, so only each object can tell whether it is an extension's.
	Loose bool
}

// Resource returns where the API server serves the kind.
func (k Kind) Resource() schema.GroupVersionResource { return k.GroupVersion().WithResource(k.Plural) }

// Kinds returns the kinds whose status has, or may have, the fields lastOperation and state.
func Kinds(ctx context.Context, config *rest.Config) ([]Kind, error) {
	c, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	crds := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		return c.CustomResourceDefinitions().List(ctx, page)
	})
	var found []Kind
	err = crds.EachListItem(ctx, metav1.ListOptions{Limit: 100}, func(crd runtime.Object) error {
		if kind, ok := kindOf(crd.(*apiextensionsv1.CustomResourceDefinition)); ok {
			found = append(found, kind)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the CRDs: %w", err)
	}
	return found, nil
}

// Shipped returns the kinds whose CRDs come with Trellis, for a user who may not list those of a cluster.
func Shipped() ([]Kind, error) {
	crds, err := ShippedCRDs()
	var found []Kind
	for _, crd := range crds {
		if kind, ok := kindOf(crd); ok {
			found = append(found, kind)
		}
	}
	return found, err
}

// ShippedCRDs returns the CRDs that come with Trellis.
func ShippedCRDs() (crds []*apiextensionsv1.CustomResourceDefinition, _ error) {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(charts.CRDs())); ; {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := decoder.Decode(crd); errors.Is(err, io.EOF) {
			return crds, nil
		} else if err != nil {
			return nil, err
		}
		crds = append(crds, crd)
	}
}

// Called reports whether kubectl would take the name for this kind, with or without its group.
func (k Kind) Called(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), "."+k.Group)
	return name == strings.ToLower(k.Kind) || name == k.Plural || slices.Contains(k.ShortNames, name)
}

func kindOf(crd *apiextensionsv1.CustomResourceDefinition) (Kind, bool) {
	served := slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return !v.Served || v.Subresources == nil || v.Subresources.Status == nil || v.Schema == nil || v.Schema.OpenAPIV3Schema == nil
	})
	if len(served) == 0 {
		return Kind{}, false
	}
	best := slices.MaxFunc(served, func(a, b apiextensionsv1.CustomResourceDefinitionVersion) int {
		return cmp.Or(rankStored(a)-rankStored(b), version.CompareKubeAwareVersionStrings(a.Name, b.Name))
	})
	kind := Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: crd.Spec.Group, Version: best.Name, Kind: crd.Spec.Names.Kind},
		Plural:           crd.Spec.Names.Plural,
		ShortNames:       crd.Spec.Names.ShortNames,
		Namespaced:       crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}
	for _, v := range served {
		kind.Versions = append(kind.Versions, v.Name)
	}
	status, declared := best.Schema.OpenAPIV3Schema.Properties["status"]
	if !declared {
		status.XPreserveUnknownFields = best.Schema.OpenAPIV3Schema.XPreserveUnknownFields
	}
	_, hasLastOperation := status.Properties["lastOperation"]
	_, hasState := status.Properties["state"]
	kind.Loose = !hasLastOperation || !hasState
	return kind, !kind.Loose || ptr.Deref(status.XPreserveUnknownFields, false)
}

func rankStored(v apiextensionsv1.CustomResourceDefinitionVersion) int {
	if v.Storage {
		return 1
	}
	return 0
}
