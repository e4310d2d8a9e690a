package controller

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/changes"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

// maxEventNote is the API server's limit.
const maxEventNote = 1024

// reporter makes a controller's events, log lines and metrics.
type reporter struct {
	events      events.EventRecorder
	kind        string
	switches    []string
	healthTypes []gardencorev1beta1.ConditionType
	// anyType keeps spec.type out of metrics, since tenants could then make up labels without bound.
	anyType bool
}

// reported is what has been said of one object, so that it is said once.
type reported struct {
	hold       operation.Reason
	unreadable string
	standing
}

func newReporter(recorder events.EventRecorder, kind string, opts Options, healthTypes []gardencorev1beta1.ConditionType) reporter {
	switches := append([]string{operation.AnnotationPaused, operation.AnnotationForceDelete, operation.AnnotationAdopt}, opts.Switches...)
	r := reporter{events: recorder, kind: kind, switches: switches, healthTypes: healthTypes, anyType: len(opts.Types) == 0}
	r.startAtZero(opts.Types)
	return r
}

var holdNotes = map[operation.Reason]string{
	operation.Paused:          "Paused, and no call is running. Remove the annotation " + operation.AnnotationPaused + " to resume.",
	operation.ShootFailed:     "Waiting, because the Shoot has failed. Work resumes when it is retried.",
	operation.ShootUnreadable: "Waiting, because spec.shoot of this namespace's Cluster cannot be decoded. Correct it, or upgrade the extension.",
	operation.PolicyUnreadable: "The deletion waits, because the annotation " + operation.AnnotationDeletionPolicy +
		" is neither orphan, which leaves standing what the object made, nor delete, which destroys it.",
	operation.ClusterMissing: "Waiting for the Cluster of this shoot namespace.",
	operation.NamespaceMoved: "Left alone, because this namespace has moved to another cluster.",
}

// holds says why work waits, and which switch cannot be read, since a held object's status is not written.
func (r reporter) holds(obj actuator.Object, decision operation.Decision, said *reported, callRunning bool) {
	note := strings.Join(r.unreadable(obj), "; ")
	if note != "" && note != said.unreadable {
		r.event(obj, corev1.EventTypeWarning, "UnreadableSwitch", "Read", note)
	}
	said.unreadable = note

	reason, eventType := decision.Reason, corev1.EventTypeNormal
	switch {
	case reason == operation.ShootUnreadable: // It stops health checks too, and nothing else shows it.
		eventType = corev1.EventTypeWarning
	case reason == operation.PolicyUnreadable:
		eventType = corev1.EventTypeWarning
	case decision.Type == "" && reason != operation.Paused, callRunning:
		reason = ""
	}
	if note, ok := holdNotes[reason]; ok && reason != said.hold {
		r.event(obj, eventType, string(reason), "Wait", note)
	}
	said.hold = reason
}

// unreadable says what is wrong with the object's switches and deletion policy.
func (r reporter) unreadable(obj actuator.Object) (findings []string) {
	for _, key := range r.switches {
		if _, err := operation.Switch(obj, key); err != nil {
			findings = append(findings, err.Error())
		}
	}
	if _, err := operation.DeletionPolicyOf(obj, ""); err != nil {
		findings = append(findings, err.Error())
	}
	return findings
}

// operation logs and counts a call.
func (r reporter) operation(ctx context.Context, obj actuator.Object, mask *redact.Mask, t *task, res result, took time.Duration) {
	name := t.name()
	labels := []string{r.kind, r.typeOf(obj), name, stateLabels[res.State]}
	operationsTotal.WithLabelValues(labels...).Inc()
	operationSeconds.WithLabelValues(labels...).Observe(took.Seconds())

	switch logger := log.FromContext(ctx); {
	case res.interrupted:
		logger.Info("Operation interrupted", "operation", t.work.operation)
	case res.Failed():
		logger.Error(errors.New(redact.Truncate(mask.Apply(res.Message), 4*maxEventNote)), "Operation failed", "operation", t.work.operation, "codes", res.Codes)
	case res.Done() && !t.attempt.Resync:
		logger.Info("Operation succeeded", "operation", t.work.operation)
	case logger.V(1).Enabled():
		logger.V(1).Info("Operation returned", "operation", name, "state", res.State, "progress", res.Percent, "message", mask.Apply(res.Message))
	}
}

// newFailure emits a Warning if the status has come to show another failure than before.
func (r reporter) newFailure(obj actuator.Object, action gardencorev1beta1.LastOperationType, previous *gardencorev1beta1.LastError) {
	if failure := obj.GetExtensionStatus().GetLastError(); failure != nil && (previous == nil || previous.Description != failure.Description) {
		r.event(obj, corev1.EventTypeWarning, string(action)+"Failed", string(action), failure.Description)
	}
}

// abandoned says that an object goes without a finished call.
func (r reporter) abandoned(ctx context.Context, obj actuator.Object, w work, why string) {
	reason, note := "Abandoned", "The object was let go by force, and what it made may be left: "+why
	if w.orphan {
		reason, note = "MarksRemain", "The object was let go, and what it made may still be marked as its own: "+why
	}
	log.FromContext(ctx).Info(note)
	r.event(obj, corev1.EventTypeWarning, reason, string(typeDelete), note)
}

// changed says what a call has changed. A first creation is no surprise, and is spared the event's write.
func (r reporter) changed(ctx context.Context, obj actuator.Object, method actuator.Method, made []actuator.Change) {
	if len(made) == 0 {
		return
	}
	log.FromContext(ctx).Info("Changed", "method", method, "changes", changes.ForLog(made))
	if last := contract.LastOperation(obj); last.Type != typeCreate || last.State == gardencorev1beta1.LastOperationStateSucceeded || !changes.OnlyCreates(made) {
		note := changes.Summary(made, maxEventNote)
		r.event(obj, corev1.EventTypeNormal, "Changed", distinct(string(method), note), note)
	}
}

// warning is actuator.Warn.
func (r reporter) warning(ctx context.Context, obj actuator.Object, reason, note string) {
	log.FromContext(ctx).Info("Warning", "reason", reason, "message", note)
	r.event(obj, corev1.EventTypeWarning, reason, distinct("Warn", note), note)
}

// distinct makes an event's action depend on its note. client-go counts events about one version of an object that
// differ only in their notes as repeats, and keeps the first note.
func distinct(action, note string) string {
	return fmt.Sprintf("%s-%08x", action, crc32.ChecksumIEEE([]byte(note)))
}

// writeFailure reports a failure that status cannot show. It takes nil too.
func (r reporter) writeFailure(ctx context.Context, obj actuator.Object, mask *redact.Mask, err error) {
	if err == nil || ctx.Err() != nil || errors.Is(err, patch.ErrGone) {
		return
	}
	mask.Logger(log.FromContext(ctx)).Error(err, "Could not look after the object; trying again later")
	// RBAC or a webhook will go on refusing, and status may be the very thing that cannot be written.
	if apierrors.IsForbidden(err) || patch.Rejected(err) && !errors.Is(err, statusupdater.ErrRejected) {
		r.event(obj, corev1.EventTypeWarning, "WriteRefused", "Write", mask.Apply(err.Error()))
	}
}

func (r reporter) event(obj actuator.Object, eventType, reason, action, note string) {
	r.events.Eventf(obj, nil, eventType, reason, action, "%s", redact.Truncate(note, maxEventNote))
}
