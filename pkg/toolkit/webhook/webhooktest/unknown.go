package webhooktest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

const (
	unknownRule  = "It keeps unknown fields"
	unknownField = "fieldOfALaterVersion"
)

// unknownValue is the value of the added field. It is an object, so that decoding fails where the field was added to a
// map of strings or quantities, and is no unknown field at all.
func unknownValue() map[string]any { return map[string]any{"isUnknown": true} }

// place is a JSON object somewhere within the sample. follow finds the same object in a mutated copy.
type place struct {
	path   string
	object map[string]any
	follow func(result any) any
}

// checkUnknownFields sends the sample with one more field, in each of its objects in turn.
func (c *caller) checkUnknownFields(result []byte, empty func() client.Object) {
	c.t.Helper()
	sample, plain := c.tree(c.sample), c.tree(result)
	for _, p := range places("", sample, func(root any) any { return root }) {
		if _, stays := p.follow(plain).(map[string]any); !stays {
			continue
		}
		p.object[unknownField] = unknownValue()
		sent, err := json.Marshal(sample)
		c.must(err)
		delete(p.object, unknownField)
		if !c.isField(sent, p, empty()) {
			continue
		}
		// To refuse the field is not to lose it.
		if got, denial := c.result(sent, c.ask(sent, c.old)); denial == nil && !p.hasUnknown(c.tree(got)) {
			c.broke(unknownRule, fmt.Sprintf("The field %s.%s was lost.", p.path, unknownField),
				"Change an embedded or unstructured document as a map. Your own type drops what it does not know.")
		}
	}
	if c.request.Kind.Kind == extensionsv1alpha1.OperatingSystemConfigResource {
		c.checkKubeletConfig()
	}
}

// isField reports whether the type drops the added field or keeps it whole. Otherwise it took it for an entry of a map.
func (c *caller) isField(sent []byte, p place, obj client.Object) bool {
	c.t.Helper()
	if utiljson.Unmarshal(sent, obj) != nil {
		return false
	}
	seen, err := json.Marshal(obj)
	c.must(err)
	return !bytes.Contains(seen, []byte(unknownField)) || p.hasUnknown(c.tree(seen))
}

func (p place) hasUnknown(root any) bool {
	object, _ := p.follow(root).(map[string]any)
	return reflect.DeepEqual(object[unknownField], unknownValue())
}

func places(path string, value any, follow func(any) any) (all []place) {
	switch value := value.(type) {
	case map[string]any:
		all = append(all, place{path, value, follow})
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key == "labels" || key == "annotations" { // Maps, though an unstructured sample cannot tell.
				continue
			}
			all = append(all, places(path+"."+key, value[key], func(root any) any {
				parent, _ := follow(root).(map[string]any)
				return parent[key]
			})...)
		}
	case []any:
		for i, item := range value {
			// An item that could be taken for another cannot be followed.
			if id := identity(item); len(withIdentity(value, id)) == 1 {
				all = append(all, places(fmt.Sprintf("%s[%d]", path, i), item, func(root any) any {
					list, _ := follow(root).([]any)
					if found := withIdentity(list, id); len(found) == 1 {
						return found[0]
					}
					return nil
				})...)
			}
		}
	}
	return all
}

func withIdentity(list []any, id string) []any {
	return slices.DeleteFunc(slices.Clone(list), func(item any) bool { return identity(item) != id })
}

// identity is an item's name or path, or else all its plain values.
func identity(item any) string {
	object, _ := item.(map[string]any)
	if name, path := object["name"], object["path"]; name != nil || path != nil {
		return fmt.Sprint(name, path)
	}
	plain := maps.Clone(object)
	maps.DeleteFunc(plain, func(_ string, value any) bool {
		kind := reflect.ValueOf(value).Kind()
		return kind == reflect.Map || kind == reflect.Slice
	})
	return fmt.Sprint(plain)
}

func (c *caller) checkKubeletConfig() {
	c.t.Helper()
	config, file := c.kubeletConfig(c.sample)
	fields := map[string]any{}
	if data, err := osconfig.Decode(file); err != nil || yaml.Unmarshal(data, &fields) != nil || len(fields) == 0 {
		return // There is no such file.
	}
	fields[unknownField] = unknownValue()
	data, err := yaml.Marshal(fields)
	c.must(err)
	marked, err := osconfig.Encode(data, file.Encoding)
	c.must(err)
	*file = *marked
	sent, err := json.Marshal(config)
	c.must(err)

	_, file = c.kubeletConfig(c.admitted(sent, c.old))
	if data, err := osconfig.Decode(file); err == nil && !bytes.Contains(data, []byte(unknownField)) {
		c.broke(unknownRule, fmt.Sprintf("The field %s of the kubelet's configuration was lost.", unknownField),
			"Change that file with controlplane.Hooks.KubeletConfig.")
	}
}

func (c *caller) kubeletConfig(raw []byte) (*extensionsv1alpha1.OperatingSystemConfig, *extensionsv1alpha1.FileContentInline) {
	c.t.Helper()
	config := &extensionsv1alpha1.OperatingSystemConfig{}
	c.must(utiljson.Unmarshal(raw, config))
	if file := edit.Find(config.Spec.Files, constants.OperatingSystemConfigFilePathKubeletConfig); file != nil {
		return config, file.Content.Inline
	}
	return config, nil
}

func (c *caller) tree(raw []byte) (root any) {
	c.t.Helper()
	c.must(utiljson.Unmarshal(raw, &root))
	return root
}
