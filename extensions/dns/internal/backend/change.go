package backend

import (
	"slices"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// KeepsSets reports whether the records stay as they are, as they do when one is adopted or released.
func (c Change) KeepsSets() bool {
	return slices.EqualFunc(c.Old.Sets, c.Sets, func(old Stored, set record.Set) bool { return old.Equal(set) })
}
