package controlplane

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/yamlfile"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/internal/rawjson"
)

// parseKubeletConfig formats the file as the Go type has it, which is what Gardener's library writes, and adds the
// fields that the type lacks.
func parseKubeletConfig(data []byte) (*kubeletv1beta1.KubeletConfiguration, func() ([]byte, error), error) {
	if err := yamlfile.Check(data, yamlfile.Limits{Text: 1 << 20, Values: 50_000}); err != nil {
		return nil, nil, err
	}
	sent, err := yaml.YAMLToJSON(data)
	if err != nil {
		return nil, nil, err
	}
	kind := kubeletv1beta1.SchemeGroupVersion.WithKind("KubeletConfiguration")
	config := &kubeletv1beta1.KubeletConfiguration{}
	if err := utiljson.Unmarshal(sent, config); err != nil {
		return nil, nil, err
	}
	if version := kind.GroupVersion().String(); cmp.Or(config.Kind, kind.Kind) != kind.Kind || cmp.Or(config.APIVersion, version) != version {
		return nil, nil, fmt.Errorf("it has kind %q and apiVersion %q; make it a %s of %s", config.Kind, config.APIVersion, kind.Kind, version)
	}
	encode := func() ([]byte, error) {
		config.SetGroupVersionKind(kind)
		return json.Marshal(config)
	}
	before, err := encode()
	return config, func() ([]byte, error) {
		after, err := encode()
		if err != nil {
			return nil, err
		}
		if whole := withUnknown(before, sent, reflect.TypeOf(config)); !bytes.Equal(whole, before) {
			if after, err = carryOver(whole, before, after); err != nil {
				return nil, err
			}
		}
		return yaml.JSONToYAML(after)
	}, err
}

// carryOver makes in whole the changes that lead from before to after.
func carryOver(whole, before, after []byte) ([]byte, error) {
	operations, err := json.Marshal(rawjson.Patch(whole, before, after))
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(operations)
	if err != nil {
		return nil, err
	}
	return patch.Apply(whole)
}

// withUnknown returns known, which is sent as the type encodes it, with the fields of sent that the type lacks. Only the
// type can tell those from the empty ones that it leaves out. If there are none, the result is known itself.
func withUnknown(known, sent json.RawMessage, t reflect.Type) json.RawMessage {
	switch t.Kind() {
	case reflect.Pointer:
		return withUnknown(known, sent, t.Elem())
	case reflect.Slice:
		var items, sentItems []json.RawMessage
		if json.Unmarshal(known, &items) != nil || json.Unmarshal(sent, &sentItems) != nil || len(items) != len(sentItems) {
			return known
		}
		changed := false
		for i, item := range items {
			items[i] = withUnknown(item, sentItems[i], t.Elem())
			changed = changed || !bytes.Equal(items[i], item)
		}
		return encodeIf(changed, items, known)
	case reflect.Struct, reflect.Map:
		members, changed := rawjson.Members(known), false
		if members == nil {
			members = rawjson.Object{}
		}
		for key, value := range rawjson.Members(sent) {
			if member := memberType(t, key); member != nil {
				value = withUnknown(members[key], value, member)
			}
			if !bytes.Equal(value, members[key]) {
				members[key], changed = value, true
			}
		}
		return encodeIf(changed, members, known)
	default:
		return known
	}
}

func encodeIf[T []json.RawMessage | rawjson.Object](changed bool, parts T, otherwise []byte) []byte {
	if !changed {
		return otherwise
	}
	encoded, _ := json.Marshal(parts) // They are all pieces of valid JSON.
	return encoded
}

// memberType returns the type that a map or struct decodes a key into, or nil.
func memberType(t reflect.Type, key string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			if inlined := memberType(field.Type, key); inlined != nil {
				return inlined
			}
		} else if field.IsExported() && cmp.Or(name, field.Name) == key {
			return field.Type
		}
	}
	return nil
}
