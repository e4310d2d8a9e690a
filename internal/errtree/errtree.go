// Package errtree walks errors that have several causes.
package errtree

import "slices"

// Causes also opens the two kinds of multi-error that are older than errors.Join: Kubernetes' and HashiCorp's.
func Causes(err error) []error {
	switch err := err.(type) { //nolint:errorlint // This is the unwrapping itself.
	case interface{ Errors() []error }:
		return err.Errors()
	case interface{ WrappedErrors() []error }:
		return err.WrappedErrors()
	case interface{ Unwrap() []error }:
		return err.Unwrap()
	case interface{ Unwrap() error }:
		return []error{err.Unwrap()}
	}
	return nil
}

// Throughout reports whether a test holds for every branch of an error. The test is one like errors.Is, which is
// content with any branch.
func Throughout(err error, test func(error) bool) bool {
	if !test(err) {
		return false
	}
	causes := Causes(err)
	// If it holds for no cause, this is the error that the test looks for, and it speaks for all below it.
	return !slices.ContainsFunc(causes, test) || !slices.ContainsFunc(causes, func(cause error) bool { return !Throughout(cause, test) })
}
