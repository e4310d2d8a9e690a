package actuator

import (
	"context"
	"errors"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Result is what a method's error means to the framework.
type Result struct {
	// State is Succeeded, Error, or Processing for work that goes on elsewhere.
	State gardencorev1beta1.LastOperationState
	// Message is the text of a failure, or the message of [InProgress].
	Message string
	// Percent is that of [InProgress].
	Percent int
	// Codes are those of a failure.
	Codes []gardencorev1beta1.ErrorCode
	// Delay, if positive, is when the next call is wanted.
	Delay time.Duration
	// Repeat marks a success that asks for another call; see [RepeatAfter].
	Repeat bool
	// Terminal and MadeNothing are the marks of a failure; see [Terminal] and [MadeNothing].
	Terminal, MadeNothing bool
	// TimedOut says that some cause is a timeout.
	TimedOut bool
}

// ResultOf reads an error as the framework does. It looks through wrapped and joined errors, Kubernetes' Aggregate
// and HashiCorp's multierror included.
func ResultOf(err error) Result {
	if err == nil {
		return Result{State: gardencorev1beta1.LastOperationStateSucceeded}
	}
	result := Result{TimedOut: somewhere(err, isTimeout)}
	progress, inProgress := find[*InProgressError](err)
	switch {
	case !throughout(err, isNoFailure):
		result.State, result.Message, result.Codes = gardencorev1beta1.LastOperationStateError, err.Error(), Codes(err)
		result.Terminal, result.MadeNothing = marked(err, ErrTerminal), marked(err, ErrMadeNothing)
		if retry, ok := find[*RetryAfterError](err); ok {
			result.Delay = retry.Delay
		}
	case inProgress: // It outranks RepeatAfter, since a part that is unfinished leaves the whole so.
		result.State, result.Message = gardencorev1beta1.LastOperationStateProcessing, progress.Message
		result.Percent, result.Delay = progress.Percent, progress.Delay
	default:
		repeat, _ := find[*RepeatAfterError](err)
		result.State, result.Repeat, result.Delay = gardencorev1beta1.LastOperationStateSucceeded, true, repeat.Delay
	}
	return result
}

// Failed reports whether the error was a failure, and not just progress or a wish to be called again.
func (r Result) Failed() bool { return r.State == gardencorev1beta1.LastOperationStateError }

// Done reports whether the operation is over.
func (r Result) Done() bool {
	return r.State == gardencorev1beta1.LastOperationStateSucceeded && !r.Repeat
}

func isNoFailure(err error) bool {
	_, repeat := find[*RepeatAfterError](err)
	_, progress := find[*InProgressError](err)
	return repeat || progress
}

func isTimeout(err error) bool {
	timeout, ok := err.(interface{ Timeout() bool })
	return ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

// marked needs the mark on every branch, or one harmless failure would speak for another that is not.
func marked(err, mark error) bool {
	return throughout(err, func(err error) bool {
		return somewhere(err, func(err error) bool { return errors.Is(err, mark) })
	})
}

// find is errors.AsType that also opens the older kinds of multi-error.
func find[E error](err error) (found E, ok bool) {
	somewhere(err, func(err error) bool {
		found, ok = errors.AsType[E](err)
		return ok
	})
	return found, ok
}

func somewhere(err error, test func(error) bool) bool {
	return test(err) || slices.ContainsFunc(causesOf(err), func(cause error) bool { return somewhere(cause, test) })
}

// throughout reports whether a test holds for every branch of an error. The test is one like errors.Is, which is
// content with any branch.
func throughout(err error, test func(error) bool) bool {
	if !test(err) {
		return false
	}
	causes := causesOf(err)
	// If it holds for no cause, this is the error that the test looks for, and it speaks for all below it.
	return !slices.ContainsFunc(causes, test) || !slices.ContainsFunc(causes, func(cause error) bool { return !throughout(cause, test) })
}

// causesOf also opens the two kinds of multi-error that are older than errors.Join: Kubernetes' and HashiCorp's.
func causesOf(err error) []error {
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
