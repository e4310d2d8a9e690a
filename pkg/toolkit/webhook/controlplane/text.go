package controlplane

import (
	"github.com/coreos/go-systemd/v22/unit"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

// text is a file or unit in an OperatingSystemConfig, which hooks see as a T.
type text[T any] struct {
	name  string
	find  func(*nodeSpec) (data *string, encoding string)
	parse parser[T]
}

// parser returns a value, and the function that formats it once it has been changed.
type parser[T any] func([]byte) (value *T, format func() ([]byte, error), err error)

var (
	kubeletUnit    = service(constants.OperatingSystemConfigUnitNameKubeletService)
	kubeletConfig  = file(constants.OperatingSystemConfigFilePathKubeletConfig, parseKubeletConfig)
	kernelSettings = file(constants.OperatingSystemConfigFilePathKernelSettings, parsePlain)
)

func file[T any](path string, parse parser[T]) text[T] {
	return text[T]{name: "the file " + path, parse: parse, find: func(spec *nodeSpec) (*string, string) {
		if found := edit.Find(spec.Files, path); found != nil && found.Content.Inline != nil {
			return &found.Content.Inline.Data, found.Content.Inline.Encoding
		}
		return nil, ""
	}}
}

func service(name string) text[[]*unit.UnitOption] {
	return text[[]*unit.UnitOption]{name: "the unit " + name, parse: parseUnit, find: func(spec *nodeSpec) (*string, string) {
		if found := edit.Find(spec.Units, name); found != nil {
			return found.Content, ""
		}
		return nil, ""
	}}
}

// open returns a nil value unless the text is there and can be read. Save writes the value back, in the same encoding.
func (t text[T]) open(config *extensionsv1alpha1.OperatingSystemConfig) (value *T, save func() error, err error) {
	if config == nil {
		return nil, nil, nil
	}
	data, encoding := t.find(&config.Spec)
	if data == nil {
		return nil, nil, nil
	}
	plain, err := osconfig.Decode(&extensionsv1alpha1.FileContentInline{Encoding: encoding, Data: *data})
	if err != nil {
		return nil, nil, err
	}
	value, format, err := t.parse(plain)
	if err != nil {
		return nil, nil, err
	}
	return value, func() error {
		plain, err := format()
		if err != nil || len(plain) == 0 { // Gardener refuses an empty file.
			return err
		}
		inline, err := osconfig.Encode(plain, encoding)
		if err == nil {
			*data = inline.Data
		}
		return err
	}, nil
}

func parsePlain(data []byte) (*string, func() ([]byte, error), error) {
	value := string(data)
	return &value, func() ([]byte, error) { return []byte(value), nil }, nil
}

func parseUnit(data []byte) (*[]*unit.UnitOption, func() ([]byte, error), error) {
	options, err := osconfig.DecodeUnit(string(data))
	return &options, func() ([]byte, error) {
		content, err := osconfig.EncodeUnit(options)
		return []byte(content), err
	}, err
}
