package fastjson

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
)

// Status encodes an object's status. For Gardener's kinds it leaves the rest alone, which can be a megabyte of files.
func Status(obj runtime.Object) ([]byte, error) {
	if handles(obj) {
		if status := reflect.ValueOf(obj).Elem().FieldByName("Status"); status.IsValid() {
			return json.Marshal(status.Addr().Interface())
		}
	}
	text, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	parts := struct {
		Status json.RawMessage `json:"status"`
	}{Status: []byte("{}")}
	err = Unmarshal(text, &parts)
	return parts.Status, err
}
