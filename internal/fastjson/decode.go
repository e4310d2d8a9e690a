package fastjson

import (
	"errors"
	"reflect"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// asKubernetes takes what Kubernetes' own decoder takes, which is encoding/json with names matched by case.
var asKubernetes = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.MatchCaseInsensitiveNames(false))

// Unmarshal decodes into an API type.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into, asKubernetes) }

// inOnePass does not read and validate the whole value first. It also refuses struct tags that encoding/json puts up
// with, as the Shoot has, so it is only for the kinds that this package [handles].
func inOnePass(special ...*json.Unmarshalers) json.Options {
	return json.JoinOptions(asKubernetes, jsonv1.ReportErrorsWithLegacySemantics(false),
		json.WithUnmarshalers(json.JoinUnmarshalers(append(special, json.UnmarshalFromFunc(readTime))...)))
}

var (
	whole                = inOnePass()
	withoutManagedFields = inOnePass(json.UnmarshalFromFunc(func(in *jsontext.Decoder, _ *[]metav1.ManagedFieldsEntry) error { return in.SkipValue() }))
)

// readTime is the type's own method, without the decoder that it starts for each of an object's many times.
func readTime(in *jsontext.Decoder, into *metav1.Time) error {
	if in.PeekKind() != '"' {
		return errors.ErrUnsupported
	}
	text, err := in.ReadToken()
	if err != nil {
		return err
	}
	moment, err := time.Parse(time.RFC3339, text.String())
	into.Time = moment.Local()
	return err
}

var (
	gardenersPackage = reflect.TypeFor[extensionsv1alpha1.Cluster]().PkgPath()
	handled          sync.Map
)

// handles is true for the kinds that a test decodes both ways. An author's own may have fields that come out otherwise.
// An author may also build with a later version of Gardener's, so their tags are checked here and not only in that test.
func handles(obj runtime.Object) bool {
	goType := reflect.TypeOf(obj)
	verdict, known := handled.Load(goType)
	if !known {
		verdict = goType.Kind() == reflect.Pointer && goType.Elem().PkgPath() == gardenersPackage && wellTagged(goType, map[reflect.Type]bool{})
		handled.Store(goType, verdict)
	}
	return verdict.(bool)
}

// wellTagged reports whether [inOnePass] takes each struct that a value of the type can hold.
func wellTagged(goType reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[goType] || reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return true
	}
	seen[goType] = true
	switch goType.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return wellTagged(goType.Elem(), seen)
	case reflect.Struct:
		for field := range goType.Fields() {
			if !wellTagged(field.Type, seen) {
				return false
			}
		}
		return json.Unmarshal([]byte("{}"), reflect.New(goType).Interface(), whole) == nil
	}
	return true
}
