package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	ext "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/inventory"
)

var (
	// validKind leaves room, within a DNS label, for the kind's list and plural.
	validKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,57}$`)
	// takenKind matches the names that the package of a kind has for other things.
	takenKind     = regexp.MustCompile(`(List|Spec|Status)$|^(AddToScheme|SchemeGroupVersion)$`)
	reservedGroup = regexp.MustCompile(`(^|\.)(k8s\.io|kubernetes\.io)$|^(trellis\.dev|extensions\.gardener\.cloud)$`)
)

func ownKind(name, group string) (kind, error) {
	switch group = strings.ToLower(group); {
	case !validKind.MatchString(name):
		return kind{}, fmt.Errorf("%q cannot name a kind; use up to 58 letters and digits, and start with a capital, as in Widget.%s", name, group)
	case takenKind.MatchString(name):
		return kind{}, fmt.Errorf("%q cannot name a kind, because its Go package needs such names for other things; choose another", name)
	case len(validation.IsDNS1123Subdomain(plural(name)+"."+group)) > 0 || !strings.Contains(group, "."):
		return kind{}, fmt.Errorf("%q cannot name an API group; use a domain of yours, as in %s.example.com", group, name)
	case reservedGroup.MatchString(group):
		return kind{}, fmt.Errorf("the API group %s is taken; use a domain of yours, as in %s.example.com", group, name)
	}
	return kind{Kind: groupKind{group, name}, Fields: "obj.Spec.Size", Spec: []string{"size: 1"}}, nil
}

var (
	sibilantEnd   = regexp.MustCompile(`(s|x|z|ch|sh)$`)
	consonantAndY = regexp.MustCompile(`[^aeiou]y$`)
)

func plural(kindName string) string {
	switch word := strings.ToLower(kindName); {
	case sibilantEnd.MatchString(word):
		return word + "es"
	case consonantAndY.MatchString(word):
		return strings.TrimSuffix(word, "y") + "ies"
	default:
		return word + "s"
	}
}

// crd starts from that of the kind Extension, which has just the default spec and status. It takes the place of
// controller-gen, whose download and build would take minutes.
func (k kind) crd() ([]byte, error) {
	shipped, err := inventory.ShippedCRDs()
	if err != nil {
		return nil, err
	}
	crd := shipped[slices.IndexFunc(shipped, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Names.Kind == ext.ExtensionResource
	})]
	crd.Spec.Group = k.Kind.Group
	crd.Spec.Names = apiextensionsv1.CustomResourceDefinitionNames{
		Kind: k.Kind.Name, ListKind: k.Kind.Name + "List", Plural: k.Resource(), Singular: strings.ToLower(k.Kind.Name),
	}
	version := &crd.Spec.Versions[0]
	for i := range version.AdditionalPrinterColumns {
		version.AdditionalPrinterColumns[i].Description = ""
	}
	version.Schema.OpenAPIV3Schema.Properties["spec"].Properties["size"] = apiextensionsv1.JSONSchemaProps{Type: "integer", Format: "int32"}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	fields["metadata"] = map[string]any{"name": k.Resource() + "." + k.Kind.Group}
	return yaml.Marshal(fields)
}
