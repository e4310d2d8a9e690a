package statusedit

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Carry repeats on obj the status changes that an actuator made between before and after. A changed field is
// replaced whole and conditions are merged by type. What belongs to the framework is left alone.
func Carry[T actuator.Object](obj, before, after T) error {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	// An actuator that patches the object itself gets others' changes back in the reply.
	reread := after.GetResourceVersion() != before.GetResourceVersion()
	if reread && after.GetResourceVersion() == obj.GetResourceVersion() {
		before, reread = objects.Copy(obj), false
	}
	carryConditions(obj, before, after, reread)
	return carryFields(obj, before, after)
}

func carryConditions(obj, before, after actuator.Object, reread bool) {
	for _, old := range before.GetExtensionStatus().GetConditions() {
		if !ownsCondition(obj, old.Type) && actuator.Condition(after, old.Type) == nil {
			actuator.RemoveCondition(obj, old.Type)
		}
	}
	for _, changed := range after.GetExtensionStatus().GetConditions() {
		old, current := actuator.Condition(before, changed.Type), actuator.Condition(obj, changed.Type)
		overtaken := reread && current != nil && !reflect.DeepEqual(old, current) && !changed.LastUpdateTime.After(current.LastUpdateTime.Time)
		if !ownsCondition(obj, changed.Type) && !reflect.DeepEqual(old, &changed) && !overtaken {
			actuator.SetCondition(obj, changed)
		}
	}
}

func ownsCondition(obj actuator.Object, conditionType gardencorev1beta1.ConditionType) bool {
	return conditionType == actuator.ConditionReady || conditionType == extensionsv1alpha1.ConditionTypeCreated && contract.TraitsOf(obj).TracksCreated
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
