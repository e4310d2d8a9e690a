package record

import (
	"fmt"
	"slices"
)

// Values returns the values of sets as they are shown to a person, each on one line of ASCII.
func Values(sets []Set) []string {
	var shown []string
	for _, set := range sets {
		for _, value := range set.Values {
			switch {
			case set.Alias:
				value = fmt.Sprintf("%s alias to %s", set.Type, value)
			case set.Type == TXT:
				value = `"` + Decimal.escape([]byte(value)) + `"`
			}
			shown = append(shown, value)
		}
	}
	return shown
}

// Lost returns the [Values] that are there before and not after.
func Lost(before, after []Set) []string {
	kept := Values(after)
	return slices.DeleteFunc(Values(before), func(value string) bool { return slices.Contains(kept, value) })
}

// TTLOf shows a set's TTL. A backend gives a negative one to a set whose records disagree.
func TTLOf(set Set) string {
	if set.TTL < 0 {
		return "mixed TTLs"
	}
	return fmt.Sprint("TTL ", set.TTL)
}
