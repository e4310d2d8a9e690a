package chart

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// appliedAnnotation holds the JSON of the type applied, from which the next update learns what the chart has dropped.
	appliedAnnotation = "trellis.dev/applied"
	appliedVersion    = 1
)

// applied is what the chart last said of an object, without the values, which may be secret.
type applied struct {
	Version int `json:"version"`
	// Digest changes with anything that the chart says, and so also when it drops a field from an item of a list.
	Digest string   `json:"digest"`
	Fields fieldSet `json:"fields"`
}

// fieldSet has the keys of nested maps. A list counts as one field.
type fieldSet map[string]fieldSet

// prepare puts a rendered object into the form in which the server returns it, and annotates it.
func prepare(obj *unstructured.Unstructured) error {
	delete(obj.Object, "status")
	dropNulls(obj.Object)
	if obj.GetAPIVersion() == "v1" && obj.GetKind() == "Secret" {
		texts, _, err := unstructured.NestedStringMap(obj.Object, "stringData")
		if err != nil {
			return err
		}
		delete(obj.Object, "stringData")
		for key, text := range texts {
			if err := unstructured.SetNestedField(obj.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key); err != nil {
				return err
			}
		}
	}
	content, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	record, err := json.Marshal(applied{appliedVersion, fmt.Sprintf("%.16x", sha256.Sum256(content)), fieldsOf(obj.Object)})
	if err != nil {
		return err
	}
	return unstructured.SetNestedField(obj.Object, string(record), "metadata", "annotations", appliedAnnotation)
}

func dropNulls(fields map[string]any) {
	for key, value := range fields {
		if nested, isMap := value.(map[string]any); isMap {
			dropNulls(nested)
		} else if value == nil {
			delete(fields, key)
		}
	}
}

func fieldsOf(value any) fieldSet {
	set := fieldSet{}
	fields, _ := value.(map[string]any)
	for key, value := range fields {
		set[key] = fieldsOf(value)
	}
	return set
}

// modestQuantity keeps out a tenant's text such as 1e-999999999, which ParseQuantity would work out to the last digit.
var modestQuantity = regexp.MustCompile(`^[+-]?[0-9.]{1,30}([a-zA-Z]{0,2}|[eE][+-]?[0-9]{1,2})$`)

// covers reports whether the live value has all that is wanted. The server adds defaults, leaves out what is empty,
// and respells quantities.
func covers(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range wanted {
			if !covers(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, wanted, covers)
	}
	if live == nil || live == wanted {
		return live == wanted || reflect.ValueOf(wanted).IsZero()
	}
	text := fmt.Sprint(wanted)
	if !modestQuantity.MatchString(text) {
		return false
	}
	quantity, err := resource.ParseQuantity(text)
	return err == nil && live == quantity.String()
}

// update takes from the live object what the chart said last time, and lays over it what it says now.
func update(live, wanted *unstructured.Unstructured) error {
	var last applied
	// An annotation that cannot be read is like none: nothing is known to be ours, so nothing is removed.
	_ = json.Unmarshal([]byte(live.GetAnnotations()[appliedAnnotation]), &last)
	if last.Version > appliedVersion {
		return fmt.Errorf("a newer release wrote its annotation %s; upgrade, or remove the annotation", appliedAnnotation)
	}
	merge(live.Object, wanted.Object, last.Fields)
	return nil
}

func merge(live, wanted map[string]any, last fieldSet) {
	for key, fields := range last {
		if _, kept := wanted[key]; kept {
			continue
		}
		nested, _ := live[key].(map[string]any)
		if merge(nested, nil, fields); len(nested) == 0 {
			delete(live, key)
		}
	}
	for key, value := range wanted {
		from, isMap := value.(map[string]any)
		into, wasMap := live[key].(map[string]any)
		// The server refuses the defaults that it gave to a rollout strategy of another type.
		otherStrategy := strings.HasSuffix(strings.ToLower(key), "strategy") && !covers(into["type"], from["type"])
		if isMap && wasMap && !otherStrategy {
			merge(into, from, last[key])
		} else {
			live[key] = value
		}
	}
}
