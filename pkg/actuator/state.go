package actuator

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
)

// State decodes status.state, or returns the zero S if there is none. Unknown fields are ignored, because
// another version of the provider may have written it; give S a version field.
func State[S any](obj Object) (S, error) {
	return decodeStatus[S]("state", obj.GetExtensionStatus().GetState())
}

// SetState encodes status.state, which moves with the object to another cluster. S must encode as a JSON object.
// Members whose value is null are not stored.
func SetState[S any](obj Object, state S) error {
	encoded, err := encodeStatus("state", state)
	if err == nil {
		obj.GetExtensionStatus().SetState(encoded)
	}
	return err
}

// ProviderStatus decodes status.providerStatus as [State] decodes status.state.
func ProviderStatus[S any](obj Object) (S, error) {
	return decodeStatus[S]("providerStatus", obj.GetExtensionStatus().GetProviderStatus())
}

// SetProviderStatus encodes status.providerStatus, which stays behind when the object moves.
func SetProviderStatus[S any](obj Object, status S) error {
	encoded, err := encodeStatus("providerStatus", status)
	if err != nil {
		return err
	}
	// Gardener's Status interface has a getter for this field, but no setter.
	field := reflect.Indirect(reflect.ValueOf(obj.GetExtensionStatus())).FieldByName("ProviderStatus")
	if !field.CanSet() || field.Type() != reflect.TypeFor[*runtime.RawExtension]() {
		return fmt.Errorf("%T has no status.providerStatus; embed Gardener's DefaultStatus in its status", obj)
	}
	field.Set(reflect.ValueOf(encoded))
	return nil
}

func decodeStatus[S any](field string, extension *runtime.RawExtension) (S, error) {
	var value, none S
	raw, err := bytesOf(extension)
	if err == nil && raw != nil {
		err = json.Unmarshal(raw, &value)
	}
	if err != nil {
		return none, fmt.Errorf("status.%s cannot be read as %T: %w", field, value, err)
	}
	return value, nil
}

func encodeStatus[S any](field string, value S) (*runtime.RawExtension, error) {
	raw, err := json.Marshal(value)
	switch {
	case err != nil:
		return nil, fmt.Errorf("status.%s cannot be encoded: %w", field, err)
	case string(raw) == "null":
		return nil, nil
	case raw[0] != '{':
		return nil, fmt.Errorf("status.%s must be a JSON object, which %T is not; put it in a struct", field, value)
	}
	return &runtime.RawExtension{Raw: raw}, nil
}
