// Package config decodes what an extension is configured with: a providerConfig, in an actuator or a webhook, and the
// extension's own file. It converts between versions, fills in defaults and validates, and each error names its field.
package config

import (
	"encoding/json"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/internal/yamlfile"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Format says how a document becomes a C. Its zero value reads a plain struct strictly, whatever the document's apiVersion
// and kind. An absent document is read as an empty one, so it gets the defaults, and is validated.
type Format[C any] struct {
	// Scheme, if set, has C, usually an internal type, and the versions of its kind with their defaults and conversions.
	// A document must then name its apiVersion, unless there is only one or the document is empty.
	Scheme *runtime.Scheme
	// Default, if set, fills in what is left open, after the Scheme's defaults.
	Default func(*C)
	// Validate, if set, checks the result. The path is that of the document, and nil for a file.
	Validate func(*C, *field.Path) field.ErrorList
	// Lenient passes over unknown fields. Set it for what is already stored, such as a status or an update's old object.
	Lenient bool
}

// ProviderConfig decodes an object's spec.providerConfig. The error is terminal, and coded as a configuration problem.
func (f Format[C]) ProviderConfig(obj actuator.Object) (*C, error) {
	config, errs := f.Decode(obj.GetExtensionSpec().GetProviderConfig(), field.NewPath("spec", "providerConfig"))
	if len(errs) > 0 {
		err := fmt.Errorf("spec.providerConfig is invalid: %w", errs.ToAggregate())
		return nil, actuator.Terminal(actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem))
	}
	return config, nil
}

// fieldLimits allow as many bytes as an API server takes.
var fieldLimits = yamlfile.Limits{Text: 3 << 20, UniqueKeys: true}

// Decode decodes the document that an object has at path. It returns either a C or errors.
func (f Format[C]) Decode(raw *runtime.RawExtension, path *field.Path) (*C, field.ErrorList) {
	var document []byte
	var err error
	switch {
	case raw == nil:
	case len(raw.Raw) > 0:
		document, err = onlyDocument(raw.Raw, fieldLimits)
	case raw.Object != nil:
		document, err = json.Marshal(raw.Object)
	}
	if err != nil {
		return nil, field.ErrorList{invalid(path, err.Error())}
	}
	return f.decode(document, path)
}

func (f Format[C]) decode(document []byte, path *field.Path) (*C, field.ErrorList) {
	if len(document) == 0 || string(document) == "null" {
		document = []byte("{}")
	}
	config := new(C)
	var errs field.ErrorList
	if f.Scheme == nil {
		errs = unmarshal(document, config, f.Lenient, path)
	} else {
		errs = f.convert(document, config, path)
	}
	if len(errs) == 0 && f.Default != nil {
		f.Default(config)
	}
	if len(errs) == 0 && f.Validate != nil {
		errs = f.Validate(config, path)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return config, nil
}

// invalid leaves out the value, which may be a credential.
func invalid(path *field.Path, detail string) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, detail)
}
