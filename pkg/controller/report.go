package controller

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// maxEventNote is the API server's limit.
const maxEventNote = 1024

var holdNotes = map[operation.Reason]string{
	operation.Paused:         "Paused, and no call is running. Remove the annotation " + operation.AnnotationPaused + " to resume.",
	operation.ShootFailed:    "Waiting, because the Shoot has failed. Work resumes when it is retried.",
	operation.ClusterMissing: "Waiting for the Cluster of this shoot namespace.",
	operation.NamespaceMoved: "Left alone, because this namespace has moved to another cluster.",
}

// announceHold says once why due work waits, since a held object's status is not written.
func (p *pass[T]) announceHold(decision operation.Decision) {
	reason := decision.Reason
	if decision.Type == "" && reason != operation.Paused || p.stillRunning() {
		reason = ""
	}
	if note, ok := holdNotes[reason]; ok && reason != p.memo.announcedHold {
		p.env.Events.Eventf(p.obj, nil, corev1.EventTypeNormal, string(reason), "Wait", "%s", note)
	}
	p.memo.announcedHold = reason
}

// announceFailure emits a Warning for a failure that differs from the one before.
func (j *job[T]) announceFailure(previous *gardencorev1beta1.LastError, result outcome) {
	if result.State != gardencorev1beta1.LastOperationStateError || result.interrupted || previous != nil && previous.Description == result.Description {
		return
	}
	action := string(j.attempt.Type)
	j.env.Events.Eventf(j.obj, nil, corev1.EventTypeWarning, action+"Failed", action, "%s", truncate(result.Description, maxEventNote))
}

func (j *job[T]) logOutcome(logger logr.Logger, result outcome) {
	switch {
	case result.interrupted:
		logger.Info("Operation interrupted by shutdown", "operation", j.attempt.Type)
	case result.State == gardencorev1beta1.LastOperationStateError:
		logger.Error(errors.New(result.Description), "Operation failed", "operation", j.attempt.Type, "codes", result.Codes)
	case result.done() && !j.attempt.Resync:
		logger.Info("Operation succeeded", "operation", j.attempt.Type)
	default:
		logger.V(1).Info(result.Description, "operation", j.attempt.Type, "progress", result.Progress)
	}
}

func (p *pass[T]) reportWriteFailure(ctx context.Context, err error) {
	if ctx.Err() == nil {
		p.mask.Logger(log.FromContext(ctx)).Error(err, "Could not write the object; trying again later")
	}
	// RBAC or a webhook will go on refusing, and status may be the very thing that cannot be written.
	if apierrors.IsForbidden(err) || patch.Rejected(err) {
		p.env.Events.Eventf(p.obj, nil, corev1.EventTypeWarning, "WriteRefused", "Write", "%s", truncate(p.mask.Apply(err.Error()), maxEventNote))
	}
}
