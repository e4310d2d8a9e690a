package actuator

import (
	"regexp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Classifier gives error codes to the errors of a cloud API, by their text.
type Classifier map[gardencorev1beta1.ErrorCode]*regexp.Regexp

// Classify returns the error with the code of every pattern that its text matches. An error that has codes
// already, or matches nothing, is returned as it is.
func (c Classifier) Classify(err error) error {
	if err == nil || len(Codes(err)) > 0 {
		return err
	}
	var codes []gardencorev1beta1.ErrorCode
	for code, pattern := range c {
		if pattern.MatchString(err.Error()) {
			codes = append(codes, code)
		}
	}
	if len(codes) == 0 {
		return err
	}
	return WithCodes(err, codes...)
}
