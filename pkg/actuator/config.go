package actuator

import (
	"encoding/json"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	strictjson "sigs.k8s.io/json"
)

// ProviderConfig decodes spec.providerConfig, or returns the zero C if there is none. A field that C lacks is
// refused by name, except apiVersion and kind. The error is terminal, and coded as a configuration problem.
func ProviderConfig[C any](obj Object) (C, error) {
	var config, none C
	raw, err := bytesOf(obj.GetExtensionSpec().GetProviderConfig())
	if err == nil && raw != nil {
		err = decodeStrictly(raw, &config)
	}
	if err != nil {
		err = fmt.Errorf("spec.providerConfig is invalid: %w; correct or remove that field", err)
		return none, Terminal(WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem))
	}
	return config, nil
}

func decodeStrictly[C any](raw []byte, into *C) error {
	findings, err := strictjson.UnmarshalStrict(raw, into)
	if err != nil {
		return err
	}
	return utilerrors.NewAggregate(slices.DeleteFunc(findings, isTypeMeta))
}

func isTypeMeta(finding error) bool {
	field, ok := finding.(strictjson.FieldError) //nolint:errorlint // Findings are never wrapped.
	return ok && (field.FieldPath() == "apiVersion" || field.FieldPath() == "kind")
}

// bytesOf also reads an extension that was built in memory from an object.
func bytesOf(extension *runtime.RawExtension) ([]byte, error) {
	switch {
	case extension == nil:
		return nil, nil
	case len(extension.Raw) > 0:
		return extension.Raw, nil
	case extension.Object != nil:
		return json.Marshal(extension.Object)
	}
	return nil, nil
}
