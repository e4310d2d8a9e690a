package doctor

import (
	"context"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/presence"
)

// labelProtected is on the CRDs that Gardener installs. They follow its version, and are not ours to replace.
const labelProtected = "gardener.cloud/deletion-protected"

type crd = apiextensionsv1.CustomResourceDefinition

func (d *Doctor) crds(ctx context.Context) (findings []Finding, _ error) {
	api, err := apiextensionsclient.NewForConfig(d.Session.Config)
	if err != nil {
		return nil, err
	}
	shipped, err := inventory.ShippedCRDs()
	if err != nil {
		return nil, err
	}
	installed, underGardener := map[string]*crd{}, false
	for _, want := range shipped {
		if found, err := api.CustomResourceDefinitions().Get(ctx, want.Name, metav1.GetOptions{}); err == nil {
			installed[want.Name], underGardener = found, underGardener || found.Labels[labelProtected] != ""
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	cure := "Run: trellis crds | kubectl apply --server-side --force-conflicts -f -" + d.Session.FlagsIn("")
	if underGardener {
		cure = "Apply that one CRD from the output of trellis crds. Leave the others to Gardener."
	}
	for _, want := range shipped {
		optional := underGardener || want.Spec.Group == resourcesv1alpha1.SchemeGroupVersion.Group
		switch found := installed[want.Name]; {
		case found == nil && optional && !d.announced(want):
		case found == nil:
			findings = append(findings, Finding{"The CRD " + want.Name + " is not installed.", cure})
		case found.DeletionTimestamp != nil:
			findings = append(findings, Finding{"The CRD " + want.Name + " is being deleted, and with it all its objects.",
				"That cannot be undone, and destroys what they made. trellis release leaves standing what is left."})
		case found.Labels[labelProtected] == "" && faultOf(found, want) != "":
			findings = append(findings, Finding{"The CRD " + want.Name + " " + faultOf(found, want) + ".", cure})
		}
	}
	return findings, nil
}

func (d *Doctor) announced(want *crd) bool {
	return slices.ContainsFunc(d.Board.Census.Extensions, func(e presence.Extension) bool {
		return e.HasKind(schema.GroupKind{Group: want.Spec.Group, Kind: want.Spec.Names.Kind})
	})
}

func faultOf(found, want *crd) string {
	if !apihelpers.IsCRDConditionTrue(found, apiextensionsv1.Established) {
		return "is not established"
	}
	for _, version := range want.Spec.Versions {
		if !apihelpers.HasServedCRDVersion(found, version.Name) {
			return "does not serve the version " + version.Name
		}
		has := found.Spec.Versions[slices.IndexFunc(found.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version.Name })]
		if hasStatus(version) && !hasStatus(has) {
			return "has no status subresource"
		}
		if field := missingField(has.Schema.OpenAPIV3Schema, version.Schema.OpenAPIV3Schema); field != "" {
			return "is out of date: it lacks the field " + field[1:] + ", which the API server then drops"
		}
	}
	return ""
}

func hasStatus(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return v.Subresources != nil && v.Subresources.Status != nil
}

// missingField returns the path, after a dot, of a field that only the wanted schema keeps.
func missingField(has, want *apiextensionsv1.JSONSchemaProps) string {
	if has.XPreserveUnknownFields != nil && *has.XPreserveUnknownFields {
		return ""
	}
	if has.Items != nil && has.Items.Schema != nil && want.Items != nil && want.Items.Schema != nil {
		return missingField(has.Items.Schema, want.Items.Schema)
	}
	for _, name := range slices.Sorted(maps.Keys(want.Properties)) {
		if inner, kept := has.Properties[name]; !kept {
			return "." + name
		} else if below := missingField(&inner, new(want.Properties[name])); below != "" {
			return "." + name + below
		}
	}
	return ""
}
