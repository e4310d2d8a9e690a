package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
)

// unmarshal decodes JSON into what the pointer into points to.
func unmarshal(document []byte, into any, lenient bool, path *field.Path) (errs field.ErrorList) {
	findings, err := strictjson.UnmarshalStrict(document, into)
	if err != nil {
		try := func(part []byte) error {
			return strictjson.UnmarshalCaseSensitivePreserveInts(part, reflect.New(reflect.TypeOf(into).Elem()).Interface())
		}
		return field.ErrorList{locate(document, err, try, path, 0)}
	}
	for _, finding := range findings {
		found, ok := errors.AsType[strictjson.FieldError](finding)
		if lenient || !ok {
			continue
		}
		switch name := found.FieldPath(); {
		case strings.HasPrefix(finding.Error(), "duplicate"):
			errs = append(errs, field.Forbidden(path.Child(printable(name)), "is set twice; keep one"))
		case name != "apiVersion" && name != "kind":
			errs = append(errs, field.Forbidden(path.Child(printable(name)), "unknown field; correct its spelling and case, or remove it"))
		}
	}
	return errs
}

// maxDepth bounds the work of locate, which reads a value again for each level.
const maxDepth = 16

// locate finds the field that a value fails for, by trying its parts one at a time. The decoder names no list index, and no
// field at all for a type that parses itself, such as a duration or a quantity.
func locate(value []byte, err error, try func([]byte) error, path *field.Path, depth int) *field.Error {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case depth == maxDepth:
	case json.Unmarshal(value, &object) == nil && try([]byte("{}")) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			quoted, _ := json.Marshal(key)
			alone := func(part []byte) error { return try(fmt.Appendf(nil, "{%s:%s}", quoted, part)) }
			if err := alone(object[key]); err != nil {
				return locate(object[key], err, alone, path.Child(printable(key)), depth+1)
			}
		}
	case json.Unmarshal(value, &list) == nil && try([]byte("[]")) == nil:
		alone := func(part []byte) error { return try(fmt.Appendf(nil, "[%s]", part)) }
		for i, item := range list {
			if err := alone(item); err != nil {
				return locate(item, err, alone, path.Index(i), depth+1)
			}
		}
	}
	return invalid(path, explain(err))
}

func explain(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return printable(err.Error())
	}
	switch wanted := reflect.Zero(mismatch.Type); {
	case wanted.CanInt(), wanted.CanUint():
		return fmt.Sprintf("must be a whole number that fits %s, without quotes", wanted.Kind())
	case wanted.CanFloat():
		return "must be a number, without quotes"
	case wanted.Kind() == reflect.Bool:
		return "must be true or false, without quotes"
	case wanted.Kind() == reflect.String:
		return "must be text; put a number, or a word such as no, in quotes"
	case wanted.Kind() == reflect.Slice, wanted.Kind() == reflect.Array:
		return "must be a list"
	}
	return "must be a mapping of names to values"
}

// printable keeps a user's text from passing for more than text in a log or terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
