package statusupdater

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// reread reports whether the provider has read or written the object itself, and so may hold others' changes too.
func (c *Changes[T]) reread() bool {
	return c != nil && c.After.GetResourceVersion() != c.Before.GetResourceVersion()
}

// carry repeats the changes on a version of the object. A changed field is replaced whole, and conditions are
// merged by type.
func (c *Changes[T]) carry(obj T) error {
	if c == nil || reflect.DeepEqual(c.Before, c.After) {
		return nil
	}
	before, after, reread := c.Before, c.After, c.reread()
	if reread && after.GetResourceVersion() == obj.GetResourceVersion() {
		before, reread = objects.Copy(obj), false
	}
	carryConditions(obj, before, after, reread)
	return carryFields(obj, before, after)
}

func carryConditions(obj, before, after actuator.Object, reread bool) {
	for _, old := range before.GetExtensionStatus().GetConditions() {
		if !isOurs(obj, old.Type) && actuator.Condition(after, old.Type) == nil {
			actuator.RemoveCondition(obj, old.Type)
		}
	}
	for _, changed := range after.GetExtensionStatus().GetConditions() {
		old, current := actuator.Condition(before, changed.Type), actuator.Condition(obj, changed.Type)
		overtaken := reread && current != nil && !reflect.DeepEqual(old, current) && !changed.LastUpdateTime.After(current.LastUpdateTime.Time)
		if !isOurs(obj, changed.Type) && !reflect.DeepEqual(old, &changed) && !overtaken {
			actuator.SetCondition(obj, changed)
		}
	}
}

// fields are the members of a JSON object.
type fields map[string]json.RawMessage

func carryFields[T actuator.Object](obj, before, after T) error {
	changes, err := changedFields(before, after)
	if err != nil || len(changes) == 0 {
		return err
	}
	status, err := statusFields(obj)
	if err != nil {
		return err
	}
	maps.Copy(status, changes)
	return replaceStatus(obj, status)
}

// changedFields gives nil, which encodes as null, for a field that was removed.
func changedFields(before, after actuator.Object) (fields, error) {
	old, err := statusFields(before)
	if err != nil {
		return nil, err
	}
	changes, err := statusFields(after)
	if err != nil {
		return nil, err
	}
	for name := range old {
		if _, kept := changes[name]; !kept {
			changes[name] = nil
		}
	}
	reserved := []string{"conditions", "lastOperation", "lastError", "observedGeneration"}
	if contract.TraitsOf(after).GardenletOwnsState {
		reserved = append(reserved, "state")
	}
	maps.DeleteFunc(changes, func(name string, value json.RawMessage) bool {
		return slices.Contains(reserved, name) || bytes.Equal(old[name], value)
	})
	return changes, nil
}

func statusFields(obj actuator.Object) (fields, error) {
	raw, err := patch.StatusJSON(obj)
	if err != nil {
		return nil, err
	}
	status := fields{}
	return status, json.Unmarshal(raw, &status)
}

// replaceStatus goes through JSON, the only way to the status fields that differ from kind to kind. It decodes
// into a blank object, because decoding into a used one would merge where it must replace.
func replaceStatus[T actuator.Object](obj T, status fields) error {
	whole := fields{}
	if err := convert(obj, &whole); err != nil {
		return err
	}
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	whole["status"] = encoded
	rebuilt := objects.Blank(obj)
	if err := convert(whole, rebuilt); err != nil {
		return err
	}
	objects.Assign(obj, rebuilt)
	return nil
}

func convert[From, To any](from From, into To) error {
	raw, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into)
}
