package controller

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/internal/errtree"
	"github.com/trellis-kit/trellis/internal/statusedit"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const maxDescription = 4096

// outcome is what a call's error means for status and for the next pass.
type outcome struct {
	statusedit.Outcome
	// delay replaces the backoff if it is positive.
	delay time.Duration
	// maxBackoff lowers the backoff's cap if it is positive.
	maxBackoff  time.Duration
	terminal    bool
	interrupted bool
}

// done reports whether the operation is over.
func (o outcome) done() bool {
	return o.State == gardencorev1beta1.LastOperationStateSucceeded && !o.Repeat
}

func (j *job[T]) outcomeOf(err error) outcome {
	if err == nil {
		return j.success()
	}
	if !errtree.Throughout(err, isNoFailure) {
		return j.failure(err)
	}
	if repeat, ok := errors.AsType[*actuator.RepeatAfterError](err); ok {
		if j.attempt.Type == typeMigrate || j.attempt.Type == typeDelete {
			return j.progress(&actuator.InProgressError{Delay: repeat.Delay})
		}
		result := j.success()
		result.Repeat, result.delay = true, repeat.Delay
		return result
	}
	progress, _ := errors.AsType[*actuator.InProgressError](err)
	return j.progress(progress)
}

func isNoFailure(err error) bool {
	_, repeat := errors.AsType[*actuator.RepeatAfterError](err)
	_, progress := errors.AsType[*actuator.InProgressError](err)
	return repeat || progress
}

// marked needs the mark on every branch, or one harmless failure would speak for another that is not.
func marked(err, mark error) bool {
	return errtree.Throughout(err, func(err error) bool { return errors.Is(err, mark) })
}

func (j *job[T]) success() outcome {
	return outcome{Outcome: statusedit.Outcome{
		State:       gardencorev1beta1.LastOperationStateSucceeded,
		Progress:    100,
		Description: fmt.Sprintf("Successfully %sed %s", j.verbStem(), j.kind.Kind),
	}}
}

func (j *job[T]) progress(report *actuator.InProgressError) outcome {
	return outcome{delay: report.Delay, Outcome: statusedit.Outcome{
		State:       gardencorev1beta1.LastOperationStateProcessing,
		Progress:    int32(min(max(report.Percent, 1), 99)),
		Description: j.presentable(cmp.Or(report.Message, j.describeStart())),
	}}
}

func (j *job[T]) failure(err error) outcome {
	result := outcome{terminal: marked(err, actuator.ErrTerminal), Outcome: statusedit.Outcome{
		State:       gardencorev1beta1.LastOperationStateError,
		Progress:    50,
		Description: j.presentable(fmt.Sprintf("Error %sing %s: %v", j.verbStem(), j.kind.Kind, err)),
		Codes:       actuator.Codes(err),
		MadeNothing: marked(err, actuator.ErrMadeNothing),
	}}
	if retry, ok := errors.AsType[*actuator.RetryAfterError](err); ok {
		result.delay = retry.Delay
	}
	return result
}

func (j *job[T]) describeStart() string {
	stem := j.verbStem()
	return fmt.Sprintf("%s%sing the %s", strings.ToUpper(stem[:1]), stem[1:], j.kind.Kind)
}

func (j *job[T]) verbStem() string {
	if j.attempt.Type == typeCreate {
		return "reconcil"
	}
	return strings.TrimSuffix(strings.ToLower(string(j.attempt.Type)), "e")
}

// presentable makes a provider's text fit to be stored: without credentials, and of bounded length.
func (p *pass[T]) presentable(text string) string {
	return truncate(p.mask.Apply(text), maxDescription)
}

func truncate(text string, limit int) string {
	const ellipsis = "..."
	if len(text) > limit {
		text = text[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(text, "?")
}
