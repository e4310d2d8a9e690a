package fastjson

import (
	"reflect"

	"github.com/go-json-experiment/json"
)

var Handles = handles

func WellTagged(goType reflect.Type) bool { return wellTagged(goType, map[reflect.Type]bool{}) }

func UnmarshalInOnePass(data []byte, into any) error { return json.Unmarshal(data, into, whole) }
