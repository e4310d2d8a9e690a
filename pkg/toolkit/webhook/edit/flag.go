package edit

import (
	"slices"
	"strings"
)

// Include adds values to a flag that holds a list with commas, such as "--feature-gates", unless they are in it.
// It appends the flag if there is none.
func Include(args *[]string, flag string, values ...string) {
	for _, value := range split(values) {
		found := eachList(*args, flag, func(list []string) []string {
			if slices.Contains(list, value) {
				return list
			}
			return append(list, value)
		})
		if !found {
			*args = append(*args, withValue(flag, value))
		}
	}
}

// Exclude removes values from a flag that holds a list with commas. The flag stays, even if its list is then empty.
func Exclude(args *[]string, flag string, values ...string) {
	eachList(*args, flag, func(list []string) []string {
		return slices.DeleteFunc(list, func(value string) bool { return slices.Contains(split(values), value) })
	})
}

func eachList(args []string, flag string, change func([]string) []string) (found bool) {
	for i, arg := range args {
		if list, ok := strings.CutPrefix(arg, withValue(flag, "")); ok {
			args[i], found = withValue(flag, strings.Join(change(strings.Split(list, ",")), ",")), true
		}
	}
	return found
}

func withValue(flag, value string) string { return strings.TrimSuffix(flag, "=") + "=" + value }

// split takes apart values that have commas themselves. Otherwise Include would never find "a,b" among the items of the
// list, and would add it again on every call.
func split(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
}
