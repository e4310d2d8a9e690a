package validate

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// AppendOnly refuses an update of a list, such as a pool's zones, that does anything but add to its end.
func AppendOnly[T comparable](updated, old []T, path *field.Path) field.ErrorList {
	if len(updated) >= len(old) && slices.Equal(updated[:len(old)], old) {
		return nil
	}
	return field.ErrorList{field.Invalid(path, updated, fmt.Sprintf("may only be added to; keep %v at its start, in that order", old))}
}
