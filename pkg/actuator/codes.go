package actuator

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// WithCodes attaches Gardener error codes to an error. They end up in status.lastError.codes.
// WithCodes(nil, ...) is nil.
func WithCodes(err error, codes ...gardencorev1beta1.ErrorCode) error {
	if err == nil {
		return nil
	}
	return &codedError{cause: err, codes: codes}
}

type codedError struct {
	cause error
	codes []gardencorev1beta1.ErrorCode
}

func (e *codedError) Error() string                        { return e.cause.Error() }
func (e *codedError) Unwrap() error                        { return e.cause }
func (e *codedError) Codes() []gardencorev1beta1.ErrorCode { return e.codes }

// Codes returns, sorted and without repeats, the codes of every error in the tree that has a method
// Codes() []ErrorCode. Gardener's own coded errors have it too.
func Codes(err error) []gardencorev1beta1.ErrorCode {
	var codes []gardencorev1beta1.ErrorCode
	if coded, ok := err.(interface {
		Codes() []gardencorev1beta1.ErrorCode
	}); ok {
		codes = append(codes, coded.Codes()...)
	}
	for _, cause := range causesOf(err) {
		codes = append(codes, Codes(cause)...)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
