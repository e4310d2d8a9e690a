package conformance

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

type (
	crd    = apiextensionsv1.CustomResourceDefinition
	schema = apiextensionsv1.JSONSchemaProps
	// document is a JSON object.
	document = map[string]any
)

func crdOf(kind string) *crd {
	GinkgoHelper()
	i := slices.IndexFunc(gardenerCRDs, func(c *crd) bool { return c.Spec.Names.Kind == kind })
	Expect(i).NotTo(Equal(-1), "Gardener has no CRD for %s", kind)
	return gardenerCRDs[i]
}

func schemaOf(c *crd) *schema { return c.Spec.Versions[0].Schema.OpenAPIV3Schema }

func isNamespaced(c *crd) bool { return c.Spec.Scope == apiextensionsv1.NamespaceScoped }

func requiredFields(s schema) []string { return s.Required }

func allFields(s schema) []string { return slices.Sorted(maps.Keys(s.Properties)) }

// sampleOf returns a value that the schema accepts, with the chosen fields of each object.
func sampleOf(s schema, fields func(schema) []string) any {
	GinkgoHelper()
	switch {
	case len(s.Enum) > 0:
		var value any
		Expect(json.Unmarshal(s.Enum[0].Raw, &value)).To(Succeed())
		return value
	case s.Type == "object":
		object := document{}
		for _, name := range fields(s) {
			object[name] = sampleOf(s.Properties[name], fields)
		}
		return object
	case s.Type == "array":
		return []any{sampleOf(*s.Items.Schema, fields)}
	case s.Type == "boolean":
		return true
	case s.Type == "integer", s.Type == "number", s.XIntOrString:
		return int64(1)
	case s.Format == "date-time":
		return "2026-01-02T03:04:05Z"
	}
	return "text" // It is base64 too.
}

// variant is a value with one thing changed.
type variant struct {
	change string
	value  any
}

// variantsOf takes each part of a value away in turn, replaces it with something odd, and adds an unknown field.
func variantsOf(path string, value any) []variant {
	switch value := value.(type) {
	case document:
		variants := []variant{{path + " is text", "text"}, {path + " has an unknown field", with(value, "unknown", "text")}}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			variants = append(variants, variant{path + "." + name + " is missing", with(value, name, nil)})
			for _, inner := range variantsOf(path+"."+name, value[name]) {
				variants = append(variants, variant{inner.change, with(value, name, inner.value)})
			}
		}
		return variants
	case []any:
		variants := []variant{{path + " is empty", []any{}}}
		for _, inner := range variantsOf(path+"[0]", value[0]) {
			variants = append(variants, variant{inner.change, []any{inner.value}})
		}
		return variants
	case string:
		return []variant{{path + " is odd text", "-?"}, {path + " is a number", int64(1)}}
	}
	return []variant{{path + " is negative", int64(-1)}, {path + " is text", "-?"}}
}

// with returns a copy in which one field is set, or for nil removed.
func with(object document, name string, value any) document {
	changed := maps.Clone(object)
	if changed[name] = value; value == nil {
		delete(changed, name)
	}
	return changed
}
