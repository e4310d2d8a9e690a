package actuator

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrTerminal matches, with errors.Is, any error that wraps a result of [Terminal].
	ErrTerminal = errors.New("terminal error")
	// ErrMadeNothing matches, with errors.Is, any error that wraps a result of [MadeNothing].
	ErrMadeNothing = errors.New("nothing was made")
)

// Terminal marks an error that a retry cannot cure. The object waits for a changed spec, request or [Input],
// or for a restart. Terminal(nil) is nil.
func Terminal(err error) error {
	return mark(err, ErrTerminal)
}

// MadeNothing promises that the failed call left nothing behind in the outside world. If no call before it
// can have either, a kind that tracks the Created condition skips Delete. Never use it for a timeout: the
// request may have arrived. MadeNothing(nil) is nil.
func MadeNothing(err error) error {
	return mark(err, ErrMadeNothing)
}

// markedError matches a sentinel, but keeps the text of its cause.
type markedError struct {
	cause, sentinel error
}

func mark(err, sentinel error) error {
	if err == nil {
		return nil
	}
	return &markedError{cause: err, sentinel: sentinel}
}

func (e *markedError) Error() string        { return e.cause.Error() }
func (e *markedError) Unwrap() error        { return e.cause }
func (e *markedError) Is(target error) bool { return target == e.sentinel }

// InProgressError is what [InProgress] returns.
type InProgressError struct {
	Percent int
	Message string
	Delay   time.Duration
}

// InProgress says that the work goes on elsewhere. Status stays Processing, with the percentage and message and
// no lastError, and the same method is called again after the delay. No worker is held meanwhile.
func InProgress(percent int, message string, delay time.Duration) error {
	return &InProgressError{Percent: percent, Message: message, Delay: delay}
}

func (e *InProgressError) Error() string {
	return fmt.Sprintf("in progress (%d%%): %s", e.Percent, e.Message)
}

// RetryAfterError is what [RetryAfter] returns.
type RetryAfterError struct {
	Cause error
	Delay time.Duration
}

// RetryAfter reports a failure, and asks for the next try after a fixed delay in place of the backoff.
// A delay that is not positive leaves the backoff in force. It is a failure even if the cause is nil, as
// Gardener's RequeueAfterError is; to succeed and be called again, use [RepeatAfter].
func RetryAfter(cause error, delay time.Duration) error {
	return &RetryAfterError{Cause: cause, Delay: delay}
}

func (e *RetryAfterError) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("retrying in %s", e.Delay)
	}
	return e.Cause.Error()
}

// Unwrap returns the cause.
func (e *RetryAfterError) Unwrap() error { return e.Cause }

// RepeatAfterError is what [RepeatAfter] returns.
type RepeatAfterError struct {
	Delay time.Duration
}

// RepeatAfter lets Reconcile or Restore succeed, and asks for the same call again after the delay. It is for
// work whose second half can only be done once Gardener has seen the first succeed, as a ControlPlane's is.
// A restore request stays on the object until Restore returns nil. From Migrate or Delete it means [InProgress].
func RepeatAfter(delay time.Duration) error {
	return &RepeatAfterError{Delay: delay}
}

func (e *RepeatAfterError) Error() string {
	return fmt.Sprintf("succeeded, to be repeated in %s", e.Delay)
}
