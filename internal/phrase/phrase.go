// Package phrase words numbers and lists, so that a message stays short however much it is about.
package phrase

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Count puts a number before a noun with a regular plural.
func Count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// FirstFew lists the first so many items, and counts the rest.
func FirstFew[T any](items []T, shown int) string {
	var names []string
	for _, item := range items[:min(len(items), shown)] {
		names = append(names, fmt.Sprint(item))
	}
	if more := len(items) - shown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// FirstErrors joins the first so many errors that are not nil, and counts the rest.
func FirstErrors(errs []error, shown int) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if more := len(errs) - shown; more > 0 {
		errs = append(errs[:shown], fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}
