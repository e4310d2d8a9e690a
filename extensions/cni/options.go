package cni

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/extensions/cni/internal/charts"
	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

var registryPattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9.-]*(:\d+)?(/[a-z0-9._-]+)*$`)

// options are the operator's flags.
type options struct {
	types      map[string]*cniType
	registry   string
	plainHTTP  bool
	guardModes bool
	remote     clientmap.Options
}

// cniType is a plugin with the operator's flags for it.
type cniType struct {
	plugin.Plugin
	// version is nil if the operator has set no default.
	version *semver.Version
	legacy  []legacyObject
	charts  *charts.Repository
}

func newOptions(flags *pflag.FlagSet) *options {
	o := &options{types: map[string]*cniType{}}
	for _, p := range plugin.All() {
		o.types[p.Type] = &cniType{Plugin: p}
	}
	flags.Func("chart-repository", "`TYPE=URL` of the http, https or oci repository that has a type's chart (default upstream's); may be repeated",
		o.forType((*cniType).setRepository))
	flags.Func("default-version", "`TYPE=VERSION` for Networks that name none (default the one that runs, else the newest); may be repeated",
		o.forType((*cniType).setVersion))
	flags.Func("default-values", "`TYPE=FILE` with the values that a cluster's owner starts from; may be repeated",
		o.forType((*cniType).setDefaults))
	flags.Func("legacy-object", "`TYPE=KIND.GROUP/NAME` of an object in the Network's namespace that is deleted before the install; may be repeated",
		o.forType((*cniType).addLegacy))
	flags.Func("registry-overwrite", "`HOST[/PATH]` that replaces the registry of every image", o.setRegistry)
	flags.BoolVar(&o.plainHTTP, "chart-plain-http", false, "speak HTTP to oci repositories; those on loopback always get it")
	flags.BoolVar(&o.guardModes, "guard-disruptive-changes", false,
		"refuse to change the IPAM, encapsulation, proxy mode or node mask of a running network without the annotation "+annotationAllowUnsafe)
	o.remote.AddFlags(flags)
	return o
}

func (o *options) forType(set func(*cniType, string) error) func(string) error {
	return func(argument string) error {
		name, value, _ := strings.Cut(argument, "=")
		if o.types[name] == nil || value == "" {
			return fmt.Errorf("write TYPE=VALUE, where TYPE is one of: %s", strings.Join(slices.Sorted(maps.Keys(o.types)), ", "))
		}
		return set(o.types[name], value)
	}
}

func (o *options) setRegistry(registry string) error {
	if o.registry = strings.TrimSuffix(registry, "/"); o.registry != "" && !registryPattern.MatchString(o.registry) {
		return errors.New("write HOST, HOST:PORT or HOST/PATH, without a scheme")
	}
	return nil
}

func (o *cniType) setRepository(address string) error {
	o.Repository = address
	_, err := charts.NewRepository(address, false)
	return err
}

func (o *cniType) setVersion(text string) (err error) {
	if o.version, err = settings.ParseVersion(text); err != nil {
		return err
	}
	return o.CheckVersion(o.version)
}

func (o *cniType) setDefaults(path string) error {
	file, err := readValues(path)
	if err == nil {
		o.Defaults, err = values.Text(file)
	}
	if err == nil {
		_, err = values.Parse(o.Defaults)
	}
	if err != nil {
		return fmt.Errorf("the values cannot be used: %w", err)
	}
	return nil
}

// readValues stops where the file is too long in any encoding, which values.Parse then says.
func readValues(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4*values.MaxText))
}

func (o *cniType) addLegacy(text string) error {
	kind, name, _ := strings.Cut(text, "/")
	if kind == "" || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return errors.New("write KIND.GROUP/NAME, as in Addon.example.com/cilium, or KIND/NAME for a core kind")
	}
	o.legacy = append(o.legacy, legacyObject{kind: schema.ParseGroupKind(kind), name: name})
	return nil
}
