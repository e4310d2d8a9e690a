package validate

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
)

//go:embed featuregates.txt
var gateTable string

var gateName = regexp.MustCompile(`^[A-Za-z0-9]+$`)

// FeatureGates refuses the gates with which a component of that Kubernetes version would not start: unknown ones, and locked
// ones with the other value. For a version that this release of Trellis does not know, it checks only the form of the names.
func FeatureGates(gates map[string]bool, kubernetesVersion string, path *field.Path) (errs field.ErrorList) {
	if len(gates) == 0 {
		return nil
	}
	parsed, err := version.ParseGeneric(kubernetesVersion)
	if err != nil {
		return field.ErrorList{field.Forbidden(path, fmt.Sprintf("cannot be checked for the Kubernetes version %q; give one such as 1.34.2", kubernetesVersion))}
	}
	states, minor := gatesOf(parsed), version.MajorMinor(parsed.Major(), parsed.Minor())
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		switch state := states[name]; {
		case !gateName.MatchString(name):
			errs = append(errs, field.Invalid(path, name, "the name of a feature gate has only letters and digits"))
		case states == nil, state == '.', name == "AllAlpha", name == "AllBeta":
		case state == 0:
			errs = append(errs, field.Invalid(path.Child(name), name, fmt.Sprintf("Kubernetes %s has no such feature gate; correct its name, or remove it", minor)))
		case state == '-':
			errs = append(errs, field.Forbidden(path.Child(name), fmt.Sprintf("Kubernetes %s has no such feature gate, though another version has; remove it", minor)))
		case gates[name] != (state == 'T'):
			errs = append(errs, field.Forbidden(path.Child(name), fmt.Sprintf("is locked to %t in Kubernetes %s; remove it", !gates[name], minor)))
		}
	}
	return errs
}

// gatesOf returns one column of the table, or nil if it has none for the version.
func gatesOf(v *version.Version) map[string]byte {
	header, rows, _ := strings.Cut(gateTable, "\n")
	first := version.MustParseGeneric(strings.Fields(header)[0])
	column := int(v.Minor()) - int(first.Minor())
	if v.Major() != first.Major() || column < 0 || column >= strings.Index(rows, " ") {
		return nil
	}
	states := map[string]byte{}
	for row := range strings.Lines(rows) {
		states[strings.Fields(row)[1]] = row[column]
	}
	return states
}
