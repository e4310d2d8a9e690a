package backend

import (
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Kind tells the caller of a backend what to do about a failure. It matches with errors.Is.
type Kind string

const (
	// Failed promises nothing: a write may have been made.
	Failed Kind = "failed"
	// Unreachable is Failed for a service that gave no answer.
	Unreachable Kind = "unreachable"
	// NoZone means that the service has no such zone, and so no record in it.
	NoZone Kind = "no such zone"
	// Rejected means that nothing was written, and that the fault may lie with one change only.
	Rejected Kind = "rejected"
	// TooBig means that nothing was sent, and that fewer changes would fit.
	TooBig Kind = "too many changes for one request"
	// Conflict means that the slot is someone else's.
	Conflict Kind = "conflict"
)

func (k Kind) Error() string { return string(k) }

// The error codes that backends give.
const (
	Misconfigured   = gardencorev1beta1.ErrorConfigurationProblem
	Unauthenticated = gardencorev1beta1.ErrorInfraUnauthenticated
	Unauthorized    = gardencorev1beta1.ErrorInfraUnauthorized
	Throttled       = gardencorev1beta1.ErrorInfraRateLimitsExceeded
	OverQuota       = gardencorev1beta1.ErrorInfraQuotaExceeded
	Unavailable     = gardencorev1beta1.ErrorRetryableInfraDependencies
)

// Errorf returns an error of this kind with a Gardener error code.
func (k Kind) Errorf(code gardencorev1beta1.ErrorCode, format string, args ...any) error {
	return &failure{kind: k, code: code, cause: fmt.Errorf(format, args...)}
}

type failure struct {
	kind  Kind
	code  gardencorev1beta1.ErrorCode
	cause error
}

func (f *failure) Error() string        { return f.cause.Error() }
func (f *failure) Unwrap() error        { return f.cause }
func (f *failure) Is(target error) bool { return errors.Is(f.kind, target) }
func (f *failure) Codes() []gardencorev1beta1.ErrorCode {
	return []gardencorev1beta1.ErrorCode{f.code}
}

// ErrNotSent matches the errors that [NotSent] has marked.
var ErrNotSent = errors.New("not sent")

// NotSent marks an error of Apply for which it is certain that nothing was sent or carried out, such as a refused
// connection or credential. It keeps the error's text, Kind and code, and returns nil for nil.
func NotSent(err error) error {
	if err == nil {
		return nil
	}
	return notSent{err}
}

type notSent struct{ error }

func (n notSent) Unwrap() error        { return n.error }
func (n notSent) Is(target error) bool { return target == ErrNotSent }

// OutsideZone is the error for a name that does not lie in the zone which a field asks for.
func OutsideZone(name, zone, field string) error {
	return NoZone.Errorf(Misconfigured, "spec.name %s is not in zone %s, which %s names; correct one of them", name, zone, field)
}

// BesideCNAME is the error for a record that cannot share its name with what is there.
func BesideCNAME(slot Slot, other string) error {
	return Rejected.Errorf(Misconfigured, "conflict: spec.name %s already has %s, and a CNAME cannot share its name with any other record; "+
		"choose another name, or remove that record, which ends its answers", slot.Name, other)
}

// BlamesCredentials reports whether an error with this code may go away with another Secret.
func BlamesCredentials(code gardencorev1beta1.ErrorCode) bool {
	return code != Throttled && code != OverQuota && code != Unavailable
}
