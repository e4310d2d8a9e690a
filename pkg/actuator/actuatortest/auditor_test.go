package actuatortest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	ourFinalizer       = "extensions.gardener.cloud/dnsrecord"
	neighbourKey       = "example.test/neighbour"
	neighbourCondition = "Neighbour"
)

// auditor checks every write and call of the framework against its guarantees, which findings name by their numbers in
// the manual. It sees only the stored object before and after. It is stricter than the audit of `trellis sweep`, which
// must also pass extensions on Gardener's library.
type auditor struct {
	cloud      *cloud
	followSpec bool
	// duringCall, if set, is a concurrent writer.
	duringCall func(*Harness[record])

	mu       sync.Mutex
	findings []string
	// seen is the object that the last call was given.
	seen record
	// owed says that a reconcile request has been consumed, and no call has begun since.
	owed bool
	// asked says that the unfinished operation has consumed a request, and so may apply a new spec.
	asked bool
	// hanging is the object of a call that has not returned, and gaveUp says that a call's changes were lost with it.
	hanging types.UID
	gaveUp  bool
}

func (a *auditor) require(holds bool, guarantee, otherwise string) {
	if !holds {
		a.findings = append(a.findings, guarantee+": "+otherwise)
	}
}

func stateOf(obj record) string {
	if last := obj.Status.LastOperation; last != nil {
		return fmt.Sprintf("%s/%s", last.Type, last.State)
	}
	return ""
}

func isMoving(obj record) bool { return strings.HasPrefix(stateOf(obj), "Migrate/") }

func requestOf(obj record) string {
	return string(operation.Requested(obj)) + " " + obj.Annotations[constants.GardenerTimestamp]
}

func (a *auditor) called(h *Harness[record], method Method, obj record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	live, exists, _ := h.read()
	a.require(exists && (method == Migrate || method == Method(actuator.MethodCheckHealth) || slices.Contains(live.Finalizers, ourFinalizer)), "G2", "a call came before the finalizer")
	a.require(method == Migrate || method == Restore || !isMoving(live), "G3", string(method)+" was called for an object that has moved")
	a.require(operation.Requested(obj) != operation.WaitForState, "G3", "a call came at wait-for-state")
	a.require(h.hung.Load() == nil || a.hanging != obj.UID, "G1", "a call came while another had not returned")
	if a.hanging = obj.UID; method == Method(actuator.MethodCheckHealth) {
		return
	}
	a.seen, a.owed = obj.DeepCopy(), false
	resync := strings.HasSuffix(stateOf(obj), "/Succeeded") || strings.HasPrefix(stateOf(obj), "Reconcile/") && !a.asked && !a.followSpec
	a.require(!resync || method != Reconcile || obj.Generation == obj.Status.ObservedGeneration,
		"G6", "a resync applied a spec that waits for its request")
	if a.duringCall != nil {
		a.duringCall(h)
	}
}

func (a *auditor) lostChanges() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.gaveUp = true
}

func (a *auditor) trespassed(what string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.require(false, "G11", "a former leader made "+what)
}

func (a *auditor) wrote(h *Harness[record], w write) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	before, _, _ := h.read()
	err := w.send()
	if after, exists, _ := h.read(); err == nil && h.isSubject(w.obj) {
		a.require(strings.HasPrefix(w.verb, "patch"), "G5", "the object was updated, not patched")
		if !slices.Contains(after.Finalizers, ourFinalizer) && slices.Contains(before.Finalizers, ourFinalizer) {
			a.auditRelease(before)
		}
		a.require(slices.Contains(before.Finalizers, neighbourKey) == slices.Contains(after.Finalizers, neighbourKey) || contract.Migrated(before),
			"G5", "another's finalizer changed")
		if exists {
			a.auditRequest(before, after)
			a.auditStatus(before, after)
			a.auditNeighbours(before, after)
		}
	}
	return err
}

func (a *auditor) auditRelease(before record) {
	switch {
	case operation.Requested(before) == operation.WaitForState:
	case isMoving(before):
		a.require(contract.Migrated(before), "G3", "the object was let go before Migrate had succeeded")
	default:
		a.require(before.DeletionTimestamp != nil && len(a.cloud.all()) == 0, "G2", "the finalizer went while something was left")
	}
}

func (a *auditor) auditRequest(before, after record) {
	if requestOf(before) == requestOf(after) {
		return
	}
	a.require(operation.Requested(after) == operation.None, "G1", "a request was rewritten")
	switch operation.Requested(before) {
	case operation.Reconcile:
		a.owed, a.asked = true, true
		a.require(stateOf(before) == "" || strings.HasSuffix(stateOf(before), "/Processing"), "G1", "reconcile went before it was recorded")
	case operation.Restore:
		a.require(stateOf(before) == "Restore/Succeeded" && requestOf(a.seen) == requestOf(before), "G1", "restore went before it was done")
	case operation.Migrate:
		a.require(contract.Migrated(before), "G1", "migrate went before it was done")
	default:
		a.require(false, "G1", "wait-for-state was removed")
	}
}

func (a *auditor) auditStatus(before, after record) {
	if reflect.DeepEqual(before.Status, after.Status) {
		return
	}
	a.asked = a.asked && !strings.HasSuffix(stateOf(after), "/Succeeded")
	a.require(!isMoving(before) || isMoving(after) || stateOf(after) == "Restore/Processing", "G3", "a migration was undone without a Restore")
	if after.Status.ObservedGeneration != before.Status.ObservedGeneration {
		a.require(a.seen != nil && after.Status.ObservedGeneration == a.seen.Generation, "G4", "observedGeneration is not what the actuator saw")
	}
	if ready := actuator.Condition(after, actuator.ConditionReady); ready != nil && ready.Status == gardencorev1beta1.ConditionTrue {
		served := operation.Requested(after) == operation.Restore && requestOf(a.seen) == requestOf(after)
		a.require(operation.Requested(after) == operation.None || served, "G4", "Ready=True was written over a pending request")
	}
}

func (a *auditor) auditNeighbours(before, after record) {
	a.require(before.Annotations[neighbourKey] == after.Annotations[neighbourKey] && maps.Equal(before.Labels, after.Labels),
		"G5", "another's annotation or label changed")
	a.require(reflect.DeepEqual(actuator.Condition(before, neighbourCondition), actuator.Condition(after, neighbourCondition)),
		"G5", "another's condition changed")
	a.require(reflect.DeepEqual(before.Spec, after.Spec), "G5", "the spec changed")
}

// verdict is for when the reconciler has nothing left to do.
func (a *auditor) verdict(h *Harness[record]) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	obj, exists, _ := h.read()
	a.require(!a.owed || !exists || isMoving(obj) || obj.DeletionTimestamp != nil, "G1", "a reconcile request went, and no call followed")
	return a.findings
}

// meddle writes what belongs to another controller.
func meddle(h *Harness[record]) error {
	obj, exists, err := h.read()
	if !exists {
		return err
	}
	actuator.SetCondition(obj, gardencorev1beta1.Condition{Type: neighbourCondition, Status: "True", Reason: "Seen", Message: obj.ResourceVersion})
	if err := h.seed.Status().Update(h.ctx, obj); err != nil {
		return err
	}
	obj.Labels = map[string]string{neighbourKey: obj.ResourceVersion}
	obj.Annotations = maps.Collect(maps.All(obj.Annotations))
	obj.Annotations[neighbourKey] = obj.ResourceVersion
	return h.seed.Update(h.ctx, obj)
}
